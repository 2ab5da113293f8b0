#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(shape_grid) X(shape_box) X(shape_sphere) X(shape_icosphere) X(shape_torus) \
    X(build_edge_topology) X(face_neighbors) X(weld_vertices) X(laplacian)
/* clang-format on */

RG_AREA(mesh, OPERATIONS);
