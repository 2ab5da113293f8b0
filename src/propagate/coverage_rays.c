/* The operation radio_map_rays. For derivatives the rays fly again and record their steps; each
 * crossing is then an exact path to a fixed point. */
#include "propagate/coverage_run.h"

RG_ROW_BUILDS(rg_cover_takeoff_kernel);
RG_ROW_BUILDS(rg_cover_leg_kernel);
RG_ROW_BUILDS(rg_cover_path_kernel);

extern const rg_op rg_op_radio_map_rays;

static int legs_of(const rg_job *job) {
    return rg_cover_legs(job, (int)job->options[COVER_MAX_DEPTH] + 1);
}

static void begin_rays(rg_cover_run *run, const rg_job *job, rg_arena *arena) {
    rg_flight kind = {.legs = legs_of(job),
                      .reals = STATE_COVER_REALS,
                      .takeoff = &rg_cover_takeoff_kernel,
                      .leg = &rg_cover_leg_kernel,
                      .regroups = true};
    rg_begin_cover(run, job, kind, job->pass != RG_FORWARD, arena);
    /* Sixteen rays in a row then cover a patch about as wide as a band is high. */
    int64_t stride = 1, band = 2;
    while (band * band < 30 * (int64_t)job->options[COVER_SAMPLES]) {
        band += stride;
        stride = band - stride;
    }
    rg_set_dim(&run->flight.job.dims, COVER_BAND, band);
    rg_set_dim(&run->flight.job.dims, COVER_STRIDE, stride);
}

typedef struct adding {
    rg_cover_run run;
    rg_scatter sum;
    bool has_begun;
} adding;

static rg_status add_terms(void *data, rg_arena *arena) {
    adding *a = data;
    rg_scatter_add(&a->sum, a->run.rays, !a->has_begun, false, arena);
    a->has_begun = true;
    return RG_OK;
}

static rg_status add_powers(const rg_job *job, rg_arena *arena) {
    int64_t cells = job->ports[COVER_GAIN].length;
    adding a = {.sum = {rg_arena_take(arena, 2 * (size_t)cells * rg_dtype_size(job->precision)),
                        cells, 2, job->precision, legs_of(job)}};
    begin_rays(&a.run, job, arena);
    rg_scatter_reserve(&a.sum, a.run.most, true, arena);
    if (arena->measuring)
        return RG_OK;
    a.run.cells = a.sum.term_index;
    a.run.flight.job.ports[COVER_GAIN].term_value = a.sum.term_value;
    RG_TRY(rg_fly_cover(&a.run, add_terms, &a, arena));
    rg_scatter_add(&a.sum, 0, !a.has_begun, true, arena);
    rg_finish_cover(job, a.sum.target, arena);
    return RG_OK;
}

typedef struct replay {
    rg_cover_run run;
    rg_job paths;
    rg_sums sums;
} replay;

static rg_status evaluate_crossings(void *data, rg_arena *arena) {
    replay *p = data;
    for (int leg = 0; leg < p->run.flight.legs; leg++) {
        rg_set_dim(&p->paths.dims, 'B', RG_MIN(leg, (int)p->paths.options[COVER_MAX_DEPTH]));
        RG_TRY(rg_add_to_sums(&p->sums, &p->paths, rg_list_crossings(&p->run, leg, arena), arena));
    }
    return RG_OK;
}

static rg_status differentiate(const rg_job *job, rg_arena *arena) {
    replay p;
    begin_rays(&p.run, job, arena);
    rg_port_data *ports = p.run.flight.job.ports;
    int64_t steps = p.run.most * (int64_t)job->options[COVER_MAX_DEPTH];
    int64_t anchors = job->options[COVER_SCATTERING] != 0 ? steps : 0;
    ports[COVER_STEPS] = (rg_port_data){rg_arena_take(arena, (size_t)steps * sizeof(int32_t)),
                                        .length = steps, .width = 1};
    ports[COVER_ANCHORS] =
        (rg_port_data){rg_arena_take(arena, 3 * (size_t)anchors * rg_dtype_size(job->precision)),
                       .length = anchors, .width = 3};
    p.paths = rg_crossings_job(&p.run);
    rg_stage stage = rg_op_radio_map_rays.stages[0];
    stage.kernel = &rg_cover_path_kernel;
    stage.ports[MATERIAL_FREQUENCY].times = "";
    rg_open_sums(&p.sums, &stage, &p.paths, arena);
    RG_TRY(rg_fly_cover(&p.run, evaluate_crossings, &p, arena));
    rg_close_sums(&p.sums, arena);
    return RG_OK;
}

static rg_status map_rays(const rg_job *job, rg_arena *arena) {
    return job->pass == RG_FORWARD ? add_powers(job, arena) : differentiate(job, arena);
}

static rg_status resolve_rays(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'B', (int64_t)call->options[COVER_MAX_DEPTH]);
    return rg_resolve_cover(call, plan);
}

enum { DIFFUSE = COVER_ARRAYS, GEOMETRY, RESULTS = GEOMETRY + 2, SCENE = RESULTS + 2 };

const rg_op rg_op_radio_map_rays = {
    .name = "radio_map_rays",
    .holder = &rg_scene_holder,
    .arrays = {RG_COVER_ARRAYS, RG_DIFFUSE_ARRAY(RG_DIFFERENTIABLE), RG_MIRROR_GEOMETRY,
               RG_COVER_RESULTS, RG_MIRROR_SCENE_ARRAYS},
    .options = {RG_COVER_OPTIONS,
                {"max_depth", 2, 0, RG_MAX_PATH_BOUNCES, true},
                {"line_of_sight", 1, 0, 1, true},
                {"reflection", 1, 0, 1, true},
                {"scattering", 1, 0, 1, true}},
    .resolve = resolve_rays,
    .check = rg_check_ray_map,
    .stages = {
        {.procedure = map_rays,
         .differentiates = true,
         .ports = {
             RG_MIRROR_PORTS(GEOMETRY, SCENE, "B"), RG_FLIGHT_PORTS(SCENE),
             RG_MATERIAL_PORTS(COVER_ARRAY_MATERIALS, 1, "B"),
             RG_COVER_PORTS(RESULTS), [PATH_FACE_MATERIAL] = {RG_READS, COVER_ARRAY_FACE_MATERIAL},
             [COVER_DIFFUSE] = {RG_READS, DIFFUSE, 1, 0, "B"}}}}};

RG_TYPED_METHODS(rg_scene_radio_map_rays, radio_map_rays, rg_scene, rg_ray_map)
