"""What operations need of an object, such as a scene."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ._arrays import Dtype, NumpyArray
from ._places import Place, Plain

if TYPE_CHECKING:
    from ._call import Linked
    from ._split import Split
    from .frameworks import Framework


class Holder:
    """One version of an object. If it is made from traced arrays, it has no `handle`.

    It is a function of its `recipe` and its `contents`, so a Follower can make it again: where a
    traced function runs, or in another process.
    """

    name: ClassVar[str]  # for messages, and to find its Follower by
    contents: ClassVar[tuple[str, ...]]  # the names of its arrays of reals
    handle: object
    version: int
    precision: Dtype
    framework: Framework | None
    place: Place | None  # of the arrays that it was made from
    device: int  # of the C object
    split: Split | None = None

    def known_handle(self) -> object:
        if self.place and not self.handle:
            self.place.require_waiting(f"describing {self.name}")
        return self.handle

    def held(self, name: str, place: Place | None) -> Linked:
        """The object's own array of this name, for a call at `place`, and its tensors."""
        raise KeyError(name)

    def on(self, place: Place) -> Holder:
        """A replica on another device, if it was made from constants."""
        raise NotImplementedError

    def recipe(self) -> tuple[Any, ...]:
        """Nested tuples of plain values and Tables."""
        raise NotImplementedError

    def needs(self) -> int:
        """What a Follower has to prepare, beyond the recipe."""
        return 0

    def check_sizes(self, shapes: Sequence[str]) -> None:
        """Fails if these shapes of the table have a size that depends on traced values."""

    def capture(self, wait: Callable[[], None]) -> None:
        """A traced function refers to it, so `wait` has to come before the next change."""

    def is_stale(self) -> bool:
        """Whether the user still has the object, and has changed it since."""
        return False

    def is_intact(self) -> bool:
        """Whether the C object is still this version."""
        return True

    def snapshots(self) -> list[Plain]:
        return [self.held(name, None).value() for name in self.contents]

    def __copy__(self) -> Holder:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        contents = [a if isinstance(a, np.ndarray) else a.fetch() for a in self.snapshots()]
        # Pickling the class makes the other process import its area.
        return _remade, (Follower.by_name[self.name], self.recipe(), contents, self.needs())


class Follower:
    """Makes an object from its recipe, and keeps it in step with the contents that it is given."""

    by_name: ClassVar[dict[str, type[Follower]]] = {}

    def __init_subclass__(cls, of: type[Holder]) -> None:
        cls.by_name[of.name] = cls

    def __init__(self, recipe: tuple[Any, ...]) -> None:
        self.recipe = recipe

    @staticmethod
    def make_harmless(contents: Sequence[NumpyArray], tables: Sequence[NumpyArray]) -> None:
        """Turns zeros into values that an object can be made from."""

    def follow(self, contents: Sequence[Plain], needs: int) -> Holder:
        """The arrays never change, and are the same objects as last time if they are equal."""
        raise NotImplementedError


def _remade(
    follower: type[Follower], recipe: tuple[Any, ...], contents: list[Plain], needs: int
) -> Holder:
    return follower(recipe).follow(contents, needs)
