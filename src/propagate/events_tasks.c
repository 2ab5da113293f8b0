/* The operation wedge_events. */
#include "backend/task.h"
#include "propagate/flight.h"

/* The hits of one chunk of rays, and the list of all. */
typedef struct event_list {
    const int32_t *faces, *face_materials;
    int32_t *ends; /* each ray's events, and then their running sum */
    int64_t *total;
    int32_t *count, *rays, *depths, *prims, *prefixes;
    int64_t first_ray, stride, chunk, slots, capacity, materials;
} event_list;

RG_KERNEL void count_events(const event_list *e, int64_t i) {
    int32_t count = 0;
    for (bool goes_on = true; goes_on && count < e->slots && e->faces[i * e->slots + count] >= 0;
         count++) {
        int32_t material =
            e->face_materials ? e->face_materials[e->faces[i * e->slots + count]] : 0;
        goes_on = material >= 0 && material < e->materials;
    }
    e->ends[i] = count;
}

RG_TASK(count_events, event_list)

RG_KERNEL void list_events(const event_list *e, int64_t i) {
    const int32_t *faces = e->faces + i * e->slots;
    int64_t at = *e->total + (i ? e->ends[i - 1] : 0),
            end = RG_MIN(*e->total + e->ends[i], e->capacity);
    for (int32_t depth = 0; at < end; at++, depth++) {
        if (e->rays)
            e->rays[at] = (int32_t)(e->first_ray + i * e->stride);
        if (e->depths)
            e->depths[at] = depth;
        if (e->prims)
            e->prims[at] = faces[depth];
        for (int32_t slot = 0; e->prefixes && slot <= depth; slot++)
            e->prefixes[at * e->slots + slot] = faces[slot];
    }
}

RG_TASK(list_events, event_list)

RG_KERNEL void total_events(const event_list *e, int64_t index) {
    (void)index;
    *e->total += e->ends[e->chunk - 1];
    if (e->count)
        *e->count = (int32_t)RG_MIN(*e->total, (int64_t)INT32_MAX);
}

RG_TASK(total_events, event_list)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "propagate/emitter_arrays.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_event_kernel);

enum { CAPACITY = EMITTER_OPTIONS, STRIDE };
enum { EVENT_DEPTH = EVENT_RAY + 1, EVENT_PRIM };

static rg_job strided_job(const rg_job *job) {
    rg_job own = rg_emitter_job(job, job->options);
    own.options[RAYS_STRIDE] = job->options[STRIDE];
    return own;
}

static int32_t *blanked(const rg_job *job, int port, uint8_t byte, rg_arena *arena) {
    const rg_port_data *p = &job->ports[port];
    if (p->value)
        rg_fill(arena, p->value, byte, (size_t)(p->length * p->width) * sizeof(int32_t));
    return p->value;
}

static rg_status find_events(const rg_job *job, rg_arena *arena) {
    rg_flight flight = {strided_job(job), .legs = (int)rg_dim(&job->dims, 'B')};
    rg_port_data *ports = flight.job.ports;
    const double *options = flight.job.options;
    event_list e = {.face_materials = ports[PATH_FACE_MATERIAL].value,
                    .count = blanked(job, EVENT_COUNT, 0, arena),
                    .rays = blanked(job, EVENT_RAY, 0xff, arena),
                    .depths = blanked(job, EVENT_DEPTH, 0xff, arena),
                    .prims = blanked(job, EVENT_PRIM, 0xff, arena),
                    .prefixes = blanked(job, PATH_FACES, 0xff, arena),
                    .stride = (int64_t)options[RAYS_STRIDE],
                    .slots = flight.legs,
                    .capacity = rg_dim(&job->dims, 'K'),
                    .materials = rg_dim(&job->dims, 'M')};
    int64_t first = ((int64_t)options[RAYS_FIRST] + e.stride - 1) / e.stride;
    int64_t end = ((int64_t)(options[RAYS_FIRST] + options[RAYS_COUNT]) + e.stride - 1) / e.stride;
    int64_t most = RG_MIN(end - first, RG_CHUNK_ROWS);
    size_t face_bytes = (size_t)(most * e.slots) * sizeof(int32_t);
    memset(ports + CHAIN_T, 0, RG_MATERIAL_ARRAY_COUNT * sizeof *ports); /* they would be results */
    e.faces = ports[PATH_FACES].value = rg_arena_take(arena, face_bytes);
    e.ends = rg_arena_take(arena, (size_t)most * sizeof *e.ends);
    e.total = rg_arena_take(arena, sizeof *e.total);
    rg_reserve_flight(&flight, most, arena);
    rg_fill(arena, e.total, 0, sizeof *e.total);
    for (int64_t at = first, mark = (int64_t)arena->used; at < end; at += most) {
        e.first_ray = at * e.stride;
        e.chunk = RG_MIN(most, end - at);
        rg_fill(arena, ports[PATH_FACES].value, 0xff, face_bytes);
        rg_fly(&flight, e.first_ray, e.chunk, arena);
        launch_count_events(arena, e.chunk, &e);
        rg_scan(e.ends, e.chunk, arena);
        arena->used = (size_t)mark;
        launch_list_events(arena, e.chunk, &e);
        launch_total_events(arena, 1, &e);
        if (arena->measuring)
            break;
        RG_TRY(rg_report_progress(&job->watch,
                                  (double)(at + e.chunk - first) / (double)(end - first)));
    }
    return RG_OK;
}

extern const rg_op rg_op_wedge_events;

static rg_status evaluate_events(const rg_job *job, rg_arena *arena) {
    rg_stage stage = rg_op_wedge_events.stages[1];
    stage.kernel = &rg_event_kernel;
    rg_job rows = strided_job(job);
    return rg_run_stage(&stage, &rows, arena);
}

static rg_status resolve_events(const rg_call *call, rg_plan *plan) {
    RG_TRY(rg_resolve_emitter(call, plan, call->options));
    if (rg_dim(&plan->dims, 'R') > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "samples must be under 2^31 for wedge events");
    rg_set_dim(&plan->dims, 'K', (int64_t)call->options[CAPACITY]);
    return RG_OK;
}

enum {
    COUNT = EMITTER_ARRAYS,
    RAY,
    DEPTH,
    PRIM,
    PREFIX,
    POINT,
    NORMAL,
    DIRECTION,
    IMAGE,
    DEPARTURE
};
enum { POWER = DEPARTURE + 1, SCENE };

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define WINNER (RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE)

const rg_op rg_op_wedge_events = {
    .name = "wedge_events",
    .holder = &rg_scene_holder,
    .arrays = {RG_EMITTER_ARRAYS(RG_DIFFERENTIABLE),
               {"count", "", RG_OUTPUT, RG_INDEX},
               {"ray_index", "K", WINNER, RG_INDEX, 'R'},
               {"bounce_depth", "K", RG_OUTPUT, RG_INDEX},
               {"prim_id", "K", RG_OUTPUT, RG_INDEX},
               {"prefix", "K,B", WINNER, RG_INDEX, 'G'},
               {"hit_point", "K,3", SMOOTH},
               {"normal", "K,3", SMOOTH},
               {"direction", "K,3", SMOOTH},
               {"source_point", "K,3", SMOOTH},
               {"initial_direction", "K,3", SMOOTH},
               {"src_power", "K", SMOOTH},
               RG_MIRROR_SCENE_ARRAYS},
    .options = {RG_EMITTER_OPTIONS,
                {"capacity", 0, 0, INT32_MAX, true},
                {"stride", 1, 1, INT32_MAX, true}},
    .resolve = resolve_events,
    .check = rg_check_materials,
    .stages = {
        {.procedure = find_events,
         .rows = 'N',
         .ports = {RG_EMITTER_PORTS(SCENE), [PATH_FACES] = {RG_WRITES, PREFIX},
                   [EVENT_COUNT] = {RG_WRITES, COUNT}, [EVENT_RAY] = {RG_WRITES, RAY},
                   [EVENT_DEPTH] = {RG_WRITES, DEPTH}, [EVENT_PRIM] = {RG_WRITES, PRIM}}},
        {.procedure = evaluate_events,
         .differentiates = true,
         .rows = 'K',
         .ports = {RG_EMITTER_PORTS(SCENE), [PATH_FACES] = {RG_READS, PREFIX},
                   [EVENT_RAY] = {RG_READS, RAY}, [EVENT_POINT] = {RG_WRITES, POINT},
                   [EVENT_NORMAL] = {RG_WRITES, NORMAL}, [EVENT_DIRECTION] = {RG_WRITES, DIRECTION},
                   [EVENT_IMAGE] = {RG_WRITES, IMAGE}, [EVENT_DEPARTURE] = {RG_WRITES, DEPARTURE},
                   [EVENT_POWER] = {RG_WRITES, POWER}}}}};

RG_TYPED_METHODS(rg_scene_wedge_events, wedge_events, rg_scene, rg_wedge_events)
#endif
