"""An OBJ file and its material libraries as a scene graph."""

import re
from typing import Any

import numpy as np

from .._arrays import FLOAT32, FLOAT64, Dtype, NumpyArray
from ..image.colors import srgb_decode
from ..mesh import Mesh, face_geometry
from ..render.graph import SceneGraph
from .mtl import Library, local_name
from .obj import Contents, parse, resolve
from .parsing import columns
from .placement import bounds, fits_float32
from .resources import Folder
from .scene_parts import Names, default_material

#: What exporters write for faces without a material.
_NO_MATERIAL = ("", "(null)", "none", "default")


def read(data: bytes, folder: Folder | None, precision: Dtype | None) -> SceneGraph:
    """An object for each `o`, or if there is none, for each `g`. Materials need the folder."""
    contents = parse(data)
    mesh, graph, names = contents.mesh, SceneGraph(), Names()
    precision = precision or (FLOAT32 if fits_float32(mesh) else FLOAT64)
    objects, face_object = _labels(contents, "o" if contents.marks["o"] else "g")
    objects = [names.new(name, "mesh") for name in objects]
    groups, face_group = _labels(contents, "s")
    is_smooth = np.array([group.lower() not in ("", "0", "off") for group in groups])[face_group]
    colors, (normals, face_normals) = _colors(contents), _normals(contents)

    used, face_material = _labels(contents, "usemtl")
    library = _library(contents, folder, colors is not None) if folder and any(used) else None
    keys = [_key_of(name, library) for name in used]
    material_names = {key: names.new(key, "default") for key in dict.fromkeys(keys)}
    for key, name in material_names.items():
        made = default_material(colors is not None)
        made = library.material(key) if library and key is not None else made
        graph.add_material(name, made)

    order = np.argsort(face_object, kind="stable")
    ends, every_vertex = np.cumsum(np.bincount(face_object)), np.arange(len(mesh.vertices))
    for name, own in zip(objects, np.split(order, ends[:-1]), strict=True):
        vertices, faces = _compacted(every_vertex, mesh.faces[own])
        uv, face_uv = None, None
        if mesh.uv is not None and mesh.face_uv is not None:
            uv, face_uv = _compacted(mesh.uv, mesh.face_uv[own])
        numbers, which = np.unique(face_material[own], return_inverse=True)
        materials = [material_names[keys[number]] for number in numbers]
        attributes: dict[str, Any] = {}
        if library:
            sets = {} if uv is None else {0: uv}
            moved = library.uv_sets.needed((graph[m].material for m in materials), sets)
            attributes = {n: (a, "constant" if uv is None else face_uv) for n, a in moved.items()}
            attributes |= {} if uv is None else {"uv": None}
        if colors is not None:
            attributes["color"] = (colors[vertices], "vertex")
        if (face_normals[own] >= len(mesh.faces)).any():
            attributes["normals"] = _compacted(normals, face_normals[own])
        is_flat = "normals" not in attributes and not is_smooth[own].any()
        points = mesh.vertices[vertices].astype(precision)
        part = Mesh(points, faces, uv, face_uv, use_face_normals=is_flat)
        graph.add_mesh(name, part, materials, attributes=attributes, face_material=which)
    return graph


def _compacted(values: NumpyArray, index: NumpyArray) -> tuple[NumpyArray, NumpyArray]:
    used, renumbered = np.unique(index, return_inverse=True)
    return values[used], renumbered.reshape(index.shape)


def _labels(contents: Contents, key: str) -> tuple[list[str], NumpyArray]:
    """The texts of the statements of this kind that faces follow, and each triangle's."""
    firsts, texts = zip((0, ""), *contents.marks[key], strict=True)
    marks = np.searchsorted(firsts, contents.face_polygon, "right") - 1
    numbers = {text: n for n, text in enumerate(dict.fromkeys(texts[m] for m in np.unique(marks)))}
    return list(numbers), np.array([numbers.get(text, -1) for text in texts])[marks]


def _colors(contents: Contents) -> NumpyArray | None:
    if not contents.has_colors:
        return None
    stored = columns(contents.statements["v"], 6, "a vertex", keyed=True)[0][:, 3:]
    colors: NumpyArray = srgb_decode(stored / (255 if stored.max() > 1.001 else 1))
    return colors


def _normals(contents: Contents) -> tuple[NumpyArray, NumpyArray]:
    """Each face's own normal and then the file's, and each corner's row among those."""
    count, ids = len(contents.mesh.faces), contents.normal_ids
    given, rows = ~np.isnan(ids), np.repeat(np.arange(count), 3).reshape(-1, 3)
    if not given.any():
        return np.empty((0, 3)), rows
    written, _ = columns(contents.statements["vn"], 3, "a normal", keyed=True)
    stored = np.nan_to_num(written, posinf=0, neginf=0)
    before = np.broadcast_to(contents.normals_before[:, None], ids.shape)
    rows[given] = count + resolve(ids[given], before[given], len(stored), "normal")
    return np.vstack([face_geometry(contents.mesh).normal, stored]), rows


def _library(contents: Contents, folder: Folder, has_colors: bool) -> Library | None:
    """A name may hold spaces, and a line several names."""
    lines = (text for _, text in contents.marks["mtllib"])
    files = [n for line in lines for n in re.split(r"(?i)(?<=\.mtl)\s+", line) if n[:1] not in "#"]
    library = Library(folder, has_colors, float(np.ptp(bounds(contents.mesh), axis=0).max()))
    for name in dict.fromkeys(map(local_name, files)):
        library.add_file(name)
    return library if files else None


def _key_of(name: str, library: Library | None) -> str | None:
    """The library's name for a material, or None for the default."""
    if library is None:
        return None
    if name in library.entries:
        return name
    alike = [key for key in library.entries if _plain(key) == _plain(name)]
    if len(alike) != 1 and name.lower() not in _NO_MATERIAL:
        raise ValueError(f"the material {name!r} is in none of its libraries")
    return alike[0] if len(alike) == 1 else None


def _plain(name: str) -> str:
    return re.sub(r"\s+#\s.*", "", name).casefold()
