/* The operation vertex_neighbors: sorts the ends of edges by vertex. */
#include "backend/task.h"

enum { EDGES, STARTS, NEIGHBORS, NEIGHBOR_EDGES };

typedef struct rings {
    const int32_t *edges;
    int32_t *starts, *neighbors, *neighbor_edges;
    int64_t vertex_count, end_count;
    uint64_t *keys; /* an end's vertex, or vertex_count if its edge is skipped */
    int32_t *ends;
} rings;

RG_KERNEL void list_ring_ends(const rings *r, int64_t end) {
    int32_t own = r->edges[end], other = r->edges[end ^ 1];
    r->keys[end] = (uint64_t)(own < 0 || other < 0 || own == other ? r->vertex_count : own);
    r->ends[end] = (int32_t)end;
}

RG_TASK(list_ring_ends, rings)

RG_KERNEL void write_rings(const rings *r, int64_t i) {
    if (r->starts && i <= r->vertex_count)
        r->starts[i] = (int32_t)rg_keys_below(r->keys, r->end_count, (uint64_t)i);
    if (i >= r->end_count)
        return;
    bool used = r->keys[i] < (uint64_t)r->vertex_count;
    if (r->neighbors)
        r->neighbors[i] = used ? r->edges[r->ends[i] ^ 1] : 0;
    if (r->neighbor_edges)
        r->neighbor_edges[i] = used ? r->ends[i] / 2 : 0;
}

RG_TASK(write_rings, rings)

#if RG_HOST
#include "base/operation.h"
#include "raygrad/losses.h"

static rg_status build_rings(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    rings r = {p[EDGES].value,          p[STARTS].value,         p[NEIGHBORS].value,
               p[NEIGHBOR_EDGES].value, rg_dim(&job->dims, 'V'), 2 * job->rows};
    r.keys = rg_arena_take(arena, (size_t)r.end_count * sizeof *r.keys);
    r.ends = rg_arena_take(arena, (size_t)r.end_count * sizeof *r.ends);
    launch_list_ring_ends(arena, r.end_count, &r);
    rg_sort(r.keys, r.ends, r.end_count, 64 - rg_leading_zeros((uint64_t)r.vertex_count | 1),
            arena);
    launch_write_rings(arena, RG_MAX(r.end_count, r.vertex_count + 1), &r);
    return RG_OK;
}

static rg_status count_ends(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'E') > INT32_MAX / 2)
        return RG_FAIL(RG_INVALID_ARGUMENT, "edges is limited to 2^30 - 1 rows");
    rg_set_dim(&plan->dims, 'V', (int64_t)call->options[0]);
    rg_set_dim(&plan->dims, 'O', (int64_t)call->options[0] + 1);
    rg_set_dim(&plan->dims, 'M', 2 * rg_dim(&plan->dims, 'E'));
    return RG_OK;
}

const rg_op rg_op_vertex_neighbors = {.name = "vertex_neighbors",
                                      .arrays = {{"edges", "E,2", RG_MAY_BE_NONE, RG_INDEX, 'V'},
                                                 {"starts", "O", RG_OUTPUT, RG_INDEX},
                                                 {"neighbors", "M", RG_OUTPUT, RG_INDEX},
                                                 {"neighbor_edges", "M", RG_OUTPUT, RG_INDEX}},
                                      .options = {{"vertex_count", 0, 0, INT32_MAX, true}},
                                      .resolve = count_ends,
                                      .stages = {{.procedure = build_rings,
                                                  .rows = 'E',
                                                  .ports = {{RG_READS, EDGES},
                                                            {RG_WRITES, STARTS},
                                                            {RG_WRITES, NEIGHBORS},
                                                            {RG_WRITES, NEIGHBOR_EDGES}}}}};

RG_TYPED_FORWARD(rg_mesh_vertex_neighbors, vertex_neighbors, rg_vertex_neighbors)
#endif
