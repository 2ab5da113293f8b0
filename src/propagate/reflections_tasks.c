/* The operation trace_reflections. */
#include "backend/task.h"
#include "propagate/flight.h"
#include "scene/face_ids.h"

/* The results of one chunk. */
typedef struct chains {
    rg_found_faces found;
    int32_t *faces, *counts, *last_face;
    void *t, *last_t, *vectors[3], *last_vectors[2];
    int64_t slots;
    rg_dtype precision;
} chains;

RG_KERNEL void fill_with_infinity(void *values, rg_dtype precision, int64_t begin, int64_t end) {
    for (int64_t i = begin; values && precision == RG_FLOAT32 && i < end; i++)
        ((float *)values)[i] = INFINITY;
    for (int64_t i = begin; values && precision == RG_FLOAT64 && i < end; i++)
        ((double *)values)[i] = INFINITY;
}

RG_KERNEL void fill_rows(void *values, int byte, size_t row_bytes, int64_t begin, int64_t end) {
    if (values)
        memset((char *)values + (size_t)begin * row_bytes, byte, (size_t)(end - begin) * row_bytes);
}

RG_KERNEL void blank_chains(const chains *c, int64_t begin, int64_t end) {
    size_t vector_bytes = 3 * rg_dtype_size(c->precision);
    fill_with_infinity(c->t, c->precision, begin * c->slots, end * c->slots);
    fill_with_infinity(c->last_t, c->precision, begin, end);
    fill_rows(c->faces, 0xff, sizeof(int32_t), begin * c->slots, end * c->slots);
    fill_rows(c->last_face, 0xff, sizeof(int32_t), begin, end);
    for (int k = 0; k < 3; k++)
        fill_rows(c->vectors[k], 0, vector_bytes, begin * c->slots, end * c->slots);
    for (int k = 0; k < 2; k++)
        fill_rows(c->last_vectors[k], 0, vector_bytes, begin, end);
}

RG_RANGE_TASK(blank_chains, chains)

RG_KERNEL void describe_chains(const chains *c, int64_t begin, int64_t end) {
    rg_split_face_ids(&c->found, begin * c->slots, end * c->slots);
    for (int64_t i = begin; c->counts && i < end; i++) {
        int32_t count = 0;
        for (int64_t slot = 0; slot < c->slots; slot++)
            count += c->faces[i * c->slots + slot] >= 0;
        c->counts[i] = count;
    }
}

RG_RANGE_TASK(describe_chains, chains)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "scene/search.h"

RG_ROW_BUILDS(rg_chain_kernel);

enum { HOST_CHUNK = 1 << 17, DEVICE_CHUNK = 1 << 20 };

static void *chunk_of(rg_flight *flight, const rg_job *job, int port, int64_t first, size_t size) {
    flight->job.ports[port] = rg_rows_from(job->ports[port], first, size);
    return flight->job.ports[port].value;
}

static chains chains_from(rg_flight *flight, const rg_job *job, int64_t first) {
    size_t size = rg_dtype_size(job->precision), id = sizeof(int32_t);
    chains c = {{rg_face_index_of(job->object), NULL, chunk_of(flight, job, CHAIN_SHAPE, first, id),
                 chunk_of(flight, job, CHAIN_PRIM, first, id),
                 chunk_of(flight, job, CHAIN_VALID, first, 1)},
                .faces = chunk_of(flight, job, PATH_FACES, first, id),
                .counts = chunk_of(flight, job, CHAIN_COUNT, first, id),
                .last_face = chunk_of(flight, job, CHAIN_LAST_FACE, first, id),
                .t = chunk_of(flight, job, CHAIN_T, first, size),
                .last_t = chunk_of(flight, job, CHAIN_LAST_T, first, size),
                .slots = rg_dim(&job->dims, 'B'),
                .precision = job->precision};
    for (int k = 0; k < 3; k++)
        c.vectors[k] = chunk_of(flight, job, CHAIN_POINT + k, first, size);
    for (int k = 0; k < 2; k++)
        c.last_vectors[k] = chunk_of(flight, job, CHAIN_LAST_ORIGIN + k, first, size);
    flight->tmin = rg_rows_from(job->ports[CHAIN_TMIN], first, size);
    flight->tmax = rg_rows_from(job->ports[CHAIN_TMAX], first, size);
    return c;
}

rg_status rg_trace_chains(const rg_job *job, bool trailing, rg_arena *arena) {
    int64_t slots = rg_dim(&job->dims, 'B');
    int64_t most = RG_MIN(job->rows, arena->queue ? DEVICE_CHUNK : HOST_CHUNK);
    rg_flight flight = {*job, .legs = (int)slots + trailing, .before = &RG_TASK_OF(blank_chains),
                        .after = &RG_TASK_OF(describe_chains)};
    flight.job.options[RAYS_STRIDE] = 1;
    rg_reserve_flight(&flight, most, arena);
    int32_t *spare_faces = job->wanted & RG_BIT(PATH_FACES)
                               ? NULL
                               : rg_arena_take(arena, (size_t)(most * slots) * sizeof(int32_t));
    for (int64_t first = 0; first < job->rows && !arena->measuring; first += most) {
        chains c = chains_from(&flight, job, first);
        c.found.ids = c.faces = spare_faces ? spare_faces : c.faces;
        flight.job.ports[PATH_FACES].value = c.faces;
        flight.arguments = &c;
        int64_t rays = RG_MIN(most, job->rows - first);
        rg_fly(&flight, first, rays, arena);
        flight.arguments = NULL;
        RG_TRY(rg_report_progress(&job->watch, (double)(first + rays) / (double)job->rows));
    }
    return RG_OK;
}

extern const rg_op rg_op_trace_reflections;

enum { MAX_BOUNCES, TRAILING };

static rg_status follow_rays(const rg_job *job, rg_arena *arena) {
    if (job->pass == RG_FORWARD) {
        bool ends_wanted = job->wanted & (RG_BIT(CHAIN_LAST_T) | RG_BIT(CHAIN_LAST_FACE));
        return rg_trace_chains(job, ends_wanted && job->options[TRAILING] != 0, arena);
    }
    rg_stage stage = rg_op_trace_reflections.stages[0];
    stage.kernel = &rg_chain_kernel;
    rg_job rows = *job;
    return rg_run_stage(&stage, &rows, arena);
}

static rg_status count_slots(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'B', (int64_t)call->options[MAX_BOUNCES]);
    rg_set_dim(&plan->dims, 'Q', (int64_t)call->options[MAX_BOUNCES] + 1);
    return RG_OK;
}

enum { ORIGINS, DIRECTIONS, TMIN, TMAX, ACTIVE, GEOMETRY, COUNT = GEOMETRY + 2, VALID, T, POINT };
enum {
    NORMAL = POINT + 1,
    IMAGE,
    SHAPE,
    PRIM,
    FACE,
    LAST_ORIGIN,
    LAST_DIRECTION,
    LAST_T,
    LAST_FACE
};
enum { SCENE = LAST_FACE + 1 };

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define WINNER (RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE)

const rg_op rg_op_trace_reflections = {
    .name = "trace_reflections",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {{"origins", "N,3", RG_DIFFERENTIABLE},
               {"directions", "N,3", RG_DIFFERENTIABLE},
               {"tmin", "N", RG_OPTIONAL | RG_NOT_NEGATIVE},
               {"tmax", "N", RG_OPTIONAL},
               {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG},
               RG_MIRROR_GEOMETRY,
               {"bounce_count", "N", RG_OUTPUT, RG_INDEX},
               {"valid", "N,B", RG_OUTPUT, RG_FLAG},
               {"t", "N,B", SMOOTH},
               {"hit_point", "N,B,3", SMOOTH},
               {"geo_normal", "N,B,3", SMOOTH},
               {"image_source", "N,B,3", SMOOTH},
               {"shape_id", "N,B", RG_OUTPUT, RG_INDEX},
               {"prim_id", "N,B", RG_OUTPUT, RG_INDEX},
               {"global_prim_id", "N,B", WINNER, RG_INDEX, 'G'},
               {"trailing_origin", "N,3", SMOOTH},
               {"trailing_dir", "N,3", SMOOTH},
               {"trailing_t", "N", SMOOTH},
               {"trailing_prim", "N", WINNER, RG_INDEX, 'G'},
               RG_MIRROR_SCENE_ARRAYS},
    .options = {{"max_bounces", 2, 0, RG_MAX_BOUNCES, true}, {"trailing", 0, 0, 1, true}},
    .resolve = count_slots,
    .stages = {{.procedure = follow_rays,
                .differentiates = true,
                .rows = 'N',
                .ports = {RG_MIRROR_PORTS(GEOMETRY, SCENE, "Q"),
                          RG_FLIGHT_PORTS(SCENE),
                          [PATH_FACES] = {RG_WRITES, FACE},
                          [PATH_SOURCE] = {RG_READS, ORIGINS},
                          [PATH_DIRECTION] = {RG_READS, DIRECTIONS},
                          [PATH_ACTIVE] = {RG_READS, ACTIVE},
                          [CHAIN_TMIN] = {RG_READS, TMIN},
                          [CHAIN_TMAX] = {RG_READS, TMAX},
                          [CHAIN_COUNT] = {RG_WRITES, COUNT},
                          [CHAIN_VALID] = {RG_WRITES, VALID},
                          [CHAIN_SHAPE] = {RG_WRITES, SHAPE},
                          [CHAIN_PRIM] = {RG_WRITES, PRIM},
                          [CHAIN_T] = {RG_WRITES, T},
                          [CHAIN_POINT] = {RG_WRITES, POINT},
                          [CHAIN_NORMAL] = {RG_WRITES, NORMAL},
                          [CHAIN_IMAGE] = {RG_WRITES, IMAGE},
                          [CHAIN_LAST_ORIGIN] = {RG_WRITES, LAST_ORIGIN},
                          [CHAIN_LAST_DIRECTION] = {RG_WRITES, LAST_DIRECTION},
                          [CHAIN_LAST_T] = {RG_WRITES, LAST_T},
                          [CHAIN_LAST_FACE] = {RG_WRITES, LAST_FACE}}}}};

RG_TYPED_METHODS(rg_scene_trace_reflections, trace_reflections, rg_scene, rg_reflections)
#endif
