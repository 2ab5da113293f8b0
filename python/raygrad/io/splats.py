"""Point clouds and Gaussian splats in PLY files, read and written a chunk of rows at a time."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from .._arrays import FLOAT32, NumpyArray
from .._boundary import untraced
from .._reduction import chosen
from ..points.splats import Conversion, Layout, Splats
from .atomic import replacing
from .meshes import blaming
from .parsing import UnsupportedError
from .ply_elements import Header, read_elements, read_header

if TYPE_CHECKING:
    from ..surfels import SurfelCloud, SurfelOptions

_CHUNK_BYTES = 1 << 20
_MOST_HEADER_BYTES = 1 << 20
_MOST_HARMONICS = 15


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}_{k}" for k in range(count)]


#: The properties of a full file, in its order, by the field of `Splats` that they hold.
_PROPERTIES = {
    "positions": ["x", "y", "z"],
    "normals": ["nx", "ny", "nz"],
    "colors": _numbered("f_dc", 3),
    "harmonics": _numbered("f_rest", 3 * _MOST_HARMONICS),
    "opacity": ["opacity"],
    "scales": _numbered("scale", 3),
    "rotations": _numbered("rot", 4),
}
_PLAIN_COLORS = ["red", "green", "blue"]
_LAYOUTS = {
    "full": _PROPERTIES,
    "compact": {k: names for k, names in _PROPERTIES.items() if k not in ("normals", "harmonics")},
    "plain": {"positions": _PROPERTIES["positions"], "colors": _PLAIN_COLORS},
}
#: To the stored values, and back.
_CONVERSIONS = {
    "f_dc_0": (Conversion.COLOR_TO_HARMONIC, Conversion.HARMONIC_TO_COLOR),
    "opacity": (Conversion.OPACITY_TO_LOGIT, Conversion.LOGIT_TO_OPACITY),
    "scale_0": (Conversion.SCALE_TO_LOGARITHM, Conversion.LOGARITHM_TO_SCALE),
}
_DEFAULTS = {"colors": [1, 1, 1], "opacity": [1], "rotations": [1, 0, 0, 0]}


@untraced
def save_splats(
    splats: Splats, path: str | os.PathLike[str], layout: Layout = "full", *, progress: bool = False
) -> None:
    """Writes a binary PLY file. A failure leaves any earlier file as it was.

    Args:
        layout: "full" has the 62 floats of 3D Gaussian Splatting, which every splat viewer reads.
            "compact" has 14, without normals and `harmonics`. "plain" has positions, and colors
            as bytes, for programs that show points.
        progress: shows a bar.
    """
    groups = chosen("layout", layout, _LAYOUTS)
    if not isinstance(splats, Splats):
        raise TypeError(f"splats must be an rg.points.Splats, not {type(splats).__name__}")
    require_ply(path)
    types = {
        field: "uchar" if names is _PLAIN_COLORS else "float" for field, names in groups.items()
    }
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(splats)}"]
    lines += [f"property {types[field]} {name}" for field in groups for name in groups[field]]
    # A field is one opaque item, as NumPy copies those much faster than short rows.
    row = np.dtype(
        [(k, f"V{len(v) * (1 if types[k] == 'uchar' else 4)}") for k, v in groups.items()]
    )
    chunks: Iterable[NumpyArray] = _stored_rows(splats, groups, row)
    if progress:
        from tqdm import tqdm

        chunks = tqdm(
            chunks, "saving", -(-len(splats) // (_CHUNK_BYTES // row.itemsize)), unit="MiB"
        )
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write("\n".join([*lines, "end_header\n"]).encode())
        for chunk in chunks:
            file.write(chunk.data)


def require_ply(path: str | os.PathLike[str]) -> None:
    if (suffix := Path(path).suffix).lower() != ".ply":
        raise ValueError(f"cannot save {os.fspath(path)}: the suffix {suffix!r} is not .ply")


def _stored(names: list[str], values: NumpyArray) -> NumpyArray:
    """The bytes of each row of one field."""
    if names is _PLAIN_COLORS:
        stored = Conversion.COLOR_TO_BYTE(values).astype(np.uint8)
    elif values.ndim == 3:  # harmonics, which a file has channel by channel
        stored = np.zeros((len(values), 3, _MOST_HARMONICS), "<f4")
        stored[:, :, : values.shape[1]] = values.transpose(0, 2, 1)
    else:
        stored = _CONVERSIONS[names[0]][0](values) if names[0] in _CONVERSIONS else values
        stored = np.stack([stored] * len(names), 1) if stored.ndim == 1 else stored
        stored = np.ascontiguousarray(stored, "<f4")
    return np.frombuffer(stored, f"V{len(names) * stored.itemsize}")


def _stored_rows(
    splats: Splats, groups: Mapping[str, list[str]], row: np.dtype[np.void]
) -> Iterator[NumpyArray]:
    """One buffer, filled again and again."""
    arrays = {k: splats.scales_or_radii() if k == "scales" else getattr(splats, k) for k in groups}
    buffer = np.zeros(max(min(len(splats), _CHUNK_BYTES // row.itemsize), 1), row)
    for field in _DEFAULTS.keys() & groups.keys():
        buffer[field] = _stored(groups[field], np.array([_DEFAULTS[field]], FLOAT32))
    for first in range(0, len(splats), len(buffer)):
        chunk = buffer[: len(splats) - first]
        for field, array in arrays.items():
            if array is not None:
                chunk[field] = _stored(groups[field], array[first : first + len(chunk)])
        yield chunk


@untraced
def load_splats(path: str | os.PathLike[str]) -> Splats:
    """Reads Gaussian splats or plain points from a PLY file, by the names of its properties.

    What the file lacks is None, as are normals and harmonics that are all zero.

    Raises:
        OSError: the file cannot be read.
        ValueError: it is malformed or unsupported; the message says which, and why.
    """
    with blaming(path), open(path, "rb") as file:
        header = read_header(file.read(_MOST_HEADER_BYTES))
        vertex = next((element for element in header.elements if element[0] == "vertex"), None)
        types = {p.name: np.dtype(p.declared) for p in vertex[2] if not p.length} if vertex else {}
        groups = _groups_among(types)
        count, chunks = _read_rows(file, header)
        arrays = {k: np.zeros((count, len(names)), FLOAT32) for k, names in groups.items()}
        first, is_used = 0, {"normals": False, "harmonics": False}
        for chunk in chunks:
            for field, names in groups.items():
                values = _columns(chunk, names)
                if field in is_used and not values.any():
                    continue  # which leaves the memory untouched
                if field in is_used:
                    is_used[field] = True
                arrays[field][first : first + len(chunk)] = _meant(names, values, types[names[0]])
            first += len(chunk)
    return _splats({k: array for k, array in arrays.items() if is_used.get(k, True)})


@untraced
def load_surfels(path: str | os.PathLike[str], options: SurfelOptions | None = None) -> SurfelCloud:
    """The splats or plain points of a PLY file, ready for ray queries; see `Splats.to_surfels`."""
    return load_splats(path).to_surfels(options)


def _groups_among(types: Mapping[str, object]) -> dict[str, list[str]]:
    """The properties that a file has for each field."""
    if "packed_position" in types:
        raise UnsupportedError("its splats are compressed; export them as an ordinary PLY file")
    rest = sum(name.startswith("f_rest_") for name in types)
    if rest not in (0, 9, 24, 45):
        raise UnsupportedError(f"it has {rest} f_rest properties, not 0, 9, 24 or 45")
    groups = {**_PROPERTIES, "harmonics": _numbered("f_rest", rest)}
    if not any(name in types for name in groups["colors"]):
        stem = "diffuse_" if "diffuse_red" in types else ""
        groups["colors"] = [stem + name for name in _PLAIN_COLORS]
    if "opacity" not in types:
        groups["opacity"] = ["alpha"]
    if "scale_2" not in types:  # flat splats
        groups["scales"] = groups["scales"][:2]
    for field, names in groups.items():
        missing = [name for name in names if name not in types]
        if missing and (field in ("positions", "harmonics") or len(missing) < len(names)):
            raise ValueError(f"its vertices have no property {missing[0]}")
    return {field: names for field, names in groups.items() if names and names[0] in types}


def _read_rows(file: BinaryIO, header: Header) -> tuple[int, Iterator[NumpyArray]]:
    """The vertices' count, and their rows. Only the usual layout is read in chunks."""
    count, properties = next(element[1:] for element in header.elements if element[0] == "vertex")
    names = [p.name for p in properties]
    if len(set(names)) < len(names):
        raise ValueError("two properties of its vertices have the same name")
    row = np.dtype([(p.name, p.item) for p in properties if not p.length])
    others = sum(rows for name, rows, _ in header.elements if name != "vertex")
    if not header.order or others or any(p.length for p in properties):
        file.seek(0)
        columns = read_elements(file.read()).get("vertex", {})
        rows = np.empty(count, row)
        for name in columns.keys() & set(row.names or ()):
            rows[name] = columns[name].values
        return count, iter([rows])
    spare = file.seek(0, os.SEEK_END) - header.size - count * row.itemsize
    if spare < 0:
        raise ValueError(
            f"it is truncated or miscounted: the data does not hold {count} vertex rows"
        )
    file.seek(-spare, os.SEEK_END)
    if file.read(_CHUNK_BYTES).strip(b"\r\n"):
        raise ValueError("there is more data than the header lists")
    file.seek(header.size)
    step = max(_CHUNK_BYTES // row.itemsize, 1)
    sizes = (min(step, count - first) * row.itemsize for first in range(0, count, step))
    return count, (np.frombuffer(file.read(size), row) for size in sizes)


def _columns(rows: NumpyArray, names: list[str]) -> NumpyArray:
    """[rows, names] in float32."""
    fields: Mapping[str, Any] = rows.dtype.fields or {}
    first, size = fields[names[0]][1], 4 * len(names)
    if all(fields[name] == (FLOAT32, first + 4 * k) for k, name in enumerate(names)):
        joined = np.dtype(
            {
                "names": ["all"],
                "formats": [f"V{size}"],
                "offsets": [first],
                "itemsize": rows.itemsize,
            }
        )
        return rows.view(joined)["all"].copy().view(FLOAT32).reshape(len(rows), len(names))
    return np.column_stack([rows[name].astype(FLOAT32) for name in names])


def _meant(names: list[str], values: NumpyArray, declared: np.dtype[np.generic]) -> NumpyArray:
    if names[0] in _CONVERSIONS:
        return np.asarray(_CONVERSIONS[names[0]][1](values))
    if names[0].endswith(("red", "alpha")) and declared.kind != "f":
        values /= 65535 if declared.char == "H" else 255
    return values


def _splats(arrays: dict[str, NumpyArray]) -> Splats:
    if "opacity" in arrays:
        arrays["opacity"] = arrays["opacity"][:, 0]
    if "harmonics" in arrays:
        arrays["harmonics"] = (
            arrays["harmonics"].reshape(len(arrays["positions"]), 3, -1).transpose(0, 2, 1)
        )
    if "scales" in arrays and arrays["scales"].shape[1] == 2:
        arrays["scales"] = np.pad(arrays["scales"], ((0, 0), (0, 1)))
    return Splats(**arrays)
