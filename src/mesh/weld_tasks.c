/* Finds vertices with equal coordinates. Stable sorts by one coordinate after another bring them
 * together, each run in order of index. */
#include "backend/task.h"

typedef struct welding {
    const void *vertices;
    int32_t *first;
    uint64_t *keys;
    int32_t *order, *runs_so_far, *leaders; /* the last by run */
    rg_dtype precision;
    int axis;
} welding;

/* Zeros of either sign are equal, and NaNs if their bits are. */
RG_KERNEL uint64_t coordinate_bits(const welding *w, int64_t vertex, int axis) {
    if (w->precision == RG_FLOAT32) {
        uint32_t bits = (uint32_t)to_bits(((const float *)w->vertices)[3 * vertex + axis]);
        return bits << 1 ? bits : 0;
    }
    double value = ((const double *)w->vertices)[3 * vertex + axis];
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits << 1 ? bits : 0;
}

RG_KERNEL void key_vertices(const welding *w, int64_t i) {
    w->order[i] = w->axis ? w->order[i] : (int32_t)i;
    w->keys[i] = coordinate_bits(w, w->order[i], w->axis);
}

RG_TASK(key_vertices, welding)

/* The keys are those of the last axis. */
RG_KERNEL void mark_new_vertices(const welding *w, int64_t i) {
    bool same = i > 0 && w->keys[i] == w->keys[i - 1];
    for (int axis = 0; axis < 2 && same; axis++)
        same = coordinate_bits(w, w->order[i], axis) == coordinate_bits(w, w->order[i - 1], axis);
    w->runs_so_far[i] = !same;
}

RG_TASK(mark_new_vertices, welding)

RG_KERNEL void list_leading_vertices(const welding *w, int64_t i) {
    if (i == 0 || w->runs_so_far[i] != w->runs_so_far[i - 1])
        w->leaders[w->runs_so_far[i] - 1] = w->order[i];
}

RG_TASK(list_leading_vertices, welding)

RG_KERNEL void follow_leading_vertices(const welding *w, int64_t i) {
    w->first[w->order[i]] = w->leaders[w->runs_so_far[i] - 1];
}

RG_TASK(follow_leading_vertices, welding)

#if RG_HOST
#include "base/operation.h"
#include "raygrad/mesh.h"

enum { VERTICES, FIRST };

static rg_status weld(const rg_job *job, rg_arena *arena) {
    size_t count = (size_t)job->rows;
    welding w = {job->ports[VERTICES].value, job->ports[FIRST].value, .precision = job->precision};
    w.keys = rg_arena_take(arena, count * sizeof *w.keys);
    w.order = rg_arena_take(arena, count * sizeof *w.order);
    for (size_t mark = arena->used; w.axis < 3; w.axis++, arena->used = mark) {
        launch_key_vertices(arena, job->rows, &w);
        rg_sort(w.keys, w.order, job->rows, 8 * (int)rg_dtype_size(job->precision), arena);
    }
    w.runs_so_far = rg_arena_take(arena, count * sizeof *w.runs_so_far);
    w.leaders = rg_arena_take(arena, count * sizeof *w.leaders);
    launch_mark_new_vertices(arena, job->rows, &w);
    rg_scan(w.runs_so_far, job->rows, arena);
    launch_list_leading_vertices(arena, job->rows, &w);
    launch_follow_leading_vertices(arena, job->rows, &w);
    return RG_OK;
}

static rg_status limit_vertices(const rg_call *call, rg_plan *plan) {
    (void)call;
    if (rg_dim(&plan->dims, 'V') > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "vertices is limited to 2^31 - 1 rows");
    return RG_OK;
}

const rg_op rg_op_weld_vertices = {
    .name = "weld_vertices",
    .arrays = {{"vertices", "V,3"}, {"first", "V", RG_OUTPUT, RG_INDEX}},
    .resolve = limit_vertices,
    .stages = {
        {.procedure = weld, .rows = 'V', .ports = {{RG_READS, VERTICES}, {RG_WRITES, FIRST}}}}};

RG_TYPED_FORWARD(rg_mesh_weld_vertices, weld_vertices, rg_welding)
#endif
