"""Saves and loads whole objects. docs/saved-objects.md has the format, which must always load."""

from __future__ import annotations

import math
import os
import zipfile
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._arrays import BOOL, FLOAT32, FLOAT64, INT32, Array, Dtype, host_copy
from .._boundary import untraced
from .._constants import Constant, array_of
from ..camera import Camera
from ..mesh import Mesh
from ..mixed import MixedGrid, MixedScene
from ..points import Index
from ..scene import Scene
from ..scene.held import Transform
from ..scene.replica import Shape
from ..sdf import SdfGrid
from ..surfels import SurfelCloud, SurfelOptions
from .archive import Description, Fields, Writer, reading
from .atomic import replacing
from .meshes import blaming

_REALS = (FLOAT32, FLOAT64)
_SIDES = ("left", "to_world", "right")


def _listed(value: Array | None, name: str) -> Any:
    return None if value is None else host_copy(value, FLOAT64, name).tolist()


def _number(value: Any, name: str) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite to be saved, not {value}")
    return float(value)


def _limit(value: Any, name: str) -> float | None:
    """JSON has no infinity."""
    return None if value == math.inf else _number(value, name)


def _read_limit(fields: Fields, name: str) -> float:
    value = fields.take(name, float, nullable=True)
    return math.inf if value is None else float(value)


def _arrays(writer: Writer, owner: object, names: tuple[str, ...], dtype: Dtype) -> Description:
    return {name: writer.array(name, getattr(owner, name), dtype) for name in names}


# Meshes and scenes


def _describe_mesh(writer: Writer, mesh: Mesh) -> Description:
    return {
        **_arrays(writer, mesh, ("vertices", "uv"), mesh.dtype),
        **_arrays(writer, mesh, ("faces", "face_uv"), INT32),
        "welded_vertices": writer.array("welded_vertices", array_of(mesh._edge_vertices), INT32),
        "to_world": _listed(mesh.to_world, "to_world"),
        "use_face_normals": mesh.use_face_normals,
        "edges_enabled": mesh.edges_enabled,
    }


def _read_mesh(fields: Fields, dtypes: tuple[Dtype, ...] = _REALS) -> Mesh:
    vertices = fields.array("vertices", *dtypes)
    mesh = Mesh(
        vertices,
        fields.array("faces", INT32),
        fields.array("uv", vertices.dtype, nullable=True),
        fields.array("face_uv", INT32, nullable=True),
        to_world=fields.numbers("to_world", (4, 4), nullable=True),
        use_face_normals=fields.take("use_face_normals", bool),
        edges_enabled=fields.take("edges_enabled", bool),
    )
    welded, count = fields.array("welded_vertices", INT32, nullable=True), len(vertices)
    if welded is not None:
        if welded.shape != (count,) or ((welded < 0) | (welded >= count)).any():
            raise ValueError(f"welded_vertices must be {count} indices of vertices")
        vars(mesh)["_edge_vertices"] = Constant(welded)
    return mesh


def _describe_shape(writer: Writer, shape: Shape) -> Description:
    transform = {
        side: [_listed(factor.value, "transform") for factor in getattr(shape.transform, side)]
        for side in _SIDES
    }
    if shape.vertices is None:
        return {"instance_of": shape.source, "transform": transform}
    dtype = shape.vertices.value.dtype
    mesh = Mesh(
        host_copy(shape.vertices.value, dtype, "vertices"),
        array_of(shape.faces),
        shape.uv and host_copy(shape.uv.value, dtype, "uv"),
        array_of(shape.face_uv),
        use_face_normals=shape.use_face_normals,
        edges_enabled=not shape.without_edges,
    )
    vars(mesh)["_edge_vertices"] = shape.edge_vertices
    described = _describe_mesh(writer, mesh)
    return {"mesh": described, "dynamic": bool(shape.dynamic), "transform": transform}


def _describe_scene(writer: Writer, scene: Scene) -> Description:
    state = scene._state
    with state.lock:
        state.reread()
        mask = None if state.edge_mask is None else scene.edge_mask()
        return {
            "dtype": scene.dtype.name,
            "origin": _listed(state.origin, "origin"),
            "shapes": [_describe_shape(writer, shape) for shape in state.shapes],
            "edge_mask": writer.array("edge_mask", mask, BOOL),
        }


def _add_shape(scene: Scene, fields: Fields) -> Mesh | int:
    """Returns the shape's mesh, or the id of its source."""

    def read_transform(sides: Fields) -> Transform:
        matrices = (sides.numbers(side, (-1, 4, 4)) for side in _SIDES)
        return Transform(*(tuple(map(scene._matrix, side)) for side in matrices))

    transform = fields.child("transform", read_transform)
    if fields.peek("instance_of") is not None:
        source: int = fields.take("instance_of", int)
        scene._mesh(source)
        scene._state.append(Shape(transform, source), scene.dtype)
        return source
    mesh = fields.child("mesh", lambda own: _read_mesh(own, (scene.dtype,)))
    if mesh.to_world is not None:
        raise ValueError("the to_world of a scene's mesh must be null; its shape has the transform")
    shape = Shape.of_mesh(mesh, scene.dtype, fields.take("dynamic", bool))
    scene._state.append(replace(shape, transform=transform), scene.dtype)
    return mesh


def _edge_count(shapes: list[Mesh | int]) -> int:
    """Without listing the edges of instances, of which a small file can have billions."""
    meshes = {i: shape for i, shape in enumerate(shapes) if isinstance(shape, Mesh)}
    counts = dict(zip(meshes, np.diff(Scene(meshes.values()).edge_offsets).tolist(), strict=True))
    return sum(counts[i if isinstance(shape, Mesh) else shape] for i, shape in enumerate(shapes))


def _read_scene(fields: Fields) -> Scene:
    dtype, origin = fields.take("dtype", str), fields.numbers("origin", (3,), nullable=True)
    if dtype != "float64" and (dtype != "float32" or origin is not None):
        raise ValueError("a scene's dtype must be float64, or float32 if it has no origin")
    scene = Scene(origin=origin)
    scene._state.remake(np.dtype(dtype), [])
    shapes = fields.children("shapes", lambda own: _add_shape(scene, own))
    mask = fields.array("edge_mask", BOOL, nullable=True)
    if mask is not None:
        if any(isinstance(s, int) for s in shapes) and mask.size != (count := _edge_count(shapes)):
            raise ValueError(f"edge_mask must have shape [{count}], not {list(mask.shape)}")
        scene.set_edge_mask(mask)
    return scene


# Cameras, grids, surfels and points


def _describe_camera(writer: Writer, camera: Camera) -> Description:
    return {
        **_arrays(writer, camera, ("pose", "intrinsics", "distortion"), camera.dtype),
        "height": camera.size[0],
        "width": camera.size[1],
        "orthographic": camera.orthographic,
        "near": _number(camera.near, "near"),
        "far": _limit(camera.far, "far"),
    }


def _read_camera(fields: Fields) -> Camera:
    pose = fields.array("pose", *_REALS)
    return Camera(
        pose,
        fields.array("intrinsics", pose.dtype),
        (fields.take("height", int), fields.take("width", int)),
        distortion=fields.array("distortion", pose.dtype, nullable=True),
        orthographic=fields.take("orthographic", bool),
        near=fields.take("near", float),
        far=_read_limit(fields, "far"),
    )


_PLACEMENT = ("position", "rotation", "scale")


def _describe_grid(writer: Writer, grid: SdfGrid) -> Description:
    return _arrays(writer, grid, ("values", *_PLACEMENT), grid.dtype)


def _read_grid(fields: Fields) -> SdfGrid:
    values = fields.array("values", *_REALS)
    return SdfGrid(values, *(fields.array(name, values.dtype) for name in _PLACEMENT))


_DISCS, _LOOKS = ("tangent_u", "tangent_v", "opacity"), ("values", "colors", "features")
_ALPHAS = ("alpha_min", "alpha_cap", "transmittance_min")


def _describe_cloud(writer: Writer, cloud: SurfelCloud) -> Description:
    options, most_hits = cloud.options, cloud.options.max_candidate_hits
    return {
        **_arrays(writer, cloud, ("centers", *_DISCS, *_LOOKS), cloud.dtype),
        **{name: _number(getattr(options, name), name) for name in _ALPHAS},
        "cutoff": _limit(options.cutoff, "cutoff"),
        "max_candidate_hits": most_hits and int(most_hits),
        "face_forward": bool(options.face_forward),
    }


def _read_cloud(fields: Fields) -> SurfelCloud:
    options = SurfelOptions(
        **{name: fields.take(name, float) for name in _ALPHAS},
        cutoff=_read_limit(fields, "cutoff"),
        max_candidate_hits=fields.take("max_candidate_hits", int, nullable=True),
        face_forward=fields.take("face_forward", bool),
    )
    centers = fields.array("centers", *_REALS)
    names = _DISCS + _LOOKS
    arrays = {name: fields.array(name, centers.dtype, nullable=name in _LOOKS) for name in names}
    return SurfelCloud(centers, **arrays, options=options)


def _describe_mixed_scene(writer: Writer, scene: MixedScene) -> Description:
    grids = [
        {
            "grid": _describe_grid(writer, part.grid),
            "max_steps": int(part.max_steps),
            "relaxation": float(part.relaxation),
            "eps_hit": None if part.eps_hit is None else _number(part.eps_hit, "eps_hit"),
            "exact": bool(part.exact),
            "opaque": bool(part.opaque),
        }
        for part in scene.grids
    ]
    clouds = [_describe_cloud(writer, cloud) for cloud in scene.clouds]
    return {"meshes": _describe_scene(writer, scene.meshes), "grids": grids, "clouds": clouds}


def _read_mixed_grid(fields: Fields) -> MixedGrid:
    return MixedGrid(
        fields.child("grid", _read_grid),
        max_steps=fields.take("max_steps", int),
        relaxation=fields.take("relaxation", float),
        eps_hit=fields.take("eps_hit", float, nullable=True),
        exact=fields.take("exact", bool),
        opaque=fields.take("opaque", bool),
    )


def _read_mixed_scene(fields: Fields) -> MixedScene:
    return MixedScene(
        fields.child("meshes", _read_scene),
        fields.children("grids", _read_mixed_grid),
        fields.children("clouds", _read_cloud),
    )


def _describe_index(writer: Writer, index: Index) -> Description:
    (sources, offsets, lengths), (is_list, dtype) = index._parts()
    members = [writer.array("points", source, np.dtype(dtype)) for source in sources]
    return {
        "points": members if is_list else members[0],
        "offsets": writer.array("offsets", array_of(offsets), INT32),
        "lengths": writer.array("lengths", array_of(lengths), INT32),
    }


def _read_index(fields: Fields) -> Index:
    read = fields.arrays if isinstance(fields.peek("points"), list) else fields.array
    return Index(
        read("points", *_REALS),
        fields.array("offsets", INT32, nullable=True),
        lengths=fields.array("lengths", INT32, nullable=True),
    )


class _Type(NamedTuple):
    kind: type
    describe: Callable[[Writer, Any], Description]
    read: Callable[[Fields], Any]


_TYPES = {
    "mesh": _Type(Mesh, _describe_mesh, _read_mesh),
    "scene": _Type(Scene, _describe_scene, _read_scene),
    "camera": _Type(Camera, _describe_camera, _read_camera),
    "sdf_grid": _Type(SdfGrid, _describe_grid, _read_grid),
    "surfel_cloud": _Type(SurfelCloud, _describe_cloud, _read_cloud),
    "mixed_scene": _Type(MixedScene, _describe_mixed_scene, _read_mixed_scene),
    "point_index": _Type(Index, _describe_index, _read_index),
}


def _read_object(fields: Fields) -> Any:
    name = fields.take("type", str)
    if name not in _TYPES:
        raise ValueError(f"object.type must be one of {', '.join(_TYPES)}, not {name[:40]!r}")
    return _TYPES[name].read(fields)


@untraced
def save(
    item: Scene | Camera | Mesh | SdfGrid | SurfelCloud | MixedScene | Index,
    path: str | os.PathLike[str],
) -> None:
    """Writes an object to one file, whatever its name, from which `load` restores it exactly.

    Tensors are saved as their present values, without derivatives or device. A failure leaves any
    earlier file as it was.
    """
    name = next((name for name, type_ in _TYPES.items() if isinstance(item, type_.kind)), None)
    if name is None:
        kinds = ", ".join(type_.kind.__name__ for type_ in _TYPES.values())
        raise TypeError(f"the object to save must be one of {kinds}, not {type(item).__name__}")
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        writer = Writer(archive)
        writer.header({"type": name, **_TYPES[name].describe(writer, item)})


@untraced
def load(path: str | os.PathLike[str]) -> Any:
    """Reads what `save` wrote, as an object of NumPy arrays. It runs no code from the file.

    Raises:
        OSError: the file cannot be read.
        ValueError: it is damaged, of another kind, or from a newer raygrad; the message says which.
    """
    with blaming(path), reading(path) as header:
        return header.child("object", _read_object)
