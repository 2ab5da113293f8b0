from interface_cases import BALL, DISCS, FIELD, RAY, case, fields, precision_of

import raygrad as rg


@case(values=FIELD)
def reflections_in_a_mixed_scene(values):
    dtype = precision_of(values, "")
    ball = rg.Mesh(BALL.vertices.astype(dtype), BALL.faces)
    cloud = rg.SurfelCloud(*(array.astype(dtype) for array in DISCS.values()))
    scene = rg.MixedScene(ball, rg.SdfGrid(values, (0, 0, 1), scale=(2, 2, 2)), cloud)
    return fields(image=scene.trace_reflections(RAY, 2).image_source)
