#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(shape_grid) X(shape_box) X(shape_sphere) X(shape_icosphere) X(shape_torus) \
    X(build_edge_topology) X(face_neighbors) X(weld_vertices) X(validate_mesh) \
    X(face_geometry) X(vertex_normals) X(gather_faces) X(sample_surface) \
    X(transform_points) X(perspective_divide) \
    X(vertex_neighbors) X(cotangent_weights) X(fixed_cotangents) X(laplacian) \
    X(face_costs) X(edge_costs) X(mesh_hinges) X(hinge_costs) X(nearest_to_faces) \
    X(marching_cubes) X(marching_tetrahedra) X(level_crossings) \
    X(subdivide) X(blend_rows) X(triangulate)
/* clang-format on */

RG_AREA(mesh, OPERATIONS);
