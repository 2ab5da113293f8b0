/* The operations that stop at one hit: intersect, shadow_test and visible. */
#include "backend/stage.h"
#include "surfels/ports.h"

RG_FLOAT_BUILDS(rg_range_function, rg_trace_surfels);
RG_ROW_BUILDS(rg_disc_kernel);

enum { LEAST_RAYS = 256, MOST_RAYS = 8192 };

rg_surfel_search rg_start_surfel_search(const rg_job *job, rg_surfel_goal goal) {
    const rg_surfel_cloud *cloud = job->object;
    static const rg_segment_rules whole_segments;
    rg_surfel_search search = {cloud, goal, rg_rays_in_cloud(job, cloud)};
    search.rays.segments = goal == RG_ANY_BETWEEN ? &whole_segments : NULL;
    return search;
}

void rg_search_surfels(void *search, int64_t begin, int64_t end) {
    rg_trace_surfels[rg_simd_level()](search, begin, end);
}

static void *output(const rg_job *job, int port) {
    return job->wanted & RG_BIT(port) ? job->ports[port].value : NULL;
}

static rg_status find(const rg_job *job, rg_arena *arena, rg_surfel_goal goal) {
    if (arena->queue) {
        rg_launch_surfel_search(job, goal, NULL, arena);
        return RG_OK;
    }
    rg_surfel_search search = rg_start_surfel_search(job, goal);
    *(goal == RG_NEAREST ? &search.valid : &search.rays.blocked) = output(job, FOUND_FLAG);
    search.rays.id = output(job, FOUND_ID);
    search.rays.t = output(job, FOUND_T);
    return rg_for_each(arena->measuring ? 0 : job->rows, rg_grain(job->rows, LEAST_RAYS, MOST_RAYS),
                       rg_search_surfels, &search, &job->watch);
}

static rg_status find_nearest(const rg_job *job, rg_arena *arena) {
    return find(job, arena, RG_NEAREST);
}

static rg_status find_any(const rg_job *job, rg_arena *arena) { return find(job, arena, RG_ANY); }

static rg_status find_between(const rg_job *job, rg_arena *arena) {
    return find(job, arena, RG_ANY_BETWEEN);
}

void rg_set_disc_options(rg_job *job) {
    const rg_surfel_cloud *cloud = job->object;
    job->options[DISC_ALPHA_CAP] = cloud->options.alpha_cap;
    job->options[DISC_FACE_FORWARD] = cloud->options.face_forward;
}

static rg_status evaluate(const rg_job *job, rg_arena *arena) {
    rg_stage discs = {.kernel = &rg_disc_kernel};
    for (int port = CENTERS; port <= VALUES; port++)
        discs.ports[port].terms = 1;
    rg_job rows = *job;
    rg_set_disc_options(&rows);
    return rg_run_stage(&discs, &rows, arena);
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

enum { T = SURFEL_PORTS, ID, P, N, UV, WEIGHT, HIT_OPACITY, ALPHA, VALUE, VALID };

const rg_op rg_op_surfel_intersect = {
    .name = "surfel_intersect",
    .independent_rows = true,
    .holder = &rg_surfel_holder,
    .arrays = {RG_SURFEL_INPUTS,
               {"t", "N", SMOOTH},
               {"surfel_id", "N", RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE, RG_INDEX, 'M'},
               {"p", "N,3", SMOOTH},
               {"n", "N,3", SMOOTH},
               {"local_uv", "N,2", SMOOTH},
               {"gaussian_weight", "N", SMOOTH},
               {"opacity", "N", SMOOTH},
               {"alpha", "N", SMOOTH},
               {"value", "N", SMOOTH},
               {"valid", "N", RG_OUTPUT, RG_FLAG}},
    .stages = {
        {.procedure = find_nearest,
         .rows = 'N',
         .ports = {RG_SURFEL_RAY_PORTS, [FOUND_FLAG] = {RG_WRITES, VALID},
                   [FOUND_ID] = {RG_WRITES, ID}, [FOUND_T] = {RG_WRITES_IF_FLOAT32, T}}},
        {.procedure = evaluate,
         .differentiates = true,
         .rows = 'N',
         .ports = {{RG_READS, RAY_ORIGINS},
                   {RG_READS, RAY_DIRECTIONS},
                   [CENTERS] = {RG_READS, CENTERS, 1},
                   [TANGENT_U] = {RG_READS, TANGENT_U, 1},
                   [TANGENT_V] = {RG_READS, TANGENT_V, 1},
                   [OPACITY] = {RG_READS, OPACITY, 1, RG_BIT(DISC_OPACITY) | RG_BIT(DISC_ALPHA)},
                   [VALUES] = {RG_READS, VALUES, 1, RG_BIT(DISC_VALUE)},
                   [DISC_ID] = {RG_READS, ID},
                   [DISC_T] = {RG_WRITES, T},
                   [DISC_P] = {RG_WRITES, P},
                   [DISC_N] = {RG_WRITES, N},
                   [DISC_UV] = {RG_WRITES, UV},
                   [DISC_WEIGHT] = {RG_WRITES, WEIGHT},
                   [DISC_OPACITY] = {RG_WRITES, HIT_OPACITY},
                   [DISC_ALPHA] = {RG_WRITES, ALPHA},
                   [DISC_VALUE] = {RG_WRITES, VALUE}}}}};

const rg_op rg_op_surfel_shadow_test = {
    .name = "surfel_shadow_test",
    .independent_rows = true,
    .holder = &rg_surfel_holder,
    .arrays = {RG_SURFEL_RAY_ARRAYS(0), {"blocked", "N", RG_OUTPUT, RG_FLAG}},
    .stages = {{.procedure = find_any,
                .rows = 'N',
                .ports = {RG_SURFEL_RAY_PORTS, [FOUND_FLAG] = {RG_WRITES, RAY_PORTS}}}}};

enum { START, END, ACTIVE, VISIBLE };

const rg_op rg_op_surfel_visible = {.name = "surfel_visible",
                                    .independent_rows = true,
                                    .holder = &rg_surfel_holder,
                                    .arrays = {{"start", "N,3"},
                                               {"end", "N,3"},
                                               {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG},
                                               {"visible", "N", RG_OUTPUT, RG_FLAG}},
                                    .stages = {{.procedure = find_between,
                                                .rows = 'N',
                                                .ports = {{RG_READS, START},
                                                          {RG_READS, END},
                                                          [RAY_ACTIVE] = {RG_READS, ACTIVE},
                                                          [FOUND_FLAG] = {RG_WRITES, VISIBLE}}}}};

RG_TYPED_METHODS(rg_surfel_cloud_intersect, surfel_intersect, rg_surfel_cloud, rg_surfel_hits)
RG_TYPED_QUERY(rg_surfel_cloud_shadow_test, surfel_shadow_test, rg_surfel_cloud,
               rg_surfel_shadow_test)
RG_TYPED_QUERY(rg_surfel_cloud_visible, surfel_visible, rg_surfel_cloud, rg_surfel_visible)
