"""Arrays without values: JAX's tracers, and tensors under torch.compile, torch.export or vmap.

To the rest of the package a trace is one more place, where work is recorded instead of enqueued.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import NDArray

from ._places import DeviceArray, Place, Plain, Rows

if TYPE_CHECKING:
    from ._plan import Plan


class NeedsValuesError(TypeError):
    pass


class TracedArray(DeviceArray):
    """Its shape may be symbolic. `is_constant` says that the user gave a NumPy array."""

    __slots__ = ("is_constant",)

    place: Trace

    def __init__(
        self, place: Trace, owner: Any, dtype: np.dtype[Any], is_constant: bool = False
    ) -> None:
        super().__init__(place, owner, 0, dtype, tuple(owner.shape))
        self.is_constant = is_constant

    def like(self, owner: Any, dtype: np.dtype[Any] | None = None) -> TracedArray:
        return TracedArray(self.place, owner, dtype or self.dtype, self.is_constant)

    def reshape(self, shape: tuple[int, ...]) -> TracedArray:
        return self.like(self.owner.reshape(shape))

    def __getitem__(self, rows: Rows | None) -> TracedArray:
        return self.like(self.owner[rows])

    def __ge__(self, bound: float) -> TracedArray:
        return self.like(self.owner >= bound, np.dtype(bool))

    def copy(self) -> TracedArray:
        return self

    def fetch(self, name: str = "an array") -> NDArray[Any]:
        value = self.place.detached(self.owner)
        if not self.place.is_known(value):
            self.place.require_waiting(f"reading {name}")
        return np.array(value)


class Trace(Place):
    """A framework's subclass supplies the first group of members."""

    is_traced = True
    #: Whether a recorded call may refer to an object in this process, instead of describing it.
    captures: ClassVar[bool] = False
    #: Has `broadcast_to`, `concatenate` and `where`, as NumPy does.
    functions: Any

    def view(self, value: Any, name: str) -> TracedArray:
        """Of any array of the framework, even one with values."""
        raise NotImplementedError

    def lift(self, array: NDArray[Any]) -> Any:
        raise NotImplementedError

    def converted(self, value: Any, dtype: np.dtype[Any]) -> Any:
        raise NotImplementedError

    def together(self, values: Sequence[Any]) -> Sequence[Any]:
        """With constants moved to the device of the others."""
        return values

    def is_known(self, value: Any) -> bool:
        """Whether NumPy can read it after all."""
        return False

    def detached(self, value: Any) -> Any:
        """Without its derivative, which may be all that hides its values."""
        return value

    def example_size(self, size: Any) -> int:
        """A symbolic size as it is in this trace, without tying the trace to that."""
        return int(size)

    def record(self, plan: Plan, operands: Sequence[Any]) -> Sequence[Any]:
        """The results of a forward plan, differentiably."""
        raise NotImplementedError

    def wait(self) -> None:
        """Until every recorded call that has been started is over; for those that capture."""

    # What all frameworks share

    def __init__(self) -> None:
        super().__init__(0)

    def is_capturing(self) -> bool:
        return True

    def require_waiting(self, what: str) -> NoReturn:
        raise NeedsValuesError(
            f"{what} needs values that are not known while {self.library} traces a function; do "
            "that outside the function"
        )

    def begin_change(self) -> None:
        pass

    def export(self, array: DeviceArray) -> Any:
        return array if getattr(array, "is_constant", False) else array.owner

    def take(self, array: Plain) -> TracedArray:
        if isinstance(array, TracedArray):
            return array
        if isinstance(array, np.ndarray):
            return TracedArray(self, self.lift(array), array.dtype, True)
        if array.place.library != self.library:
            raise TypeError(
                f"one call cannot mix arrays of {array.place.library} and {self.library}"
            )
        return TracedArray(self, array.native(), array.dtype)

    def cast(self, array: DeviceArray, dtype: np.dtype[Any]) -> TracedArray:
        return self.take(array).like(self.converted(self.in_range(array, dtype), dtype), dtype)

    def filled(self, shape: tuple[int, ...], dtype: np.dtype[Any], value: Any) -> TracedArray:
        given = value if hasattr(value, "shape") else self.lift(np.array(value, dtype))
        return TracedArray(self, self.functions.broadcast_to(given, shape), dtype)

    def concatenate(self, parts: Sequence[Plain]) -> TracedArray:
        taken = [self.take(part) for part in parts]
        joined = self.functions.concatenate(list(self.together([part.owner for part in taken])))
        return TracedArray(self, joined, taken[0].dtype, all(part.is_constant for part in taken))

    def blanked(self, points: Plain, lengths: Plain) -> TracedArray:
        """[B, P, D] with NaN past the length of each item."""
        rows, ends = self.take(np.arange(points.shape[1], dtype=np.int32)), self.take(lengths)
        taken = self.take(points)
        values, rows, ends = self.together([taken.owner, rows.owner, ends.owner])
        return taken.like(self.functions.where((rows < ends[:, None])[..., None], values, np.nan))


def stand_in(array: Plain, value: Any = 0) -> Plain:
    """In place of a traced array, harmless values for code that only needs its shape."""
    if not isinstance(array, TracedArray):
        return array
    shape = tuple(map(array.place.example_size, array.shape))
    if np.ndim(value) and np.shape(value) != shape[-np.ndim(value) :]:
        value = 0
    return np.full(shape, value, array.dtype) if np.any(value) else np.zeros(shape, array.dtype)
