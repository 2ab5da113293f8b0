import numpy as np
from interface_cases import case, fields

import raygrad as rg

_uniform = np.random.default_rng(8).uniform


@case(cube=_uniform(0, 1, (6, 2, 2, 3)), points=_uniform(-1, 1, (5, 3)), lod=_uniform(0.5, 1, 5))
def textures_and_volumes(cube, points, lod):
    dots = rg.render.rasterize_points(points, lod, (3, 4), layers=2)
    colors = rg.render.texture(rg.render.texture_pyramid(cube), points, lod=lod)
    return fields(
        dots=rg.render.blend_points(dots, lod, colors).color,
        volume=rg.render.render_volume(lod, 0.3, rg.render.sample_grid(cube, points)).color,
    )
