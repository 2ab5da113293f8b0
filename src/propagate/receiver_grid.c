#include "propagate/receiver_grid.h"

enum { MOST_CELLS = 1 << 28 };

rg_status rg_resolve_grid(const rg_call *call, rg_plan *plan) {
    const double *bounds = call->options + GRID_BOUNDS, *cells = call->options + GRID_RESOLUTION;
    for (ptrdiff_t k = 0; k < 2; k++)
        if (!(bounds[2 * k] < bounds[2 * k + 1]))
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "the grid's coordinate %d must run from low to high, not from %g to %g",
                           (int)k, bounds[2 * k], bounds[2 * k + 1]);
    if (cells[0] * cells[1] > MOST_CELLS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "the grid has %.0f by %.0f cells; the limit is 2^28",
                       cells[0], cells[1]);
    rg_set_dim(&plan->dims, 'I', (int64_t)cells[0]);
    rg_set_dim(&plan->dims, 'J', (int64_t)cells[1]);
    return RG_OK;
}
