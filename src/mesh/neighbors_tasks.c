/* The operation face_neighbors. */
#include "backend/task.h"
#include "mesh/sides.h"

typedef struct linking {
    rg_sides sides;
    int32_t *neighbors;
} linking;

/* The sides of an edge pair off in order, and an odd one out takes the one before it. */
RG_KERNEL void link_sides(const linking *l, int64_t i) {
    const rg_sides *s = &l->sides;
    bool follows = !rg_starts_edge(s, i), leads = i + 1 < s->count && !rg_starts_edge(s, i + 1);
    if (follows && leads)
        leads = (i - rg_keys_below(s->keys, i, s->keys[i])) % 2 == 0;
    int32_t other = leads ? s->side[i + 1] : follows ? s->side[i - 1] : -1;
    l->neighbors[s->side[i]] = other < 0 ? -1 : other / 3 * 4 + other % 3;
}

RG_TASK(link_sides, linking)

#if RG_HOST
#include "accel/tree.h"
#include "base/operation.h"
#include "raygrad/mesh.h"

enum { FACES, NEIGHBORS };

static rg_status link_faces(const rg_job *job, rg_arena *arena) {
    linking l = {rg_sort_sides(job->ports[FACES].value, job->rows, arena),
                 job->ports[NEIGHBORS].value};
    launch_link_sides(arena, l.sides.count, &l);
    return RG_OK;
}

static rg_status limit_faces(const rg_call *call, rg_plan *plan) {
    (void)call;
    rg_set_dim(&plan->dims, 'V', INT32_MAX);
    return rg_dim(&plan->dims, 'F') > RG_MAX_PRIMITIVES
               ? RG_FAIL(RG_INVALID_ARGUMENT, "faces is limited to 2^28 rows")
               : RG_OK;
}

const rg_op rg_op_face_neighbors = {
    .name = "face_neighbors",
    .arrays = {{"faces", "F,3", 0, RG_INDEX, 'V'}, {"neighbors", "F,3", RG_OUTPUT, RG_INDEX}},
    .resolve = limit_faces,
    .stages = {{.procedure = link_faces,
                .rows = 'F',
                .ports = {{RG_READS, FACES}, {RG_WRITES, NEIGHBORS}}}}};

RG_TYPED_FORWARD(rg_mesh_face_neighbors, face_neighbors, rg_face_neighbors)
#endif
