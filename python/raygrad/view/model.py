"""Meshes and scene files, which the browser draws."""

from __future__ import annotations

from typing import Any

import numpy as np
import trimesh
from PIL import Image

from .._arrays import NumpyArray
from ..image import srgb_encode
from ..io.placement import bounds
from ..mesh import Mesh
from ..render import Material, SceneGraph, Texture
from ..render.graph_flat import FlatScene
from ..render.parameters import Factor, factors_of
from .viewer import Viewer, as_bytes


def _constant(parameter: Any) -> NumpyArray:
    """[3]: the product of the factors that do not vary."""
    constants = (factor for factor in factors_of(parameter) if not isinstance(factor, Factor))
    product: NumpyArray = np.prod([np.ones(3), *(np.ones(3) * c for c in constants)], 0)
    return product


def _picture(texture: Texture, opacity: Any) -> Image.Image:
    """In sRGB, with an alpha channel if the opacity is a texture with the same texels."""
    texels = np.atleast_3d(texture.image)
    color = np.ascontiguousarray(texels[..., [0, 1, 2] if texels.shape[2] > 2 else [0, 0, 0]])
    channels = [color if texture.srgb else srgb_encode(color)]
    for mask in factors_of(opacity):
        if isinstance(mask, Texture) and mask.image.shape[:2] == texels.shape[:2]:
            channels[1:] = [np.atleast_3d(mask.image)[..., (mask.channels or (0,))[0]]]
    return Image.fromarray(as_bytes(np.dstack(channels)))


def _surface(flat: FlatScene, vertices: NumpyArray, number: int) -> Any:
    """The faces of one material, as glTF can hold them."""
    material: Material = flat.materials[number]
    own = np.flatnonzero(flat.face_material == number)
    color = material.albedo if material.base_color is None else material.base_color
    texture = next((f for f in factors_of(color) if isinstance(f, Texture)), None)
    is_tinted = any(getattr(f, "name", "") == "color" for f in factors_of(color))
    names = {"normals": "normals", "uv": texture and texture.uv, "color": is_tinted and "color"}
    attributes = {k: flat.attributes[name] for k, name in names.items() if name in flat.attributes}

    # glTF has one index for all attributes, so corners that differ in any cannot be shared.
    corners = flat.faces[own].ravel()
    rows = {key: attribute.index[own].ravel() for key, attribute in attributes.items()}
    _, kept, faces = np.unique(corners, return_index=True, return_inverse=True)
    if any((index[kept][faces] != index).any() for index in rows.values()):
        kept = faces = np.arange(len(corners))
    values = {key: attributes[key].values[index[kept]] for key, index in rows.items()}
    has = {key: index[kept] >= 0 for key, index in rows.items()}

    mesh: Any = trimesh.Trimesh(vertices[corners[kept]], faces.reshape(-1, 3), process=False)
    if "normals" in has and has["normals"].any():
        if not has["normals"].all():  # flat faces among smooth ones
            normals = np.zeros((len(kept), 3))
            normals[mesh.faces] = mesh.face_normals[:, None]
            values["normals"] = np.where(has["normals"][:, None], values["normals"], normals)
        mesh.vertex_normals = values["normals"]
    is_clear, is_cut = not material._is_opaque(), material.alpha_cutoff is not None
    glossy = material.kind != "classic"
    appearance = trimesh.visual.material.PBRMaterial(
        baseColorFactor=as_bytes(np.append(_constant(color), _constant(material.opacity)[0])),
        baseColorTexture=texture and _picture(texture, material.opacity),
        # Their maps are left out, and a bare factor of 1 would turn everything into metal.
        metallicFactor=material.metallic if isinstance(material.metallic, int | float) else 0.0,
        roughnessFactor=_constant(material.roughness)[0] if glossy else 0.7,
        alphaMode="MASK" if is_cut else "BLEND" if is_clear else "OPAQUE",
        alphaCutoff=material.alpha_cutoff,
        doubleSided=True,
    )
    uv = values["uv"] * [1, -1] + [0, 1] if "uv" in values else None  # trimesh has v upward
    mesh.visual = visual = trimesh.visual.TextureVisuals(uv, appearance)
    if "color" in values:
        tint = np.where(has["color"][:, None], values["color"][:, :3], 1)
        visual.vertex_attributes["color"] = as_bytes(np.column_stack([tint, np.ones(len(tint))]))
    return mesh


def show(viewer: Viewer, graph: SceneGraph, up: str) -> None:
    """Scaled into the unit ball, so that float32 holds it wherever it lies."""
    flat = graph.flatten()
    if not len(flat.faces):
        raise ValueError("the scene has no face to look at")
    low, high = bounds(Mesh(flat.vertices, flat.faces))
    vertices = (flat.vertices - (low + high) / 2) / (np.linalg.norm(high - low) / 2 or 1)
    for number in np.unique(flat.face_material):
        viewer.scene.add_mesh_trimesh(f"/model/{number}", _surface(flat, vertices, number))
    viewer.scene.configure_default_lights(cast_shadow=False)
    viewer.frame(1, up)
    size = " by ".join(f"{side:.4g}" for side in high - low)
    viewer.say(f"{len(flat.faces):,} faces\n{size}")
