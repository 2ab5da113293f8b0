"""The other files that a file names. They must lie in or below its folder."""

import errno
import io
import os
import re
import warnings
from pathlib import Path

import numpy as np

from .._arrays import NumpyArray
from .parsing import UnsupportedError

_MOST_TEXELS = 1 << 26
_IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "DDS", "TGA")


class Folder:
    """That of the file at `path`."""

    def __init__(self, path: Path) -> None:
        self._owner, self._root = path, path.parent.resolve()

    def read(self, name: str, what: str) -> bytes:
        """The file at this relative path, which may be written as on Windows."""
        path = self._confined(self._root / name.replace("\\", "/"), name, what)
        if not path.exists():
            path = self._confined(self._in_any_case(path), name, what)
        if not path.is_file():
            problem = f"{self._owner} names a {what} that is missing"
            raise FileNotFoundError(errno.ENOENT, problem, os.fspath(self._owner.parent / name))
        return path.read_bytes()

    def _confined(self, path: Path, name: str, what: str) -> Path:
        if "\0" in name:
            raise ValueError(f"the name of the {what} {name!r} has a null character")
        real = Path(os.path.realpath(path))
        if re.match(r"[\w+.-]+:", name) or not real.is_relative_to(self._root):
            raise UnsupportedError(f"the {what} {name!r} is outside the file's folder")
        return real

    def _in_any_case(self, path: Path) -> Path:
        found = self._root
        for part in path.relative_to(self._root).parts:
            if found.is_symlink() or not found.is_dir():
                return path
            alike = [name for name in os.listdir(found) if name.casefold() == part.casefold()]
            found /= alike[0] if len(alike) == 1 else part
        return found


def decode_image(data: bytes, name: str) -> NumpyArray:
    """Read-only float32 [H, W, 3 or 4] from 0 to 1, as stored. Alpha is left out if it is all 1."""
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS)
            if image.width * image.height > _MOST_TEXELS:
                raise Image.DecompressionBombError
            if image.mode.startswith("I"):  # 16 bits of gray, which Pillow would clip to 8
                texels = np.asarray(image).astype(np.uint16)[..., None].repeat(3, 2)
            else:
                texels = np.asarray(image.convert("RGBA"))
    except Image.DecompressionBombError:
        raise UnsupportedError(f"the texture {name} has over {_MOST_TEXELS} texels") from None
    except UnidentifiedImageError:
        formats = ", ".join(_IMAGE_FORMATS)
        raise UnsupportedError(f"the texture {name} is none of {formats}") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise ValueError(f"the texture {name} is damaged: {error}") from None
    most = np.iinfo(texels.dtype).max
    channels = 3 if (texels[..., 3:] == most).all() else 4
    values: NumpyArray = np.divide(texels[..., :channels], most, dtype=np.float32, order="C")
    values.flags.writeable = False
    return values
