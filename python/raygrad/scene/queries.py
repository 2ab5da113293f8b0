"""What every group of a scene's queries builds on."""

from collections.abc import Callable

from .. import _core
from .._arrays import Array, place_among
from .._operation import Operation, Result
from .._record import Stateful
from ..streaming import Controls
from .records import Ray
from .state import State
from .version import Version


def ray_inputs(ray: Ray, active: Array | None) -> tuple[Array, ...]:
    if not isinstance(ray, Ray):
        raise TypeError(f"ray must be an rg.Ray(origins, directions), not {type(ray).__name__}")
    return ray.origins, ray.directions, ray.tmin, ray.tmax, active


class Queries(Stateful[State]):
    __slots__ = ("_traced",)

    _traced: Version | None  # in the view that rg.vjp and rg.jvp make

    def _query(
        self,
        operation: Operation,
        inputs: tuple[Array, ...],
        wanted: int,
        controls: Controls | None,
        make: Callable[..., Result],
        options: tuple[float, ...] = (),
        needs: int = 0,
        made_by: object = None,
    ) -> tuple[Result, Version]:
        """`needs` has the parts to prepare: EDGES, EDGE_SEARCH or WINDING."""
        if self._traced and self._traced.changes != self._state.changes:
            raise ValueError(
                "a scene that is an argument of rg.vjp or rg.jvp cannot change inside the "
                "function; let the function refer to it from outside instead"
            )
        while True:
            version = self._traced or self._current(operation, inputs)
            if made_by and made_by != version.identity:
                raise ValueError("hit is from another scene, or this one has changed since")
            try:
                if needs and needs & ~version.replica.prepared:
                    self._state.prepare(version, needs)
                return operation(inputs, wanted, options, version, None, controls, make), version
            except _core.StateError:  # another thread has just changed the scene
                if self._traced:
                    raise

    def _current(
        self, operation: Operation | None = None, inputs: tuple[Array, ...] = ()
    ) -> Version:
        """Of the first replica, unless that is out of date and the inputs call for another."""
        version = self._state.current
        if version is None:
            specs = operation.inputs if operation else ()
            return self._state.sync(
                place_among((s.name, v) for s, v in zip(specs, inputs, strict=False))
            )
        for held in version.tensors:
            if held.may_have_changed():
                return self._state.sync()
        return version
