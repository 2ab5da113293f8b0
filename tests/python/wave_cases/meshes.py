import numpy as np
from interface_cases import SHEET, case, fields, uniform

import raygrad as rg


@case(vertices=SHEET.vertices, points=uniform(20, 3))
def fitting_losses(vertices, points):
    mesh = SHEET.with_vertices(vertices)
    samples = rg.mesh.sample_surface(mesh, 12, seed=3)
    return fields(
        chamfer=rg.points.chamfer(samples.points, points),
        faces=rg.mesh.point_to_mesh(points, mesh, direction="faces"),
        normals=rg.mesh.vertex_normals(mesh, "angle"),
        bends=rg.mesh.normal_consistency([mesh, mesh]),
    )


@case(values=np.linspace(-1, 1, 27).reshape(3, 3, 3) ** 3 + 0.05, vertices=SHEET.vertices)
def new_surfaces(values, vertices):
    return fields(
        surface=rg.mesh.isosurface(values, capacity=(16, 20)),
        finer=rg.mesh.subdivide(SHEET.with_vertices(vertices), "loop").mesh.vertices,
    )
