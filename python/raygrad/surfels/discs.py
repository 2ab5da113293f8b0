"""Keeps a C cloud in step with the arrays and tensors that it was made from."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping

from .. import _core
from .._arrays import Array, Dtype
from .._call import Linked
from ..frameworks import common_framework, tape
from ..scene.held import Held
from .records import SurfelOptions

GEOMETRY = ("centers", "tangent_u", "tangent_v", "opacity")


class Discs:
    """A cloud's geometry at one moment. It never changes, so later derivatives can keep it."""

    version = 0  # nor does the C cloud, which leaves nothing to check

    def __init__(self, arrays: Mapping[str, Held], handle: object) -> None:
        self.arrays, self.handle = arrays, handle
        self.precision: Dtype = arrays["centers"].value.dtype
        self.framework = common_framework(held.framework for held in arrays.values())

    @classmethod
    def built(cls, arrays: Mapping[str, Held], options: SurfelOptions) -> Discs:
        values = tuple(arrays[name].value for name in GEOMETRY)
        return cls(arrays, _core.cloud_create(values, options._for_library()))

    def refitted(self, changes: Mapping[str, Held]) -> Discs:
        if not changes:
            return self
        arrays = {**self.arrays, **changes}
        values = tuple(arrays[name].value for name in GEOMETRY)
        return Discs(arrays, _core.cloud_refit(self.handle, values))

    def reread(self, everything: bool = False) -> Discs:
        """With its tensors' present contents; `self` if they are the same."""
        changes = {}
        for name, held in self.arrays.items():
            doubtful = everything or held.may_have_changed()
            if doubtful and (fresh := held.reread(self.precision)) is not held:
                changes[name] = fresh
        return self.refitted(changes)

    def held(self, name: str) -> Linked:
        return self.arrays[name].linked()

    def traced(self, trace: Callable[[str, Array], Array]) -> Discs:
        """A copy whose derivatives go to `trace(name, array)`."""
        arrays = {name: copy.copy(held) for name, held in self.arrays.items()}
        for name, held in arrays.items():
            source = trace(name, held.value if held.source is None else held.source)
            if isinstance(source, tape.Traced):
                held.source, held.framework = source, tape.FRAMEWORK
        return Discs(arrays, self.handle)
