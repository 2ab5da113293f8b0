import numpy as np
from interface_cases import case, fields

import raygrad as rg

_uniform = np.random.default_rng(10).uniform


@case(
    picture=_uniform(0, 1, (2, 4, 6, 4)),
    sigma=np.array([0.9]),
    matrix=np.eye(2, 3)[None] + _uniform(-0.2, 0.2, (2, 2, 3)),
)
def developed_images(picture, sigma, matrix):
    moved = rg.image.warp(rg.image.blur(rg.image.srgb_decode(picture), sigma, 2), matrix)
    flat = rg.image.composite([0.1, 0.2, 0.3], rg.image.downsample(moved))
    return fields(shown=rg.image.tone_map(flat, 1.5))
