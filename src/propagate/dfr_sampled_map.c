/* The operation accum_dfr. */
#include "math/random.h"
#include "propagate/dfr_arrays.h"
#include "propagate/dfr_grid.h"

enum { RG_DFR_INPUT_NAMES, NEXT_EDGES, VERTICES, TRANSFORMS, POWER, RG_DFR_TALLY_NAMES };
enum { WEDGE_MATERIALS = EDGE_USE + 1, RG_DFR_PLANE_NAMES };
enum { SAMPLES = MAP_OWN_OPTIONS, SEED = SAMPLES + 3, SOBOL, MAX_ORDER };

/* Then tallies fit their type, even if two orders each use an edge twice. */
enum { MOST_WINDOW = 1 << 29 };

static rg_status sum_samples(const rg_job *job, rg_arena *arena) {
    int order = (int)rg_dim(&job->dims, 'O'), max_order = (int)job->options[MAX_ORDER];
    rg_dfr_run run = {.least_order = max_order ? RG_MAX(order, 2) : order,
                      .most_order = max_order ? max_order : order,
                      .seed = job->options[SEED],
                      .uses_sobol = job->options[SOBOL] != 0,
                      .tests_visibility = true};
    for (int strategy = 0; strategy <= RG_DFR_SUFFIX; strategy++)
        run.samples[strategy] = (int64_t)job->options[SAMPLES + strategy];
    return rg_sum_dfr_lanes(&run, job, arena);
}

static rg_status size_map(const rg_call *call, rg_plan *plan) {
    const double *options = call->options, *samples = options + SAMPLES;
    double lanes = samples[RG_DFR_DIRECT] + samples[RG_DFR_KELLER] + samples[RG_DFR_SUFFIX];
    int max_order = (int)options[MAX_ORDER];
    if (max_order == 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "max_order must be 2 or 3, or 0 for the states' own");
    RG_TRY(rg_resolve_grid(call, plan));
    RG_TRY(rg_resolve_dfr_inputs(call, plan));
    RG_TRY(rg_resolve_dfr(plan, samples[RG_DFR_SUFFIX] > 0,
                          max_order ? max_order : RG_MAX_DIFFRACTION_ORDER, lanes));
    RG_TRY(rg_check_dfr_window(options, lanes));
    double window = rg_dfr_window_end(options, lanes) - options[MAP_LANE_OFFSET];
    if (window > MOST_WINDOW)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a call draws 2^29 samples at most, not %.0f; split the run with "
                       "lane_offset and lane_count",
                       window);
    if (options[GRID_OPTIONS + DIFFRACTION_FINITE_EDGES] != 0 && lanes > samples[RG_DFR_DIRECT])
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "finite_edges takes direct_samples only, as no cone starts past an edge");
    if (!rg_dim_known(&plan->dims, 'H'))
        rg_set_dim(&plan->dims, 'H', rg_dim(&plan->dims, 'K'));
    return RG_OK;
}

const rg_op rg_op_accum_dfr = {
    .name = "accum_dfr",
    .holder = &rg_scene_holder,
    .arrays = {RG_DFR_INPUT_ARRAYS(0),
               {"next_edges", "H", RG_OPTIONAL, RG_INDEX, 'K'},
               RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),
               RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),
               {"power", "J,I", RG_OUTPUT | RG_DIFFERENTIABLE | RG_REPLAYED | RG_BY_CELL},
               RG_DFR_TALLY_ARRAYS("3"),
               RG_DFR_WEDGE_MATERIAL_ARRAY,
               RG_DFR_PLANE_ARRAYS(RG_DIFFERENTIABLE)},
    .options = {RG_DFR_MAP_OPTIONS,
                {"direct_samples", 0, 0, 0x1p32, true},
                {"keller_samples", 0, 0, 0x1p32, true},
                {"suffix_samples", 0, 0, 0x1p32, true},
                {"seed", 0, 0, RG_MAX_SEED, true},
                {"sobol", 0, 0, 1, true},
                {"max_order", 0, 0, RG_MAX_DIFFRACTION_ORDER, true}},
    .resolve = size_map,
    .check = rg_check_materials,
    .stages = {RG_DFR_MAP_STAGES(sum_samples, POWER, [MAP_NEXT_EDGES] = {RG_READS, NEXT_EDGES},
                                 [DFR_PLANE_MATERIAL] = {RG_READS, MATERIAL_ID})}};

RG_TYPED_METHODS(rg_scene_accum_dfr, accum_dfr, rg_scene, rg_dfr_map)
