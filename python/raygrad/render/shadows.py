"""Which lamps are hidden from each pixel's point."""

from __future__ import annotations

from collections.abc import Sequence

from .._arrays import BOOL, INT32, Array, as_plain, concatenate, convert, export, reshaped, shape_of
from .._operation import OPERATIONS
from ..mesh import Mesh
from ..scene import Ray, Scene
from .graph_flat import FlatScene
from .graph_rows import Memory
from .lamps import HARMONICS, Lamps

_WORD = 32


def _detached(array: Array) -> Array:
    return None if array is None else export(as_plain(array, ""))


def occluders(flat: FlatScene, memory: Memory) -> list[Scene]:
    """One for each frame."""

    def built() -> list[Scene]:
        vertices, faces = as_plain(flat.vertices, ""), flat.faces[: flat.face_offsets[1]]
        ends = zip(flat.vertex_offsets.tolist(), flat.vertex_offsets[1:].tolist(), strict=False)
        meshes = (Mesh(export(vertices[a:b]), faces, edges_enabled=False) for a, b in ends)
        return [Scene(mesh) for mesh in meshes]

    return memory.recall("occluders", None, built, (flat.vertices, flat.faces))


def shadow_bits(
    scenes: Sequence[Scene], lamps: Lamps, spots: Sequence[Array], orthographic: bool
) -> Array | None:
    """`spots` are the arrays of `rg_shadow_rays`, from the faces to the normals' index."""
    inputs = (_detached(lamps.array), lamps.kinds, *map(_detached, spots))
    if not len(lamps.kinds) or not (pixels := as_plain(spots[0], "").size):
        return None
    words: list[Array] = []
    for lamp, kind in enumerate(lamps.kinds.tolist()):
        if lamp % _WORD == 0:
            words.append(None)
        elif kind >= HARMONICS:
            continue
        rays = OPERATIONS["shadow_rays"](inputs, 0, (lamp, orthographic), None, scenes[0].dtype)
        flags = []
        for frame, scene in enumerate(scenes):
            own = rays if len(scenes) == 1 else [export(as_plain(a, "")[frame]) for a in rays]
            hidden = scene.shadow_test(Ray(own[0], own[1], tmax=own[2]), active=own[3])
            flags.append(convert(hidden, BOOL, "").reshape((pixels // len(scenes),)))
        marks = (concatenate(flags), words[-1])
        (words[-1],) = OPERATIONS["mark_shadows"](marks, 0, (lamp % _WORD,))
    joined = export(concatenate([convert(word, INT32, "") for word in words]))
    return reshaped(joined, len(words), shape_of(words[0])[0])
