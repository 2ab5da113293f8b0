"""Loads a file as a scene graph."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from .._arrays import FLOAT32, FLOAT64, Array, Dtype, checked_precision, host_copy
from .._boundary import untraced
from ..camera.view import checked_size
from ..image.colors import srgb_decode
from ..mesh import Mesh
from ..render.graph import SceneGraph
from . import gltf_scene, obj_scene, ply
from .gltf_animation import Playback
from .meshes import READERS, blaming, contents
from .placement import fits_float32, with_precision
from .resources import Folder
from .scene_parts import default_material


@untraced
def load_scene(
    path: str | os.PathLike[str],
    *,
    frames: int | None = None,
    times: Array | None = None,
    animation: int | str = 0,
    size: tuple[int, int] | None = None,
    materials: bool = True,
    dtype: DTypeLike | None = None,
) -> SceneGraph:
    """Reads glTF, GLB or OBJ with its hierarchy, materials and textures; or a PLY, STL or OFF mesh.

    Coordinates stay as in the file, so in glTF y is up. Faces without a material get a light gray
    one named "default". Only files in or below the folder of `path` are opened.

    Args:
        frames: plays a glTF animation in so many even steps, from its first key to its last.
        times: or at these [B] times, in seconds. With neither, nodes stand as they are stored.
        animation: its number or name.
        size: the height and width of the cameras' images. By default they are 512 pixels high.
        materials: False gives all faces the default one, and opens no library or texture.
        dtype: as for `rg.load_mesh`.

    Raises:
        OSError: the file, or one that it names, cannot be read.
        ValueError: it is malformed or unsupported; the message says which, and why.
    """
    precision = None if dtype is None else checked_precision(dtype)
    size = None if size is None else checked_size(size)
    playback = _playback(frames, times, animation)
    with blaming(path):
        suffix, data = contents(Path(path))
        if suffix not in READERS:
            return gltf_scene.read(data, Folder(Path(path)), playback, size, materials, precision)
        if playback:
            raise playback.refusal([])
        if suffix == ".obj":
            return obj_scene.read(data, Folder(Path(path)) if materials else None, precision)
        mesh, attributes = (
            ply.read_shaded(data) if suffix == ".ply" else (READERS[suffix](data), {})
        )
        return _one_object(mesh, attributes, precision)


def _playback(frames: int | None, times: Array | None, animation: int | str) -> Playback | None:
    if frames is not None and times is not None:
        raise ValueError("give either frames or times")
    if frames is not None and not (hasattr(frames, "__index__") and frames >= 1):
        raise ValueError(f"frames must be a whole number from 1 up, not {frames!r}")
    if times is not None:
        times = np.atleast_1d(host_copy(times, FLOAT64, "times"))
        if times.ndim > 1 or not times.size or not np.isfinite(times).all():
            raise ValueError("times must be one or more finite numbers")
    return None if frames is None and times is None else Playback(animation, frames, times)


def _one_object(mesh: Mesh, attributes: dict[str, Array], precision: Dtype | None) -> SceneGraph:
    if "color" in attributes:
        attributes["color"] = srgb_decode(attributes["color"])
    mesh = with_precision(mesh, precision or (FLOAT32 if fits_float32(mesh) else FLOAT64))
    graph = SceneGraph()
    graph.add_material("default", default_material("color" in attributes))
    bound = {name: (values, "vertex") for name, values in attributes.items()}
    graph.add_mesh("mesh", mesh, "default", attributes=bound)
    return graph
