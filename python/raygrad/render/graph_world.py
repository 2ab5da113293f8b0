"""The transform hierarchy of a scene graph."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._arrays import Array, Dtype, precision_of, reshaped, shape_of
from .._operation import OPERATIONS
from .._record import Record
from .graph_nodes import MaterialNode, MeshNode, Node
from .graph_rows import Memory, Stack, chosen_rows, frozen, indices, is_still

_IDENTITY = frozen(np.eye(4))

#: What a joint and its ancestors have: no transform, only still ones, or one that is not.
UNMOVED, STILL, LIVE = range(3)


@dataclass(frozen=True, eq=False, repr=False)
class World(Record, Mapping[str, Array]):
    """Each object's [B, 4, 4] transform from its own space to the world, by name."""

    _live: Array | None  # [B or 1, J, 4, 4]
    _still: Array  # likewise; right for the joints that are not LIVE
    _names: tuple[str, ...]
    _motion: tuple[int, ...]
    _frames: int

    _settings = ("_names", "_motion", "_frames")
    _continuous = ("_live",)

    @cached_property
    def _joints(self) -> dict[str, int]:
        return {name: joint for joint, name in enumerate(self._names)}

    def __getitem__(self, name: str) -> Array:
        return self._matrices(self._joints[name], np.arange(self._frames))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _matrices(self, joint: int, frames: Array) -> Array:
        """[4, 4] for one frame's number, or [B, 4, 4] for several."""
        source = self._live if self._motion[joint] == LIVE else self._still
        count, joints = shape_of(source)[:2]
        if type(source) is np.ndarray:
            return source[frames % count, joint]
        rows = indices(np.ravel(frames) % count * joints + joint)
        chosen = chosen_rows(reshaped(source, count * joints, 16), rows, precision_of(source, ""))
        return reshaped(chosen, *np.shape(frames), 4, 4)

    def __repr__(self) -> str:
        return f"World({', '.join(self._names)})"


class Hierarchy:
    """A joint for each object but the materials, and then one for each mesh's own `to_world`."""

    def __init__(self, nodes: Mapping[str, Node]) -> None:
        placed = [node for node in nodes.values() if not isinstance(node, MaterialNode)]
        self.names = tuple(node.name for node in placed)
        self.joints = {name: joint for joint, name in enumerate(self.names)}
        self.transforms = [node.transform for node in placed]
        self._parents = [self._parent_of(node, nodes) for node in placed]
        self.mesh_joints: list[int] = []
        for joint, node in enumerate(placed):
            if isinstance(node, MeshNode) and node.mesh.to_world is not None:
                self.mesh_joints.append(len(self._parents))
                self._parents.append(joint)
                self.transforms.append(node.mesh.to_world)
            elif isinstance(node, MeshNode):
                self.mesh_joints.append(joint)
        self.motion = self._find_motion()

    def _parent_of(self, node: Node, nodes: Mapping[str, Node]) -> int:
        if node.parent is None:
            return -1
        if node.parent not in self.joints:
            fault = "is a material" if node.parent in nodes else "is not in the scene"
            raise ValueError(f"the parent of {node.name!r}, {node.parent!r}, {fault}")
        return self.joints[node.parent]

    def _find_motion(self) -> tuple[int, ...]:
        motion = {-1: UNMOVED}
        for start in range(len(self._parents)):
            path: dict[int, None] = {}
            joint = start
            while joint not in motion:
                if joint in path:
                    cycle = [self.names[j] for j in list(path)[list(path).index(joint) :]]
                    shown = " -> ".join(map(repr, [*cycle[:8], *cycle[:1]]))
                    raise ValueError(f"{cycle[0]!r} is its own ancestor: {shown}")
                path[joint], joint = None, self._parents[joint]
            for joint in reversed(path):
                given = self.transforms[joint]
                own = UNMOVED if given is None else STILL if is_still(given) else LIVE
                motion[joint] = max(own, motion[self._parents[joint]])
        return tuple(motion[joint] for joint in range(len(self._parents)))


class Poser:
    """Runs a hierarchy's forward kinematics: at once for what is still, and on demand for all."""

    def __init__(self, hierarchy: Hierarchy, frames: int, precision: Dtype, memory: Memory) -> None:
        self._hierarchy, self._frames, self._precision = hierarchy, frames, precision
        given = [_IDENTITY if t is None else t for t in hierarchy.transforms]
        self._is_batched = [len(s := shape_of(t)) == 3 and s[0] > 1 for t in given]
        #: The frames that the matrices have.
        self.count = frames if any(self._is_batched) else 1
        self._parents = indices(hierarchy._parents)
        still = [t if is_still(t) else _IDENTITY for t in given]
        self._still = memory.recall(
            "still matrices",
            (hierarchy._parents, self.count, precision),
            lambda: self._posed(*self._stacked("still transforms", still, memory)),
            still,
        )
        self._live = (
            self._stacked("transforms", given, memory) if LIVE in hierarchy.motion else None
        )

    def _stacked(self, name: str, arrays: Sequence[Array], memory: Memory) -> tuple[Stack, Array]:
        stack = Stack(name, arrays, 16, self._precision, memory)
        steps = [b and a is not _IDENTITY for a, b in zip(arrays, self._is_batched, strict=True)]
        return stack, indices(np.outer(np.arange(self.count), steps) + stack.starts).ravel()

    def _posed(self, stack: Stack, index: Array) -> Array:
        rows = chosen_rows(stack.as_input(), index, self._precision)
        local = reshaped(rows, self.count, len(self._parents), 4, 4)
        return OPERATIONS["forward_kinematics"]((local, self._parents))[0]

    def world(self) -> World:
        live = self._posed(*self._live) if self._live else None
        return World(live, self._still, self._hierarchy.names, self._hierarchy.motion, self._frames)
