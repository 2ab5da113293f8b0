"""A generated scene, for use without any file."""

import numpy as np
from numpy.typing import DTypeLike

from .. import shapes
from .._arrays import Array, checked_precision
from ..io.placement import placed, with_precision
from ..mesh import Mesh
from .scene import Scene

_BLOCK, _STREET = 48.0, 16.0
_FACADES = ("concrete", "brick", "marble", "glass")


def town(
    seed: int = 0, *, blocks: int = 6, frequency: Array = 3.5e9, dtype: DTypeLike = np.float32
) -> Scene:
    """A square town of `blocks` by `blocks` blocks, centered on the origin, on concrete at z = 0.

    Streets are at least 16 m wide, and run along multiples of 64 m in x and y, both axes included
    if `blocks` is even. A block has up to four buildings, which are 8 to 45 m high.
    """
    if not isinstance(blocks, int) or not 1 <= blocks <= 100:
        raise ValueError(f"blocks must be a whole number from 1 to 100, not {blocks!r}")
    random, scene = np.random.default_rng(seed), Scene(frequency, dtype=checked_precision(dtype))
    pitch, cube = _BLOCK + _STREET, shapes.box(1.0, dtype=np.float64)
    ground = shapes.quad(pitch * (blocks + 1), dtype=dtype)
    scene.add("ground", Mesh(ground.vertices, ground.faces), "concrete")
    standing = cube.faces[cube.vertices[cube.faces, 2].max(1) > 0]  # no floor inside the ground
    for row, column, north, east in np.ndindex(blocks, blocks, 2, 2):
        block = (np.array([column, row]) - (blocks - 1) / 2) * pitch
        is_built, tallness, facade, *widths = random.random(5)
        if is_built > 0.88:
            continue
        downtown = np.exp(-block @ block / (0.4 * blocks * pitch) ** 2)
        size = np.round([*(16 + 7 * np.array(widths)), 8 + tallness * (12 + 25 * downtown)], 1)
        to_world = np.diag([*size, 1.0])
        to_world[:2, 3] = block + (np.array([east, north]) - 0.5) * (_BLOCK - size[:2])
        to_world[2, 3] = size[2] / 2
        mesh = with_precision(placed(Mesh(cube.vertices, standing, to_world=to_world)), scene.dtype)
        scene.add(f"building-{len(scene.objects)}", mesh, _FACADES[int(facade * len(_FACADES))])
    return scene
