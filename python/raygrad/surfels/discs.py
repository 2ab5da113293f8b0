"""Keeps a C cloud in step with the arrays and tensors that it was made from."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import _core
from .._arrays import Array, Dtype, type_name
from .._call import Linked
from .._holder import Follower, Holder
from .._places import Place, Plain, common_place, on_device
from .._record import assembled
from ..frameworks import common_framework, tape
from ..scene.held import Held
from .records import SurfelOptions

GEOMETRY = ("centers", "tangent_u", "tangent_v", "opacity")


def _place_among(arrays: Mapping[str, Held]) -> Place | None:
    common_framework(held.framework for held in arrays.values())
    return common_place((name, held.place) for name, held in arrays.items())


def _values(arrays: Mapping[str, Held], place: Place | None) -> tuple[Plain, ...]:
    """For making a C cloud at `place`."""
    if not place:
        return tuple(arrays[name].value for name in GEOMETRY)
    place.begin_change()
    return tuple(place.take(arrays[name].value) for name in GEOMETRY)


def _check_shapes(arrays: Mapping[str, Held]) -> None:
    count = arrays["centers"].value.shape[:1]
    for name, held in arrays.items():
        if held.value.shape != (expected := count if name == "opacity" else (*count, 3)):
            raise ValueError(f"{name} must have shape {expected}, not {held.value.shape}")


class Discs(Holder):
    """A cloud's geometry at one moment. It never changes, so later derivatives can keep it."""

    name = "the cloud"
    contents = GEOMETRY
    version = 0  # nor does the C cloud, which leaves nothing to check

    def __init__(
        self, arrays: Mapping[str, Held], options: SurfelOptions, handle: object, device: int
    ) -> None:
        self.arrays, self.options, self.handle, self.device = arrays, options, handle, device
        self.place = _place_among(arrays)
        self._replicas: dict[int, object] = {}  # handles by device
        self.precision: Dtype = arrays["centers"].value.dtype
        self.type_name = type_name(self.precision)
        self.framework = common_framework(held.framework for held in arrays.values())

    @classmethod
    def built(cls, arrays: Mapping[str, Held], options: SurfelOptions) -> Discs:
        place = on_device(_place_among(arrays))
        if place and place.is_traced:
            _check_shapes(arrays)
            return cls(arrays, options, None, 0)
        handle = _core.cloud_create(_values(arrays, place), options._for_library())
        return cls(arrays, options, handle, place.device if place else 0)

    def on(self, place: Place) -> Discs:
        if place.device not in self._replicas:
            values = _values(self.arrays, place)
            self._replicas[place.device] = _core.cloud_create(values, self.options._for_library())
        return Discs(self.arrays, self.options, self._replicas[place.device], place.device)

    def refitted(self, changes: Mapping[str, Held]) -> Discs:
        if not changes:
            return self
        arrays = {**self.arrays, **changes}
        place = on_device(_place_among(arrays))
        if (
            not self.handle
            or (place and place.is_traced)
            or (place.device if place else 0) != self.device
        ):
            count, given = len(self.arrays["centers"].value), arrays["centers"].value.shape
            if given != (count, 3):
                raise ValueError(f"centers must have shape {(count, 3)}, not {given}")
            return Discs.built(arrays, self.options)
        handle = _core.cloud_refit(self.handle, _values(arrays, place))
        return Discs(arrays, self.options, handle, self.device)

    def reread(self, everything: bool = False) -> Discs:
        """With its tensors' present contents; `self` if they are the same."""
        changes = {}
        for name, held in self.arrays.items():
            doubtful = everything or held.may_have_changed()
            if doubtful and (fresh := held.reread(self.precision)) is not held:
                changes[name] = fresh
        return self.refitted(changes)

    def held(self, name: str, place: Place | None) -> Linked:
        return self.arrays[name].linked()

    def recipe(self) -> tuple[Any, ...]:
        return self.options._parts()[1]

    def traced(self, trace: Callable[[str, Array], Array]) -> Discs:
        """A copy whose derivatives go to `trace(name, array)`."""
        arrays = {name: copy.copy(held) for name, held in self.arrays.items()}
        for name, held in arrays.items():
            source = trace(name, held.value if held.source is None else held.source)
            if isinstance(source, tape.Traced):
                held.source, held.framework = source, tape.FRAMEWORK
        other = Discs(arrays, self.options, self.handle, self.device)
        other._replicas = self._replicas
        return other


class DiscsFollower(Follower, of=Discs):
    _discs: Discs | None = None

    def follow(self, contents: Sequence[Plain], needs: int) -> Discs:
        discs = self._discs
        changes = {
            name: Held(array, array.dtype, name, frozen=True)
            for name, array in zip(GEOMETRY, contents, strict=True)
            if not discs or array is not discs.arrays[name].value
        }
        options = assembled(SurfelOptions, ((), self.recipe))
        self._discs = discs.refitted(changes) if discs else Discs.built(changes, options)
        return self._discs
