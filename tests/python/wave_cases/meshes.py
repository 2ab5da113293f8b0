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


@case(vertices=SHEET.vertices, matrix=uniform(4, 4) + 3 * np.eye(4), faces=np.array(SHEET.faces))
def measures_of_meshes(vertices, matrix, faces):
    mesh = SHEET.with_vertices(vertices)
    return fields(
        ndc=rg.mesh.perspective_divide(rg.mesh.transform_points(vertices, matrix)),
        geometry=rg.mesh.face_geometry(mesh),
        corners=rg.mesh.gather_faces(vertices, faces),
        edges=rg.mesh.edge_length(mesh),
        fixed=rg.mesh.laplacian(mesh, "cot"),
        moving=rg.mesh.laplacian(mesh, "cot", differentiate_weights=True),
        taxicab=rg.points.chamfer(vertices, SHEET.vertices[::2] + 0.1, norm=1, squared=False),
        cut=rg.mesh.triangulate(vertices, [0, 1, 5, 4], [0, 4]),
    )


@case(values=np.array([-1.0, 0.5, 0.7, -0.2]), vertices=SHEET.vertices)
def checked_and_counted(values, vertices):
    corners = np.eye(4, 3)
    surface = rg.mesh.tetrahedral_isosurface(values, corners, [[0, 1, 2, 3]])
    assert rg.mesh.validate(SHEET.with_vertices(vertices)).boundary_edges == 12
    return fields(surface=surface, area=rg.mesh.area(SHEET.with_vertices(vertices)))
