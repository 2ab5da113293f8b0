#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(knn) X(ball_query) X(ball_pairs) X(farthest_points) X(nearest_by_l1) X(match_costs) \
    X(reduce_items) X(distinct_points) X(point_sizes) X(convert_splat_values) X(splat_discs)
/* clang-format on */

RG_AREA(points, OPERATIONS);
