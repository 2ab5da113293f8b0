import numpy as np
from interface_cases import case, fields

import raygrad as rg

_POINTS = np.random.default_rng(0).random((30, 3))
_POINTS[7] = _POINTS[3]


@case(points=_POINTS)
def points_as_splats(points):
    return fields(
        sizes=rg.points.sizes(points),
        discs=rg.points.discs(points, np.ones((30, 3))),
        harmonics=rg.points.color_to_harmonic(points),
    )
