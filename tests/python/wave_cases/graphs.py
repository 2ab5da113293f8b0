import numpy as np
from helpers import affine
from interface_cases import BALL, SHEET, case, fields

import raygrad as rg

_uniform = np.random.default_rng(9).uniform
_DELTAS = _uniform(-1, 1, (2, 16, 3))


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


@case(
    rest=SHEET.vertices,
    keys=_uniform(-1, 1, (3, 2, 4)),
    shapes=_uniform(-1, 1, (5, 2)),
    weights=_uniform(0, 1, (16, 2)),
)
def posed_meshes(rest, keys, shapes, weights):
    turns = rg.animate.keyframes([0, 1, 2], keys, [0.1, 0.5, 1.2, 1.5, 1.9], quaternions=True)
    turns = rg.animate.convert_rotation(turns, "quaternion", "matrix")
    vertices = rg.animate.blend_shapes(rest, _DELTAS, shapes)
    transforms = rg.animate.make_transform(turns, (1, 0, 0))
    posed = rg.animate.skin(vertices, transforms, weights, method="dual_quaternion")
    return fields(marks=rg.animate.evaluate_barycentric(posed, SHEET.faces, [3], [[0.2, 0.3, 0.5]]))
