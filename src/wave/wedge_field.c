/* The operations wedge_field and wedge_chain_field: the diffraction kernel, with wedges by row. */
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "raygrad/diffraction.h"
#include "wave/diffraction.h"

RG_ROW_BUILDS(rg_diffraction_kernel);

/* clang-format off */
enum {
    SOURCE, TARGET, START, END, N0, N1, MATERIAL_ID, FRACTIONS, POLARIZATION, INCIDENT_FIELD,
    INCIDENT_SLOPE, POWER, MIRROR_POINT, MIRROR_NORMAL, MIRROR_MATERIAL_ID, ACTIVE, MATERIALS,
    VALID = MATERIALS + RG_MATERIAL_ARRAY_COUNT
};

/* The kernel has one port for either kind of source. The second waits in a port that is not used. */
enum { SPARE_PORT = DIFFRACTION_IDS };

#define MAY_VARY (RG_OPTIONAL | RG_DIFFERENTIABLE)
#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

/* A row has P points and U walls. */
#define ARRAYS(wedges) \
    {"source", "N,3", RG_DIFFERENTIABLE}, {"target", "N,3", RG_DIFFERENTIABLE}, \
    {"start", wedges ",3", RG_DIFFERENTIABLE}, {"end", wedges ",3", RG_DIFFERENTIABLE}, \
    {"n0", wedges ",3", RG_DIFFERENTIABLE}, {"n1", wedges ",3", RG_DIFFERENTIABLE}, \
    {"material_id", wedges ",2", RG_OPTIONAL, RG_INDEX}, {"fractions", wedges, RG_OPTIONAL}, \
    {"tx_polarization", "N,3", MAY_VARY}, {"incident_field", "N,3,2", MAY_VARY | RG_COMPLEX}, \
    {"incident_slope", "N,3,2", MAY_VARY | RG_COMPLEX}, \
    {"tx_power", "N", MAY_VARY | RG_NOT_NEGATIVE}, \
    {"mirror_point", "N,3", MAY_VARY}, {"mirror_normal", "N,3", MAY_VARY}, \
    {"mirror_material_id", "N", RG_OPTIONAL, RG_INDEX}, \
    {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}, RG_MATERIAL_ARRAYS, \
    {"valid", "N", RG_OUTPUT, RG_FLAG}, {"points", "N,P,3", SMOOTH}, {"direction", "N,3", SMOOTH}, \
    {"delay", "N", SMOOTH}, {"field_vector", "N,3,2", SMOOTH | RG_COMPLEX}, \
    {"path_gain", "N", SMOOTH}

#define PORTS \
    [DIFFRACTION_ACTIVE] = {RG_READS, ACTIVE}, [SPARE_PORT] = {RG_READS, INCIDENT_FIELD}, \
    [DIFFRACTION_FRACTIONS] = {RG_READS, FRACTIONS}, RG_MATERIAL_PORTS(MATERIALS, 1, "U"), \
    [DIFFRACTION_SOURCE] = {RG_READS, SOURCE}, {RG_READS, POWER}, {RG_READS, POLARIZATION}, \
    {RG_READS, INCIDENT_SLOPE}, {RG_READS, TARGET}, {RG_READS, START}, {RG_READS, END}, \
    {RG_READS, N0}, {RG_READS, N1}, {RG_READS, MATERIAL_ID}, {RG_READS, MIRROR_POINT}, \
    {RG_READS, MIRROR_NORMAL}, {RG_READS, MIRROR_MATERIAL_ID}, {RG_WRITES, VALID}, \
    {RG_WRITES, VALID + 1}, {RG_WRITES, VALID + 2}, {RG_WRITES, VALID + 3}, \
    {RG_WRITES, VALID + 4}, {RG_WRITES, VALID + 5}

#define ENTRY(title, wedges) { \
    .name = (title), .independent_rows = true, .arrays = {ARRAYS(wedges)}, \
    .options = {{"dipole", 0, 0, 1, true}, {"finite_edges", 0, 0, 1, true}, \
                {"transmission", 0, 0, 1, true}}, \
    .resolve = count_stops, .check = rg_check_materials, \
    .stages = {{.procedure = run_kernel, .rows = 'N', .ports = {PORTS}, .differentiates = true}}}
/* clang-format on */

static rg_status count_stops(const rg_call *call, rg_plan *plan) {
    const rg_array *arrays = call->arrays;
    int64_t order = rg_dim_known(&plan->dims, 'K') ? rg_dim(&plan->dims, 'K') : 1;
    if (order < 1 || order > RG_MAX_DIFFRACTION_ORDER)
        return RG_FAIL(RG_INVALID_ARGUMENT, "a chain has 1 to %d wedges, but start has %lld",
                       RG_MAX_DIFFRACTION_ORDER, (long long)order);
    if (!arrays[POLARIZATION].dtype == !arrays[INCIDENT_FIELD].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "give either tx_polarization or incident_field");
    bool has_mirror = arrays[MIRROR_POINT].dtype && arrays[MIRROR_NORMAL].dtype;
    if (!has_mirror && (arrays[MIRROR_POINT].dtype || arrays[MIRROR_NORMAL].dtype ||
                        arrays[MIRROR_MATERIAL_ID].dtype))
        return RG_FAIL(RG_INVALID_ARGUMENT, "a mirror needs both mirror_point and mirror_normal");
    rg_set_dim(&plan->dims, 'P', order + has_mirror);
    rg_set_dim(&plan->dims, 'U', 2 * order + has_mirror);
    return rg_resolve_materials(call, plan);
}

static rg_status run_kernel(const rg_job *job, rg_arena *arena) {
    static const rg_stage stage = {.kernel = &rg_diffraction_kernel, .ports = {PORTS}};
    rg_job own = *job;
    own.options[DIFFRACTION_WITHOUT_CARRIER] = 0;
    if (job->ports[SPARE_PORT].value || (job->wanted & RG_BIT(SPARE_PORT)))
        own.ports[DIFFRACTION_SOURCE_FIELD] = job->ports[SPARE_PORT];
    if (job->wanted & RG_BIT(SPARE_PORT))
        own.wanted ^= RG_BIT(SPARE_PORT) | RG_BIT(DIFFRACTION_SOURCE_FIELD);
    own.ports[SPARE_PORT] = (rg_port_data){0};
    return rg_run_stage(&stage, &own, arena);
}

const rg_op rg_op_wedge_field = ENTRY("wedge_field", "N");
const rg_op rg_op_wedge_chain_field = ENTRY("wedge_chain_field", "N,K");

RG_TYPED_FUNCTIONS(rg_wave_wedge_field, wedge_field, rg_wedge_path)
RG_TYPED_FUNCTIONS(rg_wave_wedge_chain_field, wedge_chain_field, rg_wedge_path)
