"""Where a glTF file's nodes stand in each frame, and how that deforms its meshes."""

from typing import Any, NamedTuple

import numpy as np

from .._arrays import FLOAT64, NumpyArray
from ..animate import (
    blend_shapes,
    convert_rotation,
    forward_kinematics,
    keyframes,
    make_transform,
    skin,
)
from .gltf import accessor_values, local_transform
from .gltf_document import Document, numbers_in
from .parsing import RequestError, indices

_PARTS: dict[str, list[float]] = {
    "rotation": [0, 0, 0, 1],
    "translation": [0, 0, 0],
    "scale": [1, 1, 1],
}
_SHAPES = {"rotation": "VEC4", "translation": "VEC3", "scale": "VEC3", "weights": "SCALAR"}
_INTERPOLATIONS: dict[str, Any] = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}

#: Stands in for a scale of 0, by which files hide or flatten a node.
_LEAST_SCALE = 2.0**-20


class Playback(NamedTuple):
    """What the caller has asked for."""

    animation: int | str
    frames: int | None
    times: NumpyArray | None

    def refusal(self, names: list[Any]) -> RequestError:
        """The error for a file that has only these animations."""
        listed = ", ".join(repr(name or number) for number, name in enumerate(names)) or "none"
        return RequestError(f"there is no animation {self.animation!r}; it has {listed}")


def _tracks(document: Document, playback: Playback) -> dict[tuple[int, str], NumpyArray]:
    """The [B, C] values of each part of a node that is animated."""
    names = [entry.get("name") for entry in document.tree.get("animations", [])]
    number = names.index(playback.animation) if playback.animation in names else playback.animation
    if not isinstance(number, int) or not 0 <= number < len(names):
        raise playback.refusal(names)
    entry, samplers = document.item("animations", number), {}
    for channel in entry["channels"]:
        target = channel["target"]
        if "node" in target and target["path"] in _SHAPES:
            which = indices(np.array([channel["sampler"]]), len(entry["samplers"]), "sampler")[0]
            samplers[target["node"], target["path"]] = entry["samplers"][which]
    keys = {k: accessor_values(document, s["input"], "SCALAR").ravel() for k, s in samplers.items()}
    times = playback.times
    if times is None:
        every = np.concatenate([[], *keys.values()]) if keys else np.zeros(1)
        times = np.linspace(every.min(), every.max(), playback.frames or 1)
    return {
        key: _played(document, sampler, key[1], keys[key], times)
        for key, sampler in samplers.items()
    }


def _played(
    document: Document, sampler: dict[str, Any], part: str, keys: NumpyArray, times: NumpyArray
) -> NumpyArray:
    interpolation = _INTERPOLATIONS[sampler.get("interpolation", "LINEAR")]
    stored = accessor_values(document, sampler["output"], _SHAPES[part]).astype(FLOAT64)
    each = 3 if interpolation == "cubic" else 1
    if not len(keys) or len(stored) % (each * len(keys)):
        raise ValueError(f"an animation has {len(stored)} values for {len(keys)} keys")
    table = stored.reshape(len(keys), each, -1)
    tangents = {"in_tangents": table[:, 0], "out_tangents": table[:, 2]} if each == 3 else {}
    options: dict[str, Any] = {"quaternions": part == "rotation", **tangents}
    values: NumpyArray = keyframes(keys, table[:, each // 2], times, interpolation, **options)
    return values


class Pose:
    """Transforms are [4, 4], or [B, 4, 4] where they change."""

    def __init__(
        self, document: Document, parents: dict[int, int | None], playback: Playback | None
    ) -> None:
        self._document = document
        self._tracks = _tracks(document, playback) if playback else {}
        self.local = {index: self._local(index) for index in parents}
        self._places = {index: place for place, index in enumerate(parents)}
        above = [-1 if parent is None else self._places[parent] for parent in parents.values()]
        local = np.broadcast_arrays(np.eye(4)[None], *self.local.values())
        #: [B or 1, nodes, 4, 4]
        self._world: NumpyArray = forward_kinematics(np.stack(local, 1)[:, 1:], above)

    def first_world(self, node: int) -> NumpyArray:
        """In frame 0."""
        return np.array(self._world[0, self._places[node]])

    def _local(self, index: int) -> NumpyArray:
        node = self._document.item("nodes", index)
        moving = {
            name: self._tracks[index, name] for name in _PARTS if (index, name) in self._tracks
        }
        if not moving and ("matrix" in node or all(node.get("scale", [1]))):
            return local_transform(node)
        parts = {name: numbers_in(node, name, rest) for name, rest in _PARTS.items()} | moving
        rotation = convert_rotation(np.roll(parts["rotation"], 1, -1), "quaternion", "matrix")
        scale = np.where(parts["scale"] == 0, _LEAST_SCALE, parts["scale"])
        matrix: NumpyArray = make_transform(rotation, parts["translation"], scale)
        return matrix

    def morphed(
        self, index: int, arrays: dict[str, NumpyArray], deltas: dict[str, NumpyArray]
    ) -> dict[str, NumpyArray]:
        """Those of a mesh's [V, 3] arrays that the node's morph weights change."""
        node = self._document.item("nodes", index)
        stored = node.get("weights", self._document.item("meshes", node["mesh"]).get("weights", []))
        weights = self._tracks.get((index, "weights"), np.array(stored, FLOAT64))
        if not weights.any():
            return {}
        return {name: blend_shapes(arrays[name], own, weights) for name, own in deltas.items()}

    def skinned(
        self, index: int, arrays: dict[str, NumpyArray], joints: NumpyArray, weights: NumpyArray
    ) -> tuple[dict[str, NumpyArray], bool]:
        """A mesh's vertices and directions in the world, and whether the skin mirrors them."""
        entry = self._document.item("skins", index)
        if strays := [joint for joint in entry["joints"] if joint not in self._places]:
            raise ValueError(f"node {strays[0]} is a joint of skin {index}, but not in the scene")
        world = self._world[:, [self._places[joint] for joint in entry["joints"]]]
        count = world.shape[1]
        if "inverseBindMatrices" in entry:
            stored = accessor_values(self._document, entry["inverseBindMatrices"], "MAT4")
            if len(stored) < count:
                raise ValueError(f"skin {index} has {len(stored)} matrices for {count} joints")
            world = world @ stored.reshape(-1, 4, 4)[:count].swapaxes(1, 2)
        world = world[0] if len(world) == 1 else world
        joints = indices(np.where(weights == 0, 0, joints).ravel(), count, "joint")
        totals = weights.sum(1, keepdims=True)
        given = (weights / np.where(totals, totals, 1), joints.reshape(weights.shape))
        posed = {
            name: skin(values, world if name == "vertices" else world * [1, 1, 1, 0], *given)
            for name, values in arrays.items()
        }
        return posed, bool(np.linalg.det(world.reshape(-1, 4, 4)[0]) < 0)
