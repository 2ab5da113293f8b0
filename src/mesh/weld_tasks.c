/* Finds vertices with equal coordinates. To number their places, stable sorts by one coordinate
 * after another bring them together. */
#include "backend/task.h"
#include "mesh/weld.h"

typedef struct welding {
    const void *vertices;
    int32_t *first;
    uint64_t *keys;
    int32_t *order, *runs_so_far;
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

RG_KERNEL void number_vertex_places(const welding *w, int64_t i) {
    w->first[w->order[i]] = w->runs_so_far[i] - 1;
}

RG_TASK(number_vertex_places, welding)

#if RG_HOST
#include "base/operation.h"
#include "points/distinct.h"
#include "raygrad/mesh.h"

enum { VERTICES, FIRST };

static void find_runs(welding *w, int64_t count, rg_arena *arena) {
    w->keys = rg_arena_take(arena, (size_t)count * sizeof *w->keys);
    w->order = rg_arena_take(arena, (size_t)count * sizeof *w->order);
    for (size_t mark = arena->used; w->axis < 3; w->axis++, arena->used = mark) {
        launch_key_vertices(arena, count, w);
        rg_sort(w->keys, w->order, count, 8 * (int)rg_dtype_size(w->precision), arena);
    }
    w->runs_so_far = rg_arena_take(arena, (size_t)count * sizeof *w->runs_so_far);
    launch_mark_new_vertices(arena, count, w);
    rg_scan(w->runs_so_far, count, arena);
}

void rg_number_places(const void *vertices, rg_dtype precision, int64_t count, int32_t *places,
                      rg_arena *arena) {
    size_t mark = arena->used;
    welding w = {vertices, places, .precision = precision};
    find_runs(&w, count, arena);
    launch_number_vertex_places(arena, count, &w);
    arena->used = mark;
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
    .stages = {{.procedure = rg_find_first_copies,
                .rows = 'V',
                .ports = {{RG_READS, VERTICES}, {RG_WRITES, FIRST}}}}};

RG_TYPED_FORWARD(rg_mesh_weld_vertices, weld_vertices, rg_welding)
#endif
