"""From a scene and a camera to pictures."""

from __future__ import annotations

import math
import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

import numpy as np

from .._arrays import INT32, Array, NumpyArray, reshaped, shape_of
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from .._record import Record
from .._reduction import chosen
from ..camera import Camera
from ..image.layers import composite
from ..mesh import Mesh
from .boundaries import antialias, edge_gradient
from .graph import SceneGraph
from .graph_rows import frozen
from .interpolation import interpolate
from .lamps import Placed, placed_lights
from .lights import Light
from .material_tables import attribute_of, sources_of
from .materials import Material
from .number_table import chosen_channels
from .painter import Painter, labeled
from .rasterizing import Fragments, rasterize
from .seams import neighbors_across_seams
from .studio import PLAIN, as_graph, studio_lights


@dataclass(eq=False, slots=True)
class Rendering(Record):
    """Images [H, W, ...], or [B, H, W, ...]. Those that were not asked for are None.

    All but `color` and `mask` are of the nearest surface at the pixel's center, however clear.
    Where there is none, they are 0, -1 or an infinite depth.
    """

    color: Array = None  #: linear and premultiplied; RGBA, or with the channels of the background
    mask: Array = None  #: the scene's own alpha
    depth: Array = None  #: z in the camera's space
    position: Array = None  #: in the world
    normal: Array = None  #: in the world, after normal and bump maps
    uv: Array = None
    vertex_color: Array = None  #: the attribute "color"
    barycentric: Array = None
    face: Array = None  #: indices of the flattened scene's `faces`
    object: Array = None  #: indices of its `objects`
    material: Array = None  #: indices of its `materials`
    visible: Array = None  #: [V] or [B, V]: whether a face of the vertex shows

    _continuous = (
        *("color", "mask", "depth", "position", "normal", "uv", "vertex_color", "barycentric"),
    )


_OUTPUTS = tuple(field.name for field in fields(Rendering))
_GEOMETRY = ("position", "normal", "depth")
_ATTRIBUTES = {"uv": ("uv", 2), "vertex_color": ("color", 3)}
_EDGES = {"antialias": antialias, "gradient": edge_gradient, "none": None}


class _Shot:
    """One scene through one camera."""

    def __init__(self, graph: SceneGraph, camera: Camera | str, outputs: Collection[str]) -> None:
        self._packer = packer = graph._packed()
        self._memory, self._precision, self._outputs = packer._memory, packer._precision, outputs
        self._materials, self._face_material = self._used_materials()
        self.is_clear = not all(material._is_opaque() for material in self._materials.values())
        self._is_painted = (
            "color" in outputs or "normal" in outputs or (self.is_clear and "mask" in outputs)
        )
        names = {_ATTRIBUTES[name][0] for name in outputs if name in _ATTRIBUTES}
        for material in self._materials.values() if self._is_painted else ():
            parameters = (*material._parameters().values(), *material.arguments)
            names.update(map(attribute_of, sources_of(parameters)), ["normals"])
            names.update(["tangents"] if material.normal_map else [])
        self.flat = packer.flatten(names)
        if isinstance(camera, str) and camera not in self.flat.cameras:
            raise ValueError(f"the scene has no camera named {camera!r}")
        self.camera = self.flat.cameras[camera] if isinstance(camera, str) else camera
        if not isinstance(self.camera, Camera):
            raise TypeError(f"camera must be an rg.Camera or a name, not {type(camera).__name__}")
        self._cameras, frames = math.prod(self.camera.batch_shape), self.flat.frames
        if frames > 1 and self._cameras not in (1, frames):
            raise ValueError(
                f"there are {self._cameras} cameras, but the scene has {frames} frames"
            )

    def _used_materials(self) -> tuple[dict[str, Material], NumpyArray]:
        packer = self._packer
        given = packer._face_material

        def renumbered() -> tuple[list[int], list[int], NumpyArray]:
            used, firsts, inverse = np.unique(given, return_index=True, return_inverse=True)
            owners = packer._layout.face_object[firsts]
            return used.tolist(), owners.tolist(), frozen(inverse.astype(INT32))

        def label(number: int, owner: int) -> str:
            name = packer.material_names[number] if number >= 0 else None
            mesh = packer.meshes[owner].name
            return f"material {name!r}" if name else f"material {number} of {mesh!r}"

        used, owners, numbers = self._memory.recall("used materials", None, renumbered, [given])
        labels = map(label, used, owners)
        if "color" in self._outputs and used[:1] == [-1]:
            bare = packer.meshes[owners[0]].name
            raise ValueError(f"{bare!r} has faces with no material, and so no color")
        materials = [packer._materials[k] if k >= 0 else PLAIN for k in used]
        return dict(zip(labels, materials, strict=True)) or {"no material": PLAIN}, numbers

    @cached_property
    def painter(self) -> Painter:
        materials = self._materials if self._is_painted else {"no material": PLAIN}
        shared = self.camera, self._precision, self._memory
        return Painter(self.flat, materials, self._face_material, *shared)

    @cached_property
    def clip(self) -> Array:
        flat, camera = self.flat, self.camera
        offsets = None
        if flat.frames > 1 and camera.batch_shape:
            camera, offsets = (
                (camera, flat.vertex_offsets) if self._cameras > 1 else (camera[0], None)
            )
        rows = (flat.vertices,)
        return camera._query("camera_to_clip", rows, offsets, {}, first_output, (), self._precision)

    def fragments(self, scale: int = 1, layers: int | None = None, mips: bool = False) -> Fragments:
        size = [side * scale for side in self.camera.size]
        offsets = self.flat.face_offsets if self.flat.frames > 1 else None
        clip, faces = self.clip, self.flat.faces
        return rasterize(clip, faces, size, offsets=offsets, layers=layers, barycentric_dxy=mips)

    def coverage(self, fragments: Fragments) -> Array:
        count, precision = len(self.flat.faces), self._precision
        ones = self._memory.recall(
            "ones", (count, precision), lambda: np.ones((count, 1), precision)
        )
        inputs = (fragments.face, np.zeros(3, precision), ones)
        return interpolate(*inputs, per="face")

    def with_edges(self, image: Array, fragments: Fragments, edges: str) -> Array:
        if not (function := _EDGES[edges]):
            return image
        neighbors = neighbors_across_seams(self._packer)
        return function(image, fragments, self.clip, self.flat.faces, neighbors=neighbors)

    def at_centers(self, name: str, fragments: Fragments) -> Array:
        flat, face = self.flat, fragments.face
        if name in ("face", "barycentric"):
            return getattr(fragments, name)
        if name in ("object", "material"):
            return labeled(face, getattr(flat, f"face_{name}"), flat.faces)
        if name == "visible":
            batch, count = shape_of(face)[:-2], int(flat.vertex_offsets[1])
            label, options = OPERATIONS["label_pixels"], (math.prod(batch), count)
            inputs = (face, flat.face_object, flat.faces)
            return reshaped(label(inputs, label.mask("visible"), options)[1], *batch, count)
        attribute, channels = _ATTRIBUTES[name]
        own = flat.attributes.get(attribute)
        corners = own.corners if own else np.zeros((len(flat.faces), 3, channels), self._precision)
        return interpolate(face, fragments.barycentric, corners)


def _checked_outputs(outputs: Collection[str] | str) -> tuple[str, ...]:
    names = (outputs,) if isinstance(outputs, str) else tuple(outputs)
    if unknown := [name for name in names if name not in _OUTPUTS]:
        raise ValueError(f"there is no output {unknown[0]!r}; there are: {', '.join(_OUTPUTS)}")
    return names


@traceable
def render(
    scene: SceneGraph | Mesh,
    camera: Camera | str,
    outputs: Collection[str] | str = ("color", "mask"),
    *,
    material: Material | None = None,
    lights: Light | Sequence[Light | Placed] | None = None,
    background: Array | None = None,
    shadows: bool = False,
    supersample: int = 1,
    edges: Literal["antialias", "gradient", "none"] = "antialias",
    layers: int = 8,
) -> Rendering:
    """Pictures under direct light; differentiable in the scene, the camera and the background.

    Args:
        scene: a graph of B frames gives B images.
        camera: one, a batch of B, or the name of one in the graph.
        outputs: the fields of `Rendering` to fill.
        material: for a single mesh; by default a light gray plastic.
        lights: in place of the graph's. If it has none, `studio_lights` follow the camera.
        background: a color or an image, RGB or premultiplied RGBA.
        shadows: whether to cast a ray from each pixel to each sample of a light. All faces block
            it, however clear, and the edges of shadows have no gradient.
        supersample: `color` and `mask` are means over this many samples along each side.
        edges: outlines in `color` and `mask` are smoothed, or only get their gradient, or neither.
        layers: if some material has an opacity, the surfaces that a pixel can show, up to 32.
    """
    outputs, scale = _checked_outputs(outputs), operator.index(supersample)
    chosen("edges", edges, _EDGES)
    if scale < 1 or not 1 <= layers <= 32:
        raise ValueError(
            f"supersample must be at least 1, and layers 1 to 32, not {scale}, {layers}"
        )
    shot = _Shot(as_graph(scene, material), camera, outputs)
    precision, geometry = shot._precision, [name for name in _GEOMETRY if name in outputs]
    found: dict[str, Array] = {}
    nearest = None
    if "color" in outputs or ("mask" in outputs and shot.is_clear):
        if lights is None:
            lights = shot.flat.lights or [(light, shot.camera.pose) for light in studio_lights()]
        lights = placed_lights(lights) if "color" in outputs else []
        mips = shot.painter.has_mips
        nearest = shot.fragments(scale, None, mips and (not shot.is_clear or "normal" in outputs))
        if shot.is_clear:
            found = shot.painter.colors(shot.fragments(scale, layers, mips), lights, shadows, ())
            (found["color"],) = OPERATIONS["merge_layers"]((found["color"],))
        else:
            found = shot.painter.colors(nearest, lights, shadows, geometry if scale == 1 else ())
    elif "mask" in outputs:
        nearest = shot.fragments(scale, None, "normal" in outputs and shot.painter.has_mips)
        found["color"] = shot.coverage(nearest)

    if nearest:
        image = shot.with_edges(found.pop("color"), nearest, edges)
        if scale > 1:
            (image,) = OPERATIONS["downsample"]((image,), 0, (scale,))
        *pixels, channels = shape_of(image)
        if "mask" in outputs:
            found["mask"] = reshaped(chosen_channels(image, channels - 1, 1, precision), *pixels)
        if "color" in outputs:
            found["color"] = image if background is None else composite(background, image)
    if missing := [name for name in outputs if name not in found]:
        if not nearest or scale > 1:
            nearest = shot.fragments(mips="normal" in outputs and shot.painter.has_mips)
        if geometry and geometry[0] in missing:
            found |= shot.painter.geometry(nearest, geometry)
        found |= {name: shot.at_centers(name, nearest) for name in missing if name not in found}
    return Rendering(**found)
