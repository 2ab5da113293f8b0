#include "wave/scattering/legs.h"

#include "backend/cpu/simd.h"
#include "backend/stage.h"

RG_ROW_BUILDS(rg_scatter_chain_kernel);

static rg_status follow(const rg_job *job, bool reversed, rg_arena *arena) {
    static const rg_stage stage = {.kernel = &rg_scatter_chain_kernel,
                                   .ports = {RG_MATERIAL_PORTS(0, 1, "B")}};
    rg_job own = *job;
    own.options[CHAIN_REVERSED] = reversed;
    rg_set_dim(&own.dims, 'B', job->ports[CHAIN_MATERIAL].width);
    return rg_run_stage(&stage, &own, arena);
}

rg_status rg_follow_chain(const rg_job *job, rg_arena *arena) { return follow(job, false, arena); }

rg_status rg_follow_chain_back(const rg_job *job, rg_arena *arena) {
    return follow(job, true, arena);
}

rg_status rg_resolve_chains(int first, const rg_call *call, rg_plan *plan) {
    for (int side = 0; side < 2; side++, first += CHAIN_ARRAY_COUNT) {
        const rg_array *arrays = &call->arrays[first];
        for (int k = 0; k < CHAIN_ARRAY_COUNT - 1; k++)
            for (int other = 0; other < CHAIN_ARRAY_COUNT; other++)
                if (arrays[other].dtype && !arrays[k].dtype)
                    return RG_FAIL(RG_INVALID_ARGUMENT, "%s is required with %s",
                                   plan->op->arrays[first + k].name,
                                   plan->op->arrays[first + other].name);
        int64_t slots = rg_dim(&plan->dims, "BC"[side]);
        if (slots > RG_MOST_CHAIN_DEPTH)
            return RG_FAIL(RG_INVALID_ARGUMENT, "%s has %lld reflections, but the limit is %d",
                           plan->op->arrays[first].name, (long long)slots, RG_MOST_CHAIN_DEPTH);
        rg_set_dim(&plan->dims, "DF"[side], slots + 1);
    }
    return rg_resolve_materials(call, plan);
}
