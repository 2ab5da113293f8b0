/* The operations patch_integral and chain_realization. */
#include "wave/scattering/patch.h"

#include "backend/cpu/simd.h"
#include "raygrad/scattering.h"
#include "wave/scattering/screen.h"

RG_ROW_BUILDS(rg_patch_kernel);
RG_ROW_BUILDS(rg_screen_sum_kernel);

enum { MOST_SIDE = 1 << 15 };

/* The arrays of both operations, then those of each. */
enum { CORNERS, UV, HEIGHTS, NODES, ACTIVE, SPREADING, ENDS };
enum { R_TE = ENDS + ENDS_ARRAY_COUNT, R_TM, FREQUENCY, RESULTS };
enum { MATERIAL_ID = R_TE, COS_SPEC, CHAINS, CHAIN_RESULTS = CHAINS + CHAINS_ARRAY_COUNT };

/* Counted from the first result. */
enum { INTEGRAL, VALUE, GAIN, TOTAL, VALID, MEAN, LIVE, RATES, AREA, WEIGHT, RELAYS };

static rg_status resolve_screen(const rg_call *call, rg_plan *plan) {
    if (!call->arrays[UV].dtype != !call->arrays[HEIGHTS].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "uv and heights must be given together");
    for (const char *axis = "HW"; *axis && call->arrays[HEIGHTS].dtype; axis++)
        if (rg_dim(&plan->dims, *axis) < 2 || rg_dim(&plan->dims, *axis) > MOST_SIDE)
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "heights must have from 2 to %d texels along each side, not %lld",
                           MOST_SIDE, (long long)rg_dim(&plan->dims, *axis));
    int64_t nodes = call->arrays[NODES].dtype ? rg_dim(&plan->dims, 'Q') : SCREEN_GAUSS_NODES;
    if (nodes < 1 || nodes > SCREEN_MOST_NODES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "nodes must have from 1 to %d rows, not %lld",
                       SCREEN_MOST_NODES, (long long)nodes);
    if (rg_dim(&plan->dims, 'N') > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "there are more patches than the limit of 2^31 - 1");
    rg_set_dim(&plan->dims, 'G', (nodes + SCREEN_GROUP_NODES - 1) / SCREEN_GROUP_NODES);
    return RG_OK;
}

static rg_status resolve_chain(const rg_call *call, rg_plan *plan) {
    RG_TRY(rg_resolve_chains(CHAINS, call, plan));
    return resolve_screen(call, plan);
}

/* clang-format off */
#define MAY_VARY (RG_OPTIONAL | RG_DIFFERENTIABLE)
#define COMPLEX_RESULT (RG_OUTPUT | RG_DIFFERENTIABLE | RG_COMPLEX)
#define BETWEEN (RG_INTERNAL | RG_DIFFERENTIABLE)
#define PATCH_ARRAYS \
    {"corners", "N,3,3", RG_DIFFERENTIABLE}, {"uv", "N,3,2", MAY_VARY}, \
    {"heights", "H,W", MAY_VARY | RG_BY_ELEMENT}, {"nodes", "Q,3", RG_OPTIONAL}, \
    {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}, {"spreading", "N", MAY_VARY}, \
    ENDS_ARRAYS(0)
#define RESULT_ARRAYS \
    {"integral", "N,2", COMPLEX_RESULT}, {"row_value", "N,2", COMPLEX_RESULT}, \
    {"path_gain", "N", RG_OUTPUT | RG_DIFFERENTIABLE}, {"total", "2", COMPLEX_RESULT}, \
    {"valid", "N", RG_OUTPUT | RG_SAVED, RG_FLAG}, \
    {"mean_phasor", "N,2", COMPLEX_RESULT | RG_SAVED}, \
    {"live", "N", RG_INTERNAL, RG_FLAG}, {"rates", "N,3", BETWEEN}, {"area", "N,2", BETWEEN}, \
    {"weight", "N,2", BETWEEN}
#define PATCH_PORTS(first) \
    {RG_READS, ACTIVE}, {RG_READS, CORNERS}, [PATCH_SPREADING] = {RG_READS, SPREADING}, \
    {RG_WRITES, (first) + LIVE}, {RG_WRITES, (first) + RATES}, {RG_WRITES, (first) + AREA}, \
    {RG_WRITES, (first) + WEIGHT}
#define SCREEN_STAGES(first) \
    {.procedure = rg_integrate_screen, .differentiates = true, .rows = 'N', .slots = 'G', \
     .ports = {{RG_READS, HEIGHTS}, {RG_READS, UV}, {RG_READS, NODES}, {RG_READS, (first) + LIVE}, \
               {RG_READS, (first) + RATES}, {RG_WRITES, (first) + MEAN}, \
               {RG_WRITES, (first) + VALID}}}, \
    {.kernel = &rg_screen_sum_kernel, .rows = 'N', \
     .ports = {{RG_READS, (first) + MEAN}, {RG_READS, (first) + VALID}, \
               {RG_READS, (first) + AREA}, {RG_READS, (first) + WEIGHT}, \
               {RG_WRITES, (first) + INTEGRAL}, {RG_WRITES, (first) + VALUE}, \
               {RG_WRITES, (first) + GAIN}, {RG_WRITES, (first) + TOTAL, 1}}}

const rg_op rg_op_patch_integral = {
    .name = "patch_integral",
    .arrays = {PATCH_ARRAYS, {"r_te", "N,2", RG_DIFFERENTIABLE | RG_COMPLEX},
               {"r_tm", "N,2", RG_DIFFERENTIABLE | RG_COMPLEX},
               {"frequency", "", RG_DIFFERENTIABLE}, RESULT_ARRAYS},
    .options = {ISOTROPIC_OPTION},
    .resolve = resolve_screen,
    .check = rg_check_frequency,
    .stages = {{.kernel = &rg_patch_kernel, .rows = 'N',
                .ports = {PATCH_PORTS(RESULTS), DIRECT_LEG_PORTS(ENDS),
                          [PATCH_R_TE] = {RG_READS, R_TE}, {RG_READS, R_TM},
                          [MATERIAL_FREQUENCY] = {RG_READS, FREQUENCY, 1}}},
               SCREEN_STAGES(RESULTS)}};

const rg_op rg_op_chain_realization = {
    .name = "chain_realization",
    .arrays = {PATCH_ARRAYS, {"material_id", "N", 0, RG_INDEX}, {"cos_spec", "N", MAY_VARY},
               CHAINS_ARRAYS, RESULT_ARRAYS, RELAY_ARRAYS},
    .options = {ISOTROPIC_OPTION},
    .resolve = resolve_chain,
    .check = rg_check_materials,
    .stages = {CHAIN_STAGES(ACTIVE, ENDS, CHAINS, CHAIN_RESULTS + RELAYS),
               {.kernel = &rg_patch_kernel, .rows = 'N',
                .ports = {PATCH_PORTS(CHAIN_RESULTS),
                          RELAYED_LEG_PORTS(ENDS, CHAIN_RESULTS + RELAYS),
                          RG_MATERIAL_PORTS(CHAINS + 2 * CHAIN_ARRAY_COUNT, 1, ""),
                          [PATCH_MATERIAL] = {RG_READS, MATERIAL_ID}, {RG_READS, COS_SPEC}}},
               SCREEN_STAGES(CHAIN_RESULTS)}};
/* clang-format on */

RG_TYPED_FUNCTIONS(rg_wave_patch_integral, patch_integral, rg_single_realization)
RG_TYPED_FUNCTIONS(rg_wave_chain_realization, chain_realization, rg_chained_realization)
