#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(visible) X(visible_pair) X(visible_chain) X(visible_edge) X(penetrate) \
    X(sample_primary_edges) X(sample_secondary_edges) X(primary_edge_motion) \
    X(secondary_edge_motion)
/* clang-format on */

RG_AREA(visibility, OPERATIONS);
