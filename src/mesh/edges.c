/* The operation build_edge_topology. */
#include "accel/tree.h"
#include "backend/check.h"
#include "base/operation.h"
#include "mesh/sides.h"
#include "raygrad/mesh.h"

enum {
    FACES,
    OFFSETS,
    EDGES,
    EDGE_FACE_OFFSETS,
    EDGE_FACES,
    FACE_EDGES,
    MESH_EDGE_OFFSETS,
    EDGE_COUNT
};
enum { GRAIN = 16384 };

typedef struct topology {
    const rg_job *job;
    rg_sides sides;
} topology;

static void put(const rg_job *job, int port, int64_t index, int64_t value) {
    if (job->ports[port].value)
        ((int32_t *)job->ports[port].value)[index] = (int32_t)value;
}

static void write_edges(void *data, int64_t begin, int64_t end) {
    const rg_job *job = ((const topology *)data)->job;
    const rg_sides *s = &((const topology *)data)->sides;
    for (int64_t i = begin; i < end; i++) {
        int64_t edge = s->edges_so_far[i] - 1;
        put(job, EDGE_FACES, i, s->side[i] / 3);
        put(job, FACE_EDGES, s->side[i], edge);
        if (rg_starts_edge(s, i)) {
            put(job, EDGES, 2 * edge, rg_low_end(s, i));
            put(job, EDGES, 2 * edge + 1, rg_high_end(s, i));
            put(job, EDGE_FACE_OFFSETS, edge, i);
        }
        if (i >= s->edges_so_far[s->count - 1]) {
            put(job, EDGES, 2 * i, -1);
            put(job, EDGES, 2 * i + 1, -1);
            put(job, EDGE_FACE_OFFSETS, i, s->count);
        }
    }
}

static int32_t edges_before(const rg_sides *s, int64_t side) {
    return side ? s->edges_so_far[side - 1] : 0;
}

/* Items use rising ranges of vertices, so sorting leaves each one's sides in its own range. */
static rg_status build_edges(const rg_job *job, rg_arena *arena) {
    topology t = {job, rg_sort_sides(job->ports[FACES].value, job->rows, arena)};
    if (arena->measuring)
        return RG_OK;
    const int32_t *offsets = job->ports[OFFSETS].value;
    for (int64_t item = 0; item < job->ports[MESH_EDGE_OFFSETS].length; item++)
        put(job, MESH_EDGE_OFFSETS, item,
            edges_before(&t.sides, offsets ? 3 * (int64_t)offsets[item] : item * t.sides.count));
    put(job, EDGE_FACE_OFFSETS, t.sides.count, t.sides.count);
    put(job, EDGE_COUNT, 0, edges_before(&t.sides, t.sides.count));
    return rg_for_each(t.sides.count, GRAIN, write_edges, &t, &job->watch);
}

static rg_status check_items_apart(const rg_array *faces, const rg_array *offsets) {
    const int32_t *corners = faces->data, *starts = offsets->data;
    int32_t earlier = INT32_MIN, highest = INT32_MIN;
    for (int64_t item = 0; item + 1 < offsets->shape[0]; item++, earlier = highest)
        for (int64_t i = 3 * (int64_t)starts[item]; i < 3 * (int64_t)starts[item + 1]; i++) {
            if (corners[i] >= 0 && corners[i] <= earlier)
                return RG_FAIL(RG_INVALID_ARGUMENT,
                               "faces[%lld] of item %lld uses vertex %d, but earlier items use "
                               "vertices up to %d",
                               (long long)(i / 3), (long long)item, corners[i], earlier);
            highest = RG_MAX(highest, corners[i]);
        }
    return RG_OK;
}

static rg_status count_sides(const rg_call *call, rg_plan *plan) {
    int64_t faces = rg_dim(&plan->dims, 'F');
    if (faces > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "faces is limited to 2^28 rows");
    rg_set_dim(&plan->dims, 'V', INT32_MAX);
    rg_set_dim(&plan->dims, 'E', 3 * faces);
    rg_set_dim(&plan->dims, 'O', 3 * faces + 1);
    if (!call->arrays[OFFSETS].dtype) {
        rg_set_dim(&plan->dims, 'B', 2);
        return RG_OK;
    }
    RG_TRY(rg_check_offsets(&call->arrays[OFFSETS], "offsets", faces, NULL));
    return check_items_apart(&call->arrays[FACES], &call->arrays[OFFSETS]);
}

const rg_op rg_op_build_edge_topology = {.name = "build_edge_topology",
                                         .host_only = true,
                                         .arrays = {{"faces", "F,3", 0, RG_INDEX, 'V'},
                                                    {"offsets", "B", RG_OPTIONAL, RG_INDEX},
                                                    {"edges", "E,2", RG_OUTPUT, RG_INDEX},
                                                    {"edge_face_offsets", "O", RG_OUTPUT, RG_INDEX},
                                                    {"edge_faces", "E", RG_OUTPUT, RG_INDEX},
                                                    {"face_edges", "F,3", RG_OUTPUT, RG_INDEX},
                                                    {"mesh_edge_offsets", "B", RG_OUTPUT, RG_INDEX},
                                                    {"edge_count", "", RG_OUTPUT, RG_INDEX}},
                                         .resolve = count_sides,
                                         .stages = {{.procedure = build_edges,
                                                     .rows = 'F',
                                                     .ports = {{RG_READS, FACES},
                                                               {RG_READS, OFFSETS},
                                                               {RG_WRITES, EDGES},
                                                               {RG_WRITES, EDGE_FACE_OFFSETS},
                                                               {RG_WRITES, EDGE_FACES},
                                                               {RG_WRITES, FACE_EDGES},
                                                               {RG_WRITES, MESH_EDGE_OFFSETS},
                                                               {RG_WRITES, EDGE_COUNT}}}}};

RG_TYPED_FORWARD(rg_mesh_build_edge_topology, build_edge_topology, rg_edge_topology)
