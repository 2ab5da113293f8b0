/* The operation penetrate: lists the faces that segments cross, and evaluates each as a hit. */
#include "backend/atomic.h"
#include "backend/task.h"
#include "scene/face_ids.h"
#include "visibility/sight.h"

/* The search's ports have the numbers of their arrays. */
enum { ORIGINS, TARGETS, ACTIVE, VERTICES, TRANSFORMS, MESH_UV };
enum { COUNT = MESH_UV + 1, REACHED, OVERFLOWED, DISTANCE, DIRECTION };
enum { T = DIRECTION + 1, SHAPE_ID, PRIM_ID, GLOBAL_PRIM_ID, P, BARYCENTRIC, GEO_N, N, UV, VALID };
enum { FAILED = VALID + 1, SHAPE_ROWS, FACES, FACE_UV, NORMAL_SUMS };

typedef struct listing {
    rg_job job;
    rg_hit_lists lists;
    rg_face_index index;
    int32_t *counts, *failed;
    bool is_strict;
} listing;

RG_INLINE double length_of(const rg_job *job, int64_t row) {
    const rg_port_data *origins = &job->ports[ORIGINS], *targets = &job->ports[TARGETS];
    double square = 0;
    for (int k = 0; k < 3; k++) {
        double step = (double)((const float *)targets->value)[3 * rg_row_in(targets, row) + k] -
                      ((const float *)origins->value)[3 * rg_row_in(origins, row) + k];
        square += step * step;
    }
    return sqrt(square);
}

RG_INLINE void set_flag(const rg_job *job, int port, int64_t row, bool value) {
    if (job->ports[port].value)
        ((uint8_t *)job->ports[port].value)[row] = value;
}

/* Clears the spare slots, and turns shares of the segment into distances. */
RG_INLINE void close_list(const listing *l, int64_t row, int32_t count) {
    int64_t capacity = l->lists.capacity;
    int32_t *restrict ids = l->lists.ids + row * capacity;
    float *restrict t = l->lists.t + row * capacity;
    for (int64_t k = count; k < capacity; k++)
        ids[k] = -1;
    if (!(l->job.wanted & RG_BIT(T)))
        return;
    double length = length_of(&l->job, row);
    for (int64_t k = 0; k < count; k++)
        t[k] = (float)(t[k] * length);
    for (int64_t k = count; k < capacity; k++)
        t[k] = INFINITY;
}

RG_INLINE void derive_from_ids(const listing *l, int64_t begin, int64_t end) {
    const rg_port_data *ports = l->job.ports;
    rg_found_faces found = {l->index, l->lists.ids, (int32_t *)ports[SHAPE_ID].value,
                            (int32_t *)ports[PRIM_ID].value, (uint8_t *)ports[VALID].value};
    rg_split_face_ids(&found, begin * l->lists.capacity, end * l->lists.capacity);
}

RG_INLINE void close_lists(const listing *l, int64_t begin, int64_t end) {
    int32_t *counts = l->counts, capacity = l->lists.capacity;
    bool failed = false;
    for (int64_t row = begin; row < end; row++) {
        bool inert = counts[row] == RG_INERT_SEGMENT, overflow = counts[row] == capacity;
        failed |= overflow | (inert && rg_is_active(&l->job.ports[ACTIVE], row));
        set_flag(&l->job, REACHED, row, !inert && !overflow);
        set_flag(&l->job, OVERFLOWED, row, overflow);
        counts[row] = inert ? 0 : counts[row] + !overflow;
        close_list(l, row, counts[row]);
    }
    derive_from_ids(l, begin, end);
    if (failed)
        rg_raise(l->failed, 1);
}

RG_INLINE void note_failure(const listing *l, int64_t begin, int64_t end) {
    if (begin == 0)
        set_flag(&l->job, FAILED, 0, *l->failed);
    if (!l->is_strict || !*l->failed)
        return;
    end = RG_MIN(end, l->job.rows);
    for (int64_t row = begin; row < end; row++) {
        set_flag(&l->job, REACHED, row, false);
        l->counts[row] = 0;
        close_list(l, row, 0);
    }
    derive_from_ids(l, begin, end);
}

RG_RANGE_TASK(close_lists, listing)
RG_RANGE_TASK(note_failure, listing)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "mesh/normal_sums.h"
#include "scene/ports.h"
#include "scene/search.h"
#include "visibility/span.h"

RG_ROW_BUILDS(rg_span_kernel);
RG_ROW_BUILDS(rg_normal_sums_kernel);
RG_ROW_BUILDS(rg_hit_kernel);

/* An output's memory, or scratch if it is not wanted. */
static void *room_for(const rg_job *job, int port, int64_t count, rg_arena *arena) {
    return job->wanted & RG_BIT(port) ? job->ports[port].value
                                      : rg_arena_take(arena, (size_t)count * sizeof(int32_t));
}

static rg_status list_crossings(const rg_job *job, rg_arena *arena) {
    const rg_scene *scene = job->object;
    bool inset = job->options[PENETRATE_INSET] != 0;
    int32_t capacity = (int32_t)job->options[PENETRATE_CAPACITY];
    int32_t failed;
    listing l = {*job, .lists.capacity = capacity, .index = rg_face_index_of(scene),
                 .is_strict = job->options[PENETRATE_STRICT] != 0};
    rg_segment_rules rules = {.spares_end = {false, inset},
                              .crosses_once = true,
                              .least_size = rg_least_point_size(scene),
                              .inset = inset ? (float)scene->diagonal : 0,
                              .lists_hits = true};
    l.lists.ids = room_for(job, GLOBAL_PRIM_ID, job->rows * capacity, arena);
    l.lists.t = room_for(job, T, job->rows * capacity, arena);
    rules.lists = l.lists;
    l.counts = room_for(job, COUNT, job->rows, arena);
    l.failed = arena->queue ? rg_arena_take(arena, sizeof failed) : &failed;
    rg_ray_batch batch = {.world = &scene->world,
                          .precision = job->precision,
                          .origins = job->ports[ORIGINS],
                          .directions = job->ports[TARGETS],
                          .active = job->ports[ACTIVE],
                          .id = l.counts,
                          .segments = &rules};
    rg_fill(arena, l.failed, 0, sizeof failed);
    RG_TRY(rg_search_rows(job, &batch, &RG_TASK_OF(close_lists), &l, arena));
    launch_note_failure(arena, l.is_strict ? RG_MAX(job->rows, 1) : 1, &l);
    return RG_OK;
}

static rg_status set_capacity(const rg_call *call, rg_plan *plan) {
    int64_t capacity = (int64_t)call->options[PENETRATE_CAPACITY];
    if (rg_dim(&plan->dims, 'N') * capacity > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "rows times capacity must be under 2^31, not %lld",
                       (long long)(rg_dim(&plan->dims, 'N') * capacity));
    rg_set_dim(&plan->dims, 'D', capacity);
    return RG_OK;
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define WINNER (RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE)
#define SAME(role, array) [array] = {role, array}

const rg_op rg_op_penetrate = {
    .name = "penetrate",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {{"origins", "N,3", RG_DIFFERENTIABLE},
               {"targets", "N,3", RG_DIFFERENTIABLE},
               RG_ACTIVE_ARRAY,
               RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),
               RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),
               RG_HELD_BY_SCENE("uv", "U,2", RG_SCENE_UV),
               {"count", "N", RG_OUTPUT, RG_INDEX},
               {"reached_target", "N", RG_OUTPUT | RG_SAVED, RG_FLAG},
               {"overflow", "N", RG_OUTPUT | RG_SAVED, RG_FLAG},
               {"distance", "N", SMOOTH},
               {"direction", "N,3", SMOOTH},
               {"t", "N,D", SMOOTH},
               {"shape_id", "N,D", WINNER, RG_INDEX, 'S'},
               {"prim_id", "N,D", RG_OUTPUT, RG_INDEX},
               {"global_prim_id", "N,D", WINNER, RG_INDEX, 'G'},
               {"p", "N,D,3", SMOOTH},
               {"barycentric", "N,D,3", SMOOTH},
               {"geo_n", "N,D,3", SMOOTH},
               {"n", "N,D,3", SMOOTH},
               {"uv", "N,D,2", SMOOTH},
               {"valid", "N,D", RG_OUTPUT, RG_FLAG},
               {"failed", "", RG_OUTPUT | RG_TIES_ROWS, RG_FLAG},
               RG_HIT_SCENE_ARRAYS},
    .options = {{"capacity", 3, 0, RG_MAX_PENETRATIONS, true},
                {"inset", 0, 0, 1, true},
                {"strict", 0, 0, 1, true, .ties_rows = true}},
    .resolve = set_capacity,
    .stages = {
        {.procedure = list_crossings,
         .rows = 'N',
         .ports = {SAME(RG_READS, ORIGINS), SAME(RG_READS, TARGETS), SAME(RG_READS, ACTIVE),
                   SAME(RG_WRITES, COUNT), SAME(RG_WRITES, REACHED), SAME(RG_WRITES, OVERFLOWED),
                   SAME(RG_WRITES_IF_FLOAT32, T), SAME(RG_WRITES, SHAPE_ID),
                   SAME(RG_WRITES, PRIM_ID), SAME(RG_WRITES, GLOBAL_PRIM_ID),
                   SAME(RG_WRITES, VALID), SAME(RG_WRITES, FAILED)}},
        {.kernel = &rg_span_kernel,
         .rows = 'N',
         .ports = {{RG_READS, ORIGINS},
                   {RG_READS, TARGETS},
                   {RG_READS, REACHED},
                   {RG_READS, OVERFLOWED},
                   {RG_WRITES, DISTANCE},
                   {RG_WRITES, DIRECTION}}},
        RG_NORMAL_SUMS_STAGE(VERTICES, FACES, NORMAL_SUMS),
        {.kernel = &rg_hit_kernel,
         .rows = 'N',
         .slots = 'D',
         .ports = {RG_HIT_PORTS(ORIGINS, DIRECTION, 1)}}}};

rg_status rg_scene_penetrate(const rg_scene *scene, rg_penetration *arrays, rg_context *context) {
    RG_REQUIRE(arrays);
    bool failed = false;
    rg_penetration call = *arrays;
    if (call.status && call.origins.device != RG_CPU)
        return RG_FAIL(RG_UNSUPPORTED, "status is for the CPU; on a device, ask for failed");
    if (!call.failed.dtype && call.status)
        call.failed = RG_SCALAR(&failed);
    RG_TRY(rg_run_typed(&rg_op_penetrate, RG_FORWARD, scene, &call, &call, context));
    arrays->version = call.version;
    if (call.status && !(context && context->measure) && *(const uint8_t *)call.failed.data)
        *call.status |= call.status_bit;
    return RG_OK;
}

rg_status rg_scene_penetrate_vjp(const rg_scene *scene, const rg_penetration *arrays,
                                 const rg_penetration *gradients, rg_context *context) {
    return rg_run_typed(&rg_op_penetrate, RG_VJP, scene, arrays, gradients, context);
}

rg_status rg_scene_penetrate_jvp(const rg_scene *scene, const rg_penetration *arrays,
                                 const rg_penetration *tangents, rg_context *context) {
    return rg_run_typed(&rg_op_penetrate, RG_JVP, scene, arrays, tangents, context);
}
#endif
