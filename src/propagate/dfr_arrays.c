#include "propagate/dfr_arrays.h"

enum { MOST_BOUNCES = 64 };

enum { RG_DFR_INPUT_NAMES };

rg_status rg_resolve_dfr_inputs(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    bool has_field = call->arrays[SOURCE_FIELD].dtype;
    if (has_field == (call->arrays[POLARIZATION].dtype != RG_NONE))
        return RG_FAIL(RG_INVALID_ARGUMENT, "give either polarization or source_field");
    rg_set_dim(dims, 'X', has_field);
    double rows = (double)rg_dim(dims, 'Z') *
                  (call->arrays[STATE_SOURCE].dtype ? 1 : (double)rg_dim(dims, 'T'));
    if (rows >= INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "there must be fewer than 2^31 - 1 states of all sources, not %.0f", rows);
    rg_set_dim(dims, 'A', (int64_t)rows);
    RG_TRY(rg_resolve_materials(call, plan));
    return rg_dim(dims, 'M') ? RG_OK : RG_FAIL(RG_INVALID_ARGUMENT, "there are no materials");
}

rg_status rg_resolve_dfr(rg_plan *plan, bool has_suffix, int most_edges, double lanes) {
    rg_dims *dims = &plan->dims;
    static const struct {
        char letter;
        const char *name;
    } counts[] = {{'T', "sources"},
                  {'K', "wedges"},
                  {'Z', "states"},
                  {'R', "receivers"},
                  {'H', "next_edges"}};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if (rg_dim(dims, counts[i].letter) >= INT32_MAX)
            return RG_FAIL(RG_INVALID_ARGUMENT, "there must be fewer than 2^31 - 1 %s",
                           counts[i].name);
    if (rg_dim_known(dims, 'O') && (rg_dim(dims, 'O') < 1 || rg_dim(dims, 'O') > most_edges))
        return RG_FAIL(RG_INVALID_ARGUMENT, "states.edge must have 1 to %d columns, not %lld",
                       most_edges, (long long)rg_dim(dims, 'O'));
    if (rg_dim(dims, 'B') > MOST_BOUNCES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "prefix_prim is limited to %d bounces, not %lld",
                       MOST_BOUNCES, (long long)rg_dim(dims, 'B'));
    if (lanes > RG_MOST_DFR_LANES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "a call is limited to 2^48 candidates, not %.3g",
                       lanes);
    rg_set_dim(dims, 'Q', has_suffix || rg_dim(dims, 'B') ? rg_dim(dims, 'G') : 0);
    return RG_OK;
}
