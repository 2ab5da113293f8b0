import numpy as np
from helpers import affine
from interface_cases import BALL, SHEET, case, fields

import raygrad as rg

_uniform = np.random.default_rng(9).uniform


@case(
    vertices=SHEET.vertices,
    turns=np.stack([affine(1), affine(2)]),
    color=_uniform(0, 1, (18, 3)),
)
def scene_graphs(vertices, turns, color):
    graph = rg.render.SceneGraph()
    graph.add_mesh("ball", BALL, parent="sheet", attributes={"color": [1.0, 0.0, 0.0]})
    graph.add_mesh("sheet", SHEET, vertices=vertices, transform=turns, attributes={"color": color})
    flat = graph.flatten()
    return fields(
        vertices=flat.vertices,
        normals=flat.attributes["normals"].values,
        colors=flat.attributes["color"].corners,
        world=flat.world["ball"],
    )
