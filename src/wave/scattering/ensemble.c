/* The operations scattering_ensemble and chain_ensemble. */
#include "wave/scattering/ensemble.h"

#include "backend/cpu/simd.h"
#include "raygrad/scattering.h"

#include <float.h>

RG_ROW_BUILDS(rg_ensemble_kernel);

/* The arrays of both operations, then those of each. */
enum { ENDS = ROUGH_SCALE + 1, INCIDENT_POWER = ENDS + ENDS_ARRAY_COUNT, FREQUENCY, OUTPUTS };
enum { CHAINS = INCIDENT_POWER, CHAIN_OUTPUTS = CHAINS + CHAINS_ARRAY_COUNT };
enum { RELAYS = CHAIN_OUTPUTS + 5 };

static rg_status require_one_of(const rg_call *call, const rg_plan *plan, int a, int b) {
    const rg_array_spec *specs = plan->op->arrays;
    if (!call->arrays[a].dtype == !call->arrays[b].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "exactly one of %s and %s must be given", specs[a].name,
                       specs[b].name);
    return RG_OK;
}

static rg_status resolve_single(const rg_call *call, rg_plan *plan) {
    RG_TRY(require_one_of(call, plan, ENDS + ENDS_TX, INCIDENT_POWER));
    RG_TRY(require_one_of(call, plan, FREQUENCY, ROUGH_SCALE));
    return rg_resolve_tables(call, plan);
}

static rg_status check_single(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    RG_TRY(rg_check_frequency(call, plan, arena));
    return rg_check_tables(call, plan, arena);
}

static rg_status resolve_chain(const rg_call *call, rg_plan *plan) {
    RG_TRY(rg_resolve_chains(CHAINS, call, plan));
    return rg_resolve_tables(call, plan);
}

static rg_status check_chain(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    RG_TRY(rg_check_materials(call, plan, arena));
    return rg_check_tables(call, plan, arena);
}

/* clang-format off */
#define MAY_VARY (RG_OPTIONAL | RG_DIFFERENTIABLE)
#define SAMPLE_ARRAYS \
    TABLE_ARRAYS, {"position", "N,3", RG_DIFFERENTIABLE}, {"normal", "N,3", RG_DIFFERENTIABLE}, \
    {"tangent", "N,3", MAY_VARY}, {"area", "N", MAY_VARY}, {"scale", "N", MAY_VARY}
#define POWER_ARRAYS \
    {"gain", "N", RG_OUTPUT | RG_DIFFERENTIABLE}, \
    {"amplitude", "N", RG_OUTPUT | RG_DIFFERENTIABLE}, \
    {"length", "N", RG_OUTPUT | RG_DIFFERENTIABLE}, {"keep", "N", RG_OUTPUT, RG_FLAG}, \
    {"valid", "N", RG_OUTPUT, RG_FLAG}
#define POWER_OPTIONS {ISOTROPIC_OPTION, {"threshold", 0, 0, FLT_MAX}}
#define SAMPLE_PORTS(frequency, outputs) \
    TABLE_PORTS, {RG_READS, ROUGH_POSITION}, {RG_READS, ROUGH_NORMAL}, {RG_READS, ROUGH_TANGENT}, \
    {RG_READS, ROUGH_AREA}, {RG_READS, ROUGH_SCALE}, \
    [MATERIAL_FREQUENCY] = {RG_READS, frequency, 1}, [ROUGH_GAIN] = {RG_WRITES, outputs}, \
    {RG_WRITES, (outputs) + 1}, {RG_WRITES, (outputs) + 2}, {RG_WRITES, (outputs) + 3}, \
    {RG_WRITES, (outputs) + 4}

const rg_op rg_op_scattering_ensemble = {
    .name = "scattering_ensemble",
    .independent_rows = true,
    .arrays = {SAMPLE_ARRAYS, ENDS_ARRAYS(RG_OPTIONAL), {"incident_power", "N,2", MAY_VARY},
               {"frequency", "", MAY_VARY}, POWER_ARRAYS},
    .options = POWER_OPTIONS,
    .resolve = resolve_single,
    .check = check_single,
    .stages = {{.kernel = &rg_ensemble_kernel, .rows = 'N',
                .ports = {SAMPLE_PORTS(FREQUENCY, OUTPUTS), DIRECT_LEG_PORTS(ENDS),
                          [ROUGH_INCIDENT_POWER] = {RG_READS, INCIDENT_POWER}}}}};

const rg_op rg_op_chain_ensemble = {
    .name = "chain_ensemble",
    .independent_rows = true,
    .arrays = {SAMPLE_ARRAYS, ENDS_ARRAYS(0), CHAINS_ARRAYS, POWER_ARRAYS, RELAY_ARRAYS},
    .options = POWER_OPTIONS,
    .resolve = resolve_chain,
    .check = check_chain,
    .stages = {CHAIN_STAGES(TABLE_ACTIVE, ENDS, CHAINS, RELAYS),
               {.kernel = &rg_ensemble_kernel, .rows = 'N',
                .ports = {SAMPLE_PORTS(CHAIN_OUTPUTS - 1, CHAIN_OUTPUTS),
                          RELAYED_LEG_PORTS(ENDS, RELAYS)}}}};
/* clang-format on */

RG_TYPED_FUNCTIONS(rg_wave_scattering_ensemble, scattering_ensemble, rg_single_ensemble)
RG_TYPED_FUNCTIONS(rg_wave_chain_ensemble, chain_ensemble, rg_chained_ensemble)
