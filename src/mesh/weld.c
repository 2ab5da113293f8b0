/* Finds vertices with equal coordinates. Stable sorts by one coordinate after another bring them
 * together, each run in order of index. */
#include "backend/backend.h"
#include "base/operation.h"
#include "raygrad/mesh.h"

#include <string.h>

enum { VERTICES, FIRST };
enum { GRAIN = 16384 };

typedef struct welding {
    const rg_job *job;
    uint64_t *keys;
    int32_t *order;
    int axis;
} welding;

static uint64_t coordinate_bits(const rg_job *job, int32_t vertex, int axis) {
    double value =
        rg_read_real(job->ports[VERTICES].value, job->precision, 3 * (int64_t)vertex + axis) + 0.0;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return job->precision == RG_FLOAT32 ? bits >> 29 : bits;
}

static void list_keys(void *data, int64_t begin, int64_t end) {
    const welding *w = data;
    for (int64_t i = begin; i < end; i++) {
        w->order[i] = w->axis ? w->order[i] : (int32_t)i;
        w->keys[i] = coordinate_bits(w->job, w->order[i], w->axis);
    }
}

static rg_status weld(const rg_job *job, rg_arena *arena) {
    welding w = {job, rg_arena_take(arena, (size_t)job->rows * sizeof *w.keys),
                 rg_arena_take(arena, (size_t)job->rows * sizeof *w.order)};
    for (size_t mark = arena->used; w.axis < 3; w.axis++, arena->used = mark) {
        if (!arena->measuring)
            (void)rg_for_each(job->rows, GRAIN, list_keys, &w, NULL);
        rg_sort(w.keys, w.order, job->rows, job->precision == RG_FLOAT32 ? 35 : 64, arena);
    }
    int32_t *first = job->ports[FIRST].value, leader = 0;
    for (int64_t i = 0; i < job->rows && !arena->measuring; i++) {
        bool same = i > 0;
        for (int axis = 0; axis < 3; axis++)
            same &= coordinate_bits(job, w.order[i], axis) == coordinate_bits(job, leader, axis);
        first[w.order[i]] = leader = same ? leader : w.order[i];
    }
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
    .host_only = true,
    .arrays = {{"vertices", "V,3"}, {"first", "V", RG_OUTPUT, RG_INDEX}},
    .resolve = limit_vertices,
    .stages = {
        {.procedure = weld, .rows = 'V', .ports = {{RG_READS, VERTICES}, {RG_WRITES, FIRST}}}}};

RG_TYPED_FORWARD(rg_mesh_weld_vertices, weld_vertices, rg_welding)
