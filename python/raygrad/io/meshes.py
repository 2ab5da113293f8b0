"""Loads and saves meshes, in the format that the file's suffix names."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from .._arrays import FLOAT32, FLOAT64, checked_precision
from .._boundary import untraced
from ..mesh import Mesh
from . import gltf, obj, off, ply, stl
from .atomic import replacing
from .parsing import RequestError, UnsupportedError
from .placement import fits_float32, joined, placed, with_precision
from .resources import Folder

READERS = {".obj": obj.read, ".ply": ply.read, ".stl": stl.read, ".off": off.read}
_WRITERS: dict[str, Callable[[Mesh], bytes]] = {
    ".obj": obj.write,
    ".ply": ply.write,
    ".stl": stl.write,
    ".off": off.write,
    ".gltf": gltf.write_gltf,
    ".glb": gltf.write_glb,
}


@untraced
def load_mesh(path: str | os.PathLike[str], *, dtype: DTypeLike | None = None) -> Mesh:
    """Reads an OBJ, PLY, STL, OFF, glTF or GLB file as one mesh in world space.

    Vertices and faces keep the file's order, and polygons are cut into triangles. In `uv`, (0, 0)
    is the image's top-left corner.

    Args:
        path: its suffix, in any letter case, names the format.
        dtype: float32 or float64. By default float32, unless the model is so far from the origin
            that this would move a vertex by more than 2^-16 of the model's extent.

    Raises:
        OSError: the file cannot be read.
        ValueError: it is malformed or unsupported; the message says which, and why.
    """
    precision = None if dtype is None else checked_precision(dtype)
    with blaming(path):
        mesh = joined(_read(Path(path)))
        if precision is None:
            precision = FLOAT32 if fits_float32(mesh) else FLOAT64
        return with_precision(mesh, precision)


@untraced
def load_meshes(path: str | os.PathLike[str], *, dtype: DTypeLike | None = None) -> list[Mesh]:
    """Like `load_mesh`, but gives each glTF node its own mesh, in object space, with `to_world`.

    Other formats give one mesh. All the meshes have the same precision.
    """
    precision = None if dtype is None else checked_precision(dtype)
    with blaming(path):
        meshes = _read(Path(path))
        if precision is None:
            rounded = [with_precision(mesh, FLOAT32) for mesh in meshes]
            return rounded if fits_float32(joined(meshes), joined(rounded).vertices) else meshes
        return [with_precision(mesh, precision) for mesh in meshes]


def save_mesh(mesh: Mesh, path: str | os.PathLike[str]) -> None:
    """Writes an OBJ, PLY, STL, OFF, glTF or GLB file, as the suffix says.

    `to_world` becomes the node's transform in glTF and GLB, and is applied in the other formats.
    A failure leaves any earlier file as it was.
    """
    if not isinstance(mesh, Mesh):
        raise TypeError(f"mesh must be an rg.Mesh, not {type(mesh).__name__}")
    try:
        suffix = _suffix(Path(path))
        if not len(mesh.faces):
            raise ValueError("the mesh has no faces")
        mesh = with_precision(mesh, FLOAT64)
        data = _WRITERS[suffix](placed(mesh) if suffix in READERS else mesh)
    except ValueError as error:
        kind = "unsupported file: " if isinstance(error, UnsupportedError) else ""
        raise ValueError(f"cannot save {os.fspath(path)}: {kind}{error}") from None
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def _suffix(path: Path) -> str:
    if path.suffix.lower() not in _WRITERS:
        raise UnsupportedError(f"the suffix {path.suffix!r} is none of {', '.join(_WRITERS)}")
    return path.suffix.lower()


def contents(path: Path) -> tuple[str, bytes]:
    """The suffix in lower case, and the bytes."""
    with path.open("rb") as file:
        suffix = _suffix(path)
        data = file.read()
    if not data:
        raise ValueError("it is empty")
    return suffix, data


def _read(path: Path) -> list[Mesh]:
    suffix, data = contents(path)
    if suffix in READERS:
        return [READERS[suffix](data)]
    return gltf.read(data, Folder(path) if suffix == ".gltf" else None)


@contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Names the file in errors. Its non-finite numbers are errors too, so NumPy need not warn."""
    try:
        with np.errstate(all="ignore"):
            yield
    except RequestError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
    except ValueError as error:
        kind = "unsupported" if isinstance(error, UnsupportedError) else "malformed"
        raise ValueError(f"{os.fspath(path)}: {kind} file: {error}") from None
