import dataclasses

import numpy as np
from interface_cases import case, fields

import raygrad as rg
from raygrad.flame.film import accumulate, develop
from raygrad.flame.sampling import rules_of

_FLAME = rg.flame.preset("tetrahedron")
_FLAME.iterators[0] = rg.flame.Iterator("Waves", shaded=True)
_SYSTEM = dataclasses.replace(rg.flame.system(_FLAME, dtype=np.float64), burn_in=30)
_OPTIONS = (*rules_of(_SYSTEM, 2, 0), 50, 1, 2, 3, 1, 0)


@case(maps=_SYSTEM.maps, palette=_SYSTEM.palette, phase=np.zeros((2, 3), np.int32))
def flames(maps, palette, phase):
    system = dataclasses.replace(_SYSTEM, maps=maps, palette=palette)
    # The public pictures and volumes take a device, but no array of a framework.
    view = (np.zeros(3), np.eye(3), np.ones(5), None, np.ones((2, 4)), phase)
    sums = accumulate(_SYSTEM, view, _OPTIONS)[0]
    assert develop(sums, "smoothed", (3, 1, 1, 2, 0, 1, 0, 0, 0)) is not None
    return fields(points=rg.flame.sample(system, 20, chains=2), sums=sums)
