"""Gives a flattened scene's fragments their colors and geometry."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._arrays import INT32, Array, Dtype, NumpyArray, layout_of, reshaped, shape_of
from .._operation import OPERATIONS
from ..camera import Camera
from .atlases import channels_of
from .graph_flat import FlatScene
from .graph_rows import Memory, chosen_rows
from .lamps import Lamps, Placed
from .material_tables import SLOTS, MaterialTables, sources_of
from .materials import KINDS, Material
from .number_table import chosen_channels
from .parameters import Attribute, Factor, Parameter, Texture, factors_of
from .rasterizing import Fragments
from .shading import sampled_light
from .shadows import occluders, shadow_bits

_SHADE, _LABEL = OPERATIONS["shade_fragments"], OPERATIONS["label_pixels"]


def labeled(face: Array, labels: Array, faces: Array) -> Array:
    """`labels[face]`, with -1 where that is."""
    return _LABEL((face, labels, faces), _LABEL.mask("label"), (1, 0))[0]


class Painter:
    """`face_material` counts through `materials`, which are keyed by what errors call them."""

    def __init__(
        self,
        flat: FlatScene,
        materials: Mapping[str, Material],
        face_material: NumpyArray,
        camera: Camera,
        precision: Dtype,
        memory: Memory,
    ) -> None:
        self._flat, self._materials, self._face_material = flat, materials, face_material
        self._camera, self._precision, self._memory = camera, precision, memory
        self._tables = MaterialTables(materials, flat.attributes, precision, memory)
        self._tangents = self._find_tangents()
        self._no_lamps = Lamps([], precision)
        arguments = (p for material in materials.values() for p in material.arguments)
        #: Whether fragments need their `barycentric_dxy`.
        self.has_mips = self._tables.has_mips or any(sources_of(arguments))

    def _find_tangents(self) -> Array | None:
        maps = [material.normal_map for material in self._materials.values()]
        flat, atlas, precision = self._flat, self._tables.attributes, self._precision
        if not any(maps) or (index := atlas.index) is None:
            return None
        sets = [atlas.numbers[own.uv] if own else 0 for own in maps]
        count, given = len(flat.faces), [flat.attributes.get(n) for n in ("normals", "tangents")]

        def corners(values: Array, rows: NumpyArray) -> Array:
            chosen = chosen_rows(values, rows.ravel(), precision)
            return reshaped(chosen, count, 3, shape_of(chosen)[1])

        def made() -> Array:
            rows = index[np.array(sets)[self._face_material], np.arange(count)]
            uv = chosen_channels(corners(atlas.values, rows), 0, 2, precision)
            others = (own and own.corners for own in given)
            inputs, frames = (
                (corners(flat.vertices, flat.faces), uv, *others),
                OPERATIONS["tangent_frames"],
            )
            return frames(inputs, frames.mask("tangents"), (), None, precision)[0]

        arrays = [flat.vertices, flat.faces, atlas.values, index, self._face_material]
        arrays += [array for own in given if own for array in (own.values, own.index)]
        return self._memory.recall("tangents", sets, made, arrays)

    def _spots(self, fragments: Fragments) -> tuple[Array, ...]:
        flat, normals = self._flat, self._flat.attributes.get("normals")
        smooth = (normals.values, normals.index) if normals else (None, None)
        pixels = fragments.face, fragments.barycentric
        return *pixels, flat.vertices, flat.faces, self._camera.pose, *smooth

    def _run(
        self,
        fragments: Fragments,
        outputs: Sequence[str],
        tables: MaterialTables,
        lamps: Lamps,
        shadows: Array | None = None,
        added: Array | None = None,
    ) -> dict[str, Array]:
        inputs = (
            *(
                lamps.array,
                lamps.kinds,
                shadows,
                *self._spots(fragments),
                fragments.barycentric_dxy,
            ),
            *(
                tables.constants,
                tables.traits,
                self._face_material if len(tables.traits) > 1 else None,
            ),
            *(tables.factors, tables.texels, tables.attributes.values, tables.attributes.index),
            *(self._tangents, added),
        )
        options = (self._camera.orthographic, tables.most_factors)
        results = _SHADE(inputs, _SHADE.mask(*outputs), options, None, self._precision)
        return {n: r for n, r in zip(_SHADE.outputs, results, strict=True) if r is not None}

    def geometry(self, fragments: Fragments, outputs: Sequence[str]) -> dict[str, Array]:
        return self._run(fragments, outputs, self._tables, self._no_lamps)

    def colors(
        self,
        fragments: Fragments,
        lights: Sequence[Placed],
        casts_shadows: bool,
        others: Sequence[str],
    ) -> dict[str, Array]:
        """With the geometry that `others` names."""
        lamps, shadows, added = Lamps(lights, self._precision), None, None
        if casts_shadows and len(self._flat.faces):
            scenes = occluders(self._flat, self._memory)
            shadows = shadow_bits(scenes, lamps, self._spots(fragments), self._camera.orthographic)
        for number, (label, material) in enumerate(self._materials.items()):
            if lamps.custom or material.kind == "custom":
                own = self._with_only(number, fragments)
                found = self.geometry(own, ("position", "lit_normal", "view"))
                evaluated = self._evaluated(label, material, own)
                added = sampled_light(evaluated, list(found.values()), lamps, shadows, added)
        return self._run(fragments, ("color", *others), self._tables, lamps, shadows, added)

    def _with_only(self, material: int, fragments: Fragments) -> Fragments:
        numbers = np.arange(len(self._face_material), dtype=INT32)
        kept = np.where(self._face_material == material, numbers, -1)
        return replace(fragments, face=labeled(fragments.face, kept, self._flat.faces))

    def _evaluated(self, label: str, material: Material, fragments: Fragments) -> Material:
        """With an array in place of each parameter that varies."""
        pixels = shape_of(fragments.face)

        def painted(name: str, parameter: Parameter, count: int, *row: int) -> Array:
            if not isinstance(parameter, Factor):
                return parameter
            glowing = Material("custom", emission=parameter, two_sided=True)
            only = {f"{label}, as its {name}": glowing}
            tables = MaterialTables(only, self._flat.attributes, self._precision, Memory())
            color = self._run(fragments, ("color",), tables, self._no_lamps)["color"]
            return reshaped(chosen_channels(color, 0, count, self._precision), *pixels, *row)

        changes: dict[str, Parameter] = {}
        for name in KINDS[material.kind]:
            count = SLOTS[name][1]
            changes[name] = painted(name, getattr(material, name), count, *[3] * (count == 3))
        counts = [self._channels(parameter) for parameter in material.arguments]
        given = zip(material.argument_names, material.arguments, counts, strict=True)
        changes["arguments"] = tuple(painted(*own, 1, own[2]) for own in given)
        return replace(material, **changes)

    def _channels(self, parameter: Parameter) -> int:
        """3 if some factor is a color, and else 1."""
        for factor in factors_of(parameter) if isinstance(parameter, Factor) else ():
            if isinstance(factor, Attribute | Texture) and factor.channels:
                count = len(factor.channels)
            elif isinstance(factor, Texture):
                count = channels_of(factor)
            elif isinstance(factor, Attribute):
                own = self._flat.attributes.get(factor.name)
                count = shape_of(own.values)[1] if own else 1
            else:
                count = math.prod(layout_of(factor, "a parameter").shape)
            if count >= 3:
                return 3
        return 1
