#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(intersect) X(shadow_test) X(spawn) X(global_geometry) \
    X(edge_topology) X(triangle_edge_indices) X(edge_adjacent_faces) X(edge_info) \
    X(nearest_edge) X(nearest_edges) X(closest_point) X(winding_number)
/* clang-format on */

RG_AREA(scene, OPERATIONS);
