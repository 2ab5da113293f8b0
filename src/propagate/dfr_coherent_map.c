/* The operation accum_dfr_coherent_direct. */
#include "propagate/dfr_arrays.h"
#include "propagate/dfr_grid.h"

enum { RG_DFR_INPUT_NAMES, EDGE_FRACTION, DIRECT_FIELD, MULTI_FIELD, RG_DFR_TALLY_NAMES };
enum { BOTH_FIELDS = EDGE_USE + 1, WEDGE_MATERIALS, VERTICES, TRANSFORMS, RG_DFR_PLANE_NAMES };
enum { VISIBILITY = MAP_OWN_OPTIONS };

static double lane_count(const rg_dims *dims) {
    return (double)(rg_dim(dims, 'I') * rg_dim(dims, 'J')) * (double)rg_dim(dims, 'A');
}

static rg_status sum_centers(const rg_job *job, rg_arena *arena) {
    int order = (int)rg_dim(&job->dims, 'O');
    rg_dfr_run run = {.samples = {[RG_DFR_CENTERS] = (int64_t)lane_count(&job->dims)},
                      .least_order = order,
                      .most_order = order,
                      .is_coherent = true,
                      .tests_visibility = job->options[VISIBILITY] != 0};
    return rg_sum_dfr_lanes(&run, job, arena);
}

/* Ports 1 and 2 are the halves of port 0. */
static rg_status split_fields(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    size_t bytes = (size_t)ports[1].length * 6 * rg_dtype_size(job->precision);
    char *both = job->pass == RG_FORWARD ? ports[0].value : ports[0].derivative;
    for (int k = 1; k <= 2; k++, both += bytes) {
        bool is_wanted = job->wanted & RG_BIT(k);
        if (job->pass == RG_VJP && is_wanted)
            rg_copy(arena, both, ports[k].derivative, bytes);
        else if (job->pass == RG_VJP)
            rg_fill(arena, both, 0, bytes);
        else if (is_wanted)
            rg_copy(arena, job->pass == RG_JVP ? ports[k].derivative : ports[k].value, both, bytes);
    }
    return RG_OK;
}

static rg_status size_map(const rg_call *call, rg_plan *plan) {
    RG_TRY(rg_resolve_grid(call, plan));
    RG_TRY(rg_resolve_dfr_inputs(call, plan));
    RG_TRY(rg_resolve_dfr(plan, false, RG_MAX_DIFFRACTION_ORDER, lane_count(&plan->dims)));
    rg_set_dim(&plan->dims, 'C', 2 * rg_dim(&plan->dims, 'I') * rg_dim(&plan->dims, 'J'));
    return rg_check_dfr_window(call->options, lane_count(&plan->dims));
}

#define FIELD (RG_OUTPUT | RG_DIFFERENTIABLE | RG_REPLAYED | RG_COMPLEX | RG_BY_CELL)

const rg_op rg_op_accum_dfr_coherent_direct = {
    .name = "accum_dfr_coherent_direct",
    .holder = &rg_scene_holder,
    .arrays = {RG_DFR_INPUT_ARRAYS(0),
               {"edge_fraction", "O", RG_OPTIONAL},
               {"direct_field", "J,I,3,2", FIELD},
               {"multi_field", "J,I,3,2", FIELD},
               RG_DFR_TALLY_ARRAYS("2,J,I"),
               {"both_fields", "C,3,2", RG_INTERNAL | RG_DIFFERENTIABLE},
               RG_DFR_WEDGE_MATERIAL_ARRAY,
               RG_DFR_FIXED_GEOMETRY,
               RG_DFR_PLANE_ARRAYS(0)},
    .options = {RG_DFR_MAP_OPTIONS, {"visibility", 1, 0, 1, true}},
    .resolve = size_map,
    .check = rg_check_materials,
    .stages = {
        RG_DFR_MAP_STAGES(sum_centers, BOTH_FIELDS, [MAP_FRACTIONS] = {RG_READS, EDGE_FRACTION}),
        {.procedure = split_fields,
         .differentiates = true,
         .ports = {{RG_READS, BOTH_FIELDS}, {RG_WRITES, DIRECT_FIELD}, {RG_WRITES, MULTI_FIELD}}}}};

RG_TYPED_METHODS(rg_scene_accum_dfr_coherent_direct, accum_dfr_coherent_direct, rg_scene,
                 rg_dfr_coherent_map)
