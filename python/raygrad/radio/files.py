"""Reads and writes radio scenes, in Mitsuba's XML as Sionna RT uses it."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from numpy.typing import DTypeLike

from .. import shapes
from .._arrays import FLOAT32, FLOAT64, Array, host_copy
from ..io import load_mesh, ply, replacing
from ..io.meshes import blaming
from ..io.placement import fits_float32, joined, placed, with_precision
from ..mesh import Mesh
from ..wave import ITU_MATERIALS
from .materials import RANGES, Material
from .mitsuba_xml import elements_of, file_in, numbers_in, parameters, transform_of, word
from .scene import Scene, SceneObject, unused_name

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def load_scene(
    path: str | os.PathLike[str],
    frequency: Array = 3.5e9,
    *,
    material: str | Material | None = None,
    materials: Mapping[str, str | Material] | None = None,
    dtype: DTypeLike | None = None,
    clamp_frequency: bool = False,
) -> Scene:
    """Opens a Mitsuba XML scene as Sionna RT does, or any file that `rg.load_mesh` reads.

    Args:
        frequency, clamp_frequency: see `Scene`.
        material: a `Material` or the name of an ITU material. A mesh file needs one. In an XML
            file it stands in for any material that is missing or is no radio material.
        materials: replaces an XML file's materials by name.
        dtype: by default float32, unless that would move a vertex by more than 2^-16 of the
            scene's extent, as in UTM coordinates.

    Raises:
        OSError: the file, or one that it names, cannot be read.
        ValueError: it is malformed or has an unknown material; the message says where.
    """
    path = Path(path)
    if path.suffix.lower() == ".xml":
        with _within(str(path)):
            objects, used = _read_xml(path, material, materials or {})
    else:
        mesh = _read_mesh(path)
        if material is None:
            raise ValueError(f"{path} is a plain mesh, so it needs a material, such as 'concrete'")
        key = material if isinstance(material, str) else path.stem
        objects, used = {path.stem: SceneObject(mesh, key)}, {key: _as_material(material)}
    if dtype is None:
        meshes = [item.mesh for item in objects.values()]
        is_exact = all(mesh.dtype == FLOAT32 for mesh in meshes)
        dtype = FLOAT32 if is_exact or fits_float32(joined(meshes)) else FLOAT64
    scene = Scene(frequency, dtype=dtype, clamp_frequency=clamp_frequency, centered=True)
    for item in objects.values():
        if item.mesh.dtype != scene.dtype:
            item.mesh = with_precision(item.mesh, scene.dtype)
    scene.objects, scene.materials = objects, used
    return scene


@contextlib.contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def _as_material(material: str | Material) -> Material:
    return material if isinstance(material, Material) else Material(material)


def _read_xml(
    path: Path, stand_in: str | Material | None, replaced: Mapping[str, str | Material]
) -> tuple[dict[str, SceneObject], dict[str, Material]]:
    elements = list(elements_of(path))
    declared = {e.get("id", ""): e for element in elements for e in element.iter("bsdf")}
    objects: dict[str, SceneObject] = {}
    materials: dict[str, Material] = {}
    keys: dict[Element | str, str] = {}

    def key_of(source: Element | str, name: str) -> str:
        """`source` is a <bsdf>, or an id that none has."""
        if source not in keys:
            with _within(f"material {name!r}"):
                found = replaced.get(name) or _material_of(source, name) or stand_in
            if found is None:
                raise ValueError(
                    f"its material {name!r} is unknown. Name it itu_concrete or the like, or pass "
                    f"materials={{{name!r}: ...}}"
                    if source != ""
                    else "it has no material; give it a <bsdf>, or pass material="
                )
            keys[source] = unused_name(name, materials)
            materials[keys[source]] = _as_material(found)
        return keys[source]

    for shape in (element for element in elements if element.tag == "shape"):
        name = shape.get("id", shape.get("name", "shape")).removeprefix("mesh-")
        with _within(f"shape {name!r}"):
            own = next((child for child in shape if child.tag in ("bsdf", "ref")), None)
            label = "" if own is None else own.get("id", name)
            source = own if own is not None and own.tag == "bsdf" else declared.get(label or "\0")
            key = key_of(label if source is None else source, _material_name(label))
            mesh = _mesh_of(shape, path.parent, f"{path}: shape {name!r}")
        objects[unused_name(name, objects)] = SceneObject(mesh, key)
    for element in elements:  # radio materials that no shape has yet
        if element.tag == "bsdf" and word(element, "type").endswith("radio-material"):
            key_of(element, _material_name(element.get("id", "")))
    if strays := [name for name in replaced if name not in materials]:
        raise ValueError(f"it has no material {strays[0]!r} to replace, only {list(materials)}")
    return objects, materials


def _material_name(label: str) -> str:
    return label.removeprefix("mat-").removeprefix("own-")


def _material_of(bsdf: Element | str, name: str) -> Material | None:
    kind, given = ("", {}) if isinstance(bsdf, str) else (word(bsdf, "type"), parameters(bsdf))
    values: dict[str, Array] = {k: numbers_in(given[k], k, 1)[0] for k in RANGES if k in given}
    if kind == "radio-material":
        return Material(None, **values)
    if kind == "itu-radio-material":
        return Material(given.get("type", "").strip(), **values)
    # Blender numbers the copies of a material.
    itu = re.fullmatch(r"(?i)(?:mat-)?itu[_-](\w+)(?:\.\d+)?", name)
    return Material(given.get("type", itu[1]), **values) if itu else None


def _mesh_of(shape: Element, folder: Path, what: str) -> Mesh:
    kind = word(shape, "type")
    if kind in ("ply", "obj"):
        filename = parameters(shape).get("filename")
        if not filename:
            raise ValueError("it has no filename")
        mesh = _read_mesh(file_in(folder, filename, what))
    elif kind in ("rectangle", "cube"):
        mesh = (shapes.quad if kind == "rectangle" else shapes.box)(dtype=FLOAT64)
    else:
        raise ValueError(f"its type {kind!r} is none of ply, obj, rectangle and cube")
    to_world = transform_of(shape)
    if to_world is None:
        return mesh
    return placed(Mesh(mesh.vertices.astype(FLOAT64), mesh.faces, to_world=to_world))


def _read_mesh(path: Path) -> Mesh:
    """In a precision that loses nothing, and without uv."""
    if path.suffix == ".ply" and (plain := ply.read_plain_triangles(path.read_bytes())):
        with blaming(path):
            return Mesh(*plain)
    mesh = load_mesh(path, dtype=FLOAT64)
    return Mesh(mesh.vertices, mesh.faces)


def _id_of(prefix: str, name: str) -> str:
    if _NOT_IN_XML.search(name):
        raise ValueError(f"the name {name!r} has a character that XML cannot hold")
    return prefix + name


def _material_id(name: str, material: Material) -> str:
    """Sionna RT takes a name like an ITU material's for that material, whatever the file says."""
    if name.startswith(("itu_", "itu-")):
        values = (material.scattering_coefficient, material.xpd_coefficient)
        misleads = not _is_itu(material) or any(host_copy(v, FLOAT64, name).any() for v in values)
    else:
        misleads = name.startswith("own-") or (name in ITU_MATERIALS and not _is_itu(material))
    return _id_of("mat-own-" if misleads else "mat-", name)


def _is_itu(material: Material) -> bool:
    return bool(material.itu) and material.relative_permittivity is material.conductivity is None


def _describe(root: Element, scene: Scene, name: str) -> None:
    material = scene.materials[name]
    material._check(f"material {name!r}: ")
    values = {key: getattr(material, key) for key in RANGES}
    kind = "itu-radio-material" if _is_itu(material) else "radio-material"
    bsdf = SubElement(root, "bsdf", type=kind, id=_material_id(name, material))
    if _is_itu(material):
        SubElement(bsdf, "string", name="type", value=str(material.itu))
    else:
        medium = material.at(scene.frequency, clamp=scene.clamp_frequency)
        values["relative_permittivity"], values["conductivity"] = medium
    for key, value in values.items():
        if value is not None:
            SubElement(bsdf, "float", name=key, value=repr(host_copy(value, FLOAT64, key).item()))


def _mesh_files(scene: Scene) -> Iterator[bytes]:
    geometry = scene.geometry
    vertices = host_copy(geometry.global_geometry().vertices, FLOAT64, "vertices")
    parts = np.split(vertices, geometry.vertex_offsets[1:-1])
    for (name, item), own in zip(scene.objects.items(), parts, strict=False):
        if not len(item.mesh.faces):
            raise ValueError(f"object {name!r} has no faces")
        yield ply.write(Mesh(own, item.mesh.faces))


def save_scene(scene: Scene, path: str | os.PathLike[str]) -> None:
    import hashlib

    path, root, files = Path(path), Element("scene", version="2.1.0"), {}
    with _within(f"cannot save {path}"):
        if path.suffix.lower() != ".xml":
            raise ValueError("the name must end with .xml")
        for name in scene.materials:
            _describe(root, scene, name)
        for (name, item), data in zip(scene.objects.items(), _mesh_files(scene), strict=True):
            if item.material not in scene.materials:
                raise ValueError(f"object {name!r} has the unknown material {item.material!r}")
            filename = f"meshes/{hashlib.sha256(data).hexdigest()[:24]}.ply"
            files[path.parent / filename] = data
            shape = SubElement(root, "shape", type="ply", id=_id_of("mesh-", name))
            SubElement(shape, "string", name="filename", value=filename)
            SubElement(shape, "boolean", name="face_normals", value="true")
            label = _material_id(item.material, scene.materials[item.material])
            SubElement(shape, "ref", id=label, name="bsdf")
    indent(root)
    with contextlib.ExitStack() as undo:
        with replacing(path) as document:
            document.write_bytes(tostring(root, "utf-8", xml_declaration=True) + b"\n")
            if not (folder := path.parent / "meshes").is_dir():
                folder.mkdir()
                undo.callback(folder.rmdir)
            for file, data in files.items():
                if not file.exists():
                    undo.callback(file.unlink, missing_ok=True)
                with replacing(file) as temporary:
                    temporary.write_bytes(data)
        undo.pop_all()
