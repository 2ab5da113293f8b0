#include "accel/tree.h"
#include "backend/cpu/simd.h"
#include "math/lane_memory.h"
#include "mesh/check.h"

bool RG_ENTRY(rg_bound_points)(const void *points, int64_t count, rg_bounds *bounds) {
    real low[3] = {R(INFINITY), R(INFINITY), R(INFINITY)}, high[3] = {-low[0], -low[0], -low[0]};
    mask fine = all_lanes();
    for (int64_t first = 0; first < count; first += RG_LANES) {
        real p[3];
        load_some_rows(p, (const scalar *)points + 3 * first, 3,
                       (int)RG_MIN(RG_LANES, count - first));
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = smaller(low[axis], p[axis]);
            high[axis] = larger(high[axis], p[axis]);
            fine &= absolute(p[axis]) <= R(RG_MAX_COORDINATE);
        }
    }
    *bounds = rg_empty_bounds();
    for (int axis = 0; axis < 3; axis++)
        for (int lane = 0; lane < RG_LANES; lane++) {
            bounds->low[axis] = RG_MIN(bounds->low[axis], LANE(low[axis], lane));
            bounds->high[axis] = RG_MAX(bounds->high[axis], LANE(high[axis], lane));
        }
    return all_of(fine);
}
