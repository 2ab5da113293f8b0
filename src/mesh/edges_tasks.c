/* The operation build_edge_topology. */
#include "backend/check.h"
#include "backend/task.h"
#include "base/offsets.h"
#include "mesh/sides.h"

enum { FACES, OFFSETS, EDGES, EDGE_FACE_OFFSETS, EDGE_FACES, FACE_EDGES, MESH_EDGE_OFFSETS };
enum { EDGE_COUNT = MESH_EDGE_OFFSETS + 1, PORTS };

typedef struct topology {
    rg_sides sides;
    int32_t *arrays[PORTS]; /* NULL unless given */
} topology;

RG_KERNEL void put(const topology *t, int port, int64_t index, int64_t value) {
    if (t->arrays[port])
        t->arrays[port][index] = (int32_t)value;
}

RG_KERNEL int32_t edges_before(const rg_sides *s, int64_t side) {
    return side ? s->edges_so_far[side - 1] : 0;
}

RG_KERNEL void write_edges(const topology *t, int64_t i) {
    const rg_sides *s = &t->sides;
    int64_t edge = s->edges_so_far[i] - 1;
    put(t, EDGE_FACES, i, s->side[i] / 3);
    put(t, FACE_EDGES, s->side[i], edge);
    if (rg_starts_edge(s, i)) {
        put(t, EDGES, 2 * edge, rg_low_end(s, i));
        put(t, EDGES, 2 * edge + 1, rg_high_end(s, i));
        put(t, EDGE_FACE_OFFSETS, edge, i);
    }
    if (i >= s->edges_so_far[s->count - 1]) {
        put(t, EDGES, 2 * i, -1);
        put(t, EDGES, 2 * i + 1, -1);
        put(t, EDGE_FACE_OFFSETS, i, s->count);
    }
}

RG_TASK(write_edges, topology)

/* Items use rising ranges of vertices, so sorting leaves each one's sides in its own range. */
RG_KERNEL void write_edge_totals(const topology *t, int64_t item) {
    const rg_sides *s = &t->sides;
    const int32_t *offsets = t->arrays[OFFSETS];
    put(t, MESH_EDGE_OFFSETS, item,
        edges_before(s, offsets ? 3 * (int64_t)offsets[item] : item * s->count));
    if (item)
        return;
    put(t, EDGE_FACE_OFFSETS, s->count, s->count);
    put(t, EDGE_COUNT, 0, edges_before(s, s->count));
}

RG_TASK(write_edge_totals, topology)

enum { FACES_PER_THREAD = 32 };

typedef struct packed_faces {
    const int32_t *corners, *offsets;
    int64_t face_count, item_count;
    int32_t *highest; /* by item: of its vertices */
} packed_faces;

RG_KERNEL void find_highest_vertices(const packed_faces *p, int64_t thread) {
    int64_t face = thread * FACES_PER_THREAD, end = RG_MIN(face + FACES_PER_THREAD, p->face_count);
    while (face < end) {
        int64_t item = rg_item_of(p->offsets, p->item_count, face);
        int32_t highest = 0;
        for (; face < RG_MIN(p->offsets[item + 1], end); face++)
            for (int k = 0; k < 3; k++)
                highest = RG_MAX(highest, p->corners[3 * face + k]);
        rg_raise(&p->highest[item], highest);
    }
}

RG_TASK(find_highest_vertices, packed_faces)

/* If each item is above the last one before it that has faces, it is above them all. */
RG_KERNEL bool above_earlier_items(const packed_faces *p, int64_t corner) {
    int32_t first_face = p->offsets[rg_item_of(p->offsets, p->item_count, corner / 3)];
    return !first_face || p->corners[corner] < 0 ||
           p->corners[corner] > p->highest[rg_item_of(p->offsets, p->item_count, first_face - 1)];
}

RG_CHECK(above_earlier_items, packed_faces)

#if RG_HOST
#include "accel/tree.h"
#include "base/operation.h"
#include "raygrad/mesh.h"

static rg_status build_edges(const rg_job *job, rg_arena *arena) {
    topology t = {rg_sort_sides(job->ports[FACES].value, job->rows, arena)};
    for (int port = 0; port < PORTS; port++)
        t.arrays[port] = job->ports[port].value;
    launch_write_edge_totals(arena, job->ports[MESH_EDGE_OFFSETS].length, &t);
    rg_job sides = *job;
    sides.rows = t.sides.count;
    return rg_launch_rows(arena, &RG_TASK_OF(write_edges), &sides, &t);
}

/* The host's checks have no workspace, and one pass in order needs none. */
static rg_status check_items_in_order(const packed_faces *p) {
    const int32_t *corners = p->corners, *starts = p->offsets;
    int32_t earlier = INT32_MIN, highest = INT32_MIN;
    for (int64_t item = 0; item < p->item_count; item++, earlier = highest)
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

static rg_status check_items_apart(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_array *offsets = &call->arrays[OFFSETS];
    if (!offsets->dtype)
        return RG_OK;
    packed_faces p = {call->arrays[FACES].data, offsets->data, rg_dim(&plan->dims, 'F'),
                      offsets->shape[0] - 1};
    RG_TRY(rg_check_offsets(offsets, "offsets", p.face_count, arena));
    if (rg_device_of(arena) == RG_CPU)
        return check_items_in_order(&p);
    size_t bytes = (size_t)p.item_count * sizeof *p.highest;
    p.highest = rg_arena_take(arena, bytes);
    rg_fill(arena, p.highest, 0, bytes);
    launch_find_highest_vertices(arena, (p.face_count + FACES_PER_THREAD - 1) / FACES_PER_THREAD,
                                 &p);
    (void)find_not_above_earlier_items(arena, 3 * p.face_count, &p, "faces",
                                       "must use only vertices after those of earlier items");
    return RG_OK;
}

static rg_status count_sides(const rg_call *call, rg_plan *plan) {
    int64_t faces = rg_dim(&plan->dims, 'F');
    if (faces > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "faces is limited to 2^28 rows");
    rg_set_dim(&plan->dims, 'V', INT32_MAX);
    rg_set_dim(&plan->dims, 'E', 3 * faces);
    rg_set_dim(&plan->dims, 'O', 3 * faces + 1);
    if (!call->arrays[OFFSETS].dtype)
        rg_set_dim(&plan->dims, 'B', 2);
    return RG_OK;
}

const rg_op rg_op_build_edge_topology = {.name = "build_edge_topology",
                                         .arrays = {{"faces", "F,3", 0, RG_INDEX, 'V'},
                                                    {"offsets", "B", RG_OPTIONAL, RG_INDEX},
                                                    {"edges", "E,2", RG_OUTPUT, RG_INDEX},
                                                    {"edge_face_offsets", "O", RG_OUTPUT, RG_INDEX},
                                                    {"edge_faces", "E", RG_OUTPUT, RG_INDEX},
                                                    {"face_edges", "F,3", RG_OUTPUT, RG_INDEX},
                                                    {"mesh_edge_offsets", "B", RG_OUTPUT, RG_INDEX},
                                                    {"edge_count", "", RG_OUTPUT, RG_INDEX}},
                                         .resolve = count_sides,
                                         .check = check_items_apart,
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
#endif
