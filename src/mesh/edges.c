/* Edge topology: sorts every face's three sides by their ends, and numbers the distinct ones. */
#include "accel/tree.h"
#include "backend/backend.h"
#include "base/operation.h"
#include "raygrad/mesh.h"

enum { FACES, EDGES, EDGE_FACE_OFFSETS, EDGE_FACES, FACE_EDGES, EDGE_COUNT };
enum { GRAIN = 16384 };

/* Side 3 f + k of the mesh is the one opposite corner k of face f. */
typedef struct sides {
    const rg_job *job;
    int64_t count;
    int vertex_bits;
    uint64_t *keys;
    int32_t *side;
    int32_t *edges_so_far;
} sides;

static void list_sides(void *data, int64_t begin, int64_t end) {
    const sides *s = data;
    const int32_t *faces = s->job->ports[FACES].value;
    for (int64_t face = begin; face < end; face++)
        for (int k = 0; k < 3; k++) {
            int32_t a = faces[3 * face + (k + 1) % 3], b = faces[3 * face + (k + 2) % 3];
            s->keys[3 * face + k] =
                (uint64_t)RG_MIN(a, b) << s->vertex_bits | (uint64_t)RG_MAX(a, b);
            s->side[3 * face + k] = (int32_t)(3 * face + k);
        }
}

static bool starts_edge(const sides *s, int64_t i) {
    return i == 0 || s->keys[i] != s->keys[i - 1];
}

static void mark_edges(void *data, int64_t begin, int64_t end) {
    const sides *s = data;
    for (int64_t i = begin; i < end; i++)
        s->edges_so_far[i] = starts_edge(s, i);
}

static void put(const sides *s, int port, int64_t index, int64_t value) {
    if (s->job->ports[port].value)
        ((int32_t *)s->job->ports[port].value)[index] = (int32_t)value;
}

static void write_edges(void *data, int64_t begin, int64_t end) {
    const sides *s = data;
    for (int64_t i = begin; i < end; i++) {
        int64_t edge = s->edges_so_far[i] - 1;
        put(s, EDGE_FACES, i, s->side[i] / 3);
        put(s, FACE_EDGES, s->side[i], edge);
        if (starts_edge(s, i)) {
            put(s, EDGES, 2 * edge, (int64_t)(s->keys[i] >> s->vertex_bits));
            put(s, EDGES, 2 * edge + 1,
                (int64_t)(s->keys[i] & ((UINT64_C(1) << s->vertex_bits) - 1)));
            put(s, EDGE_FACE_OFFSETS, edge, i);
        }
        if (i >= s->edges_so_far[s->count - 1]) {
            put(s, EDGES, 2 * i, -1);
            put(s, EDGES, 2 * i + 1, -1);
            put(s, EDGE_FACE_OFFSETS, i, s->count);
        }
    }
}

static rg_status build_edges(const rg_job *job, rg_arena *arena) {
    sides s = {.job = job, .count = 3 * job->rows};
    s.keys = rg_arena_take(arena, (size_t)s.count * sizeof *s.keys);
    s.side = rg_arena_take(arena, (size_t)s.count * sizeof *s.side);
    s.edges_so_far = rg_arena_take(arena, (size_t)s.count * sizeof *s.edges_so_far);
    if (!arena->measuring) {
        uint32_t every_index = 1;
        for (int64_t i = 0; i < s.count; i++)
            every_index |= ((const uint32_t *)job->ports[FACES].value)[i];
        s.vertex_bits = 32 - __builtin_clz(every_index);
        (void)rg_for_each(job->rows, GRAIN, list_sides, &s, NULL);
    }
    rg_sort(s.keys, s.side, s.count, 2 * s.vertex_bits, arena);
    if (arena->measuring)
        return RG_OK;
    (void)rg_for_each(s.count, GRAIN, mark_edges, &s, NULL);
    rg_scan(s.edges_so_far, s.count);
    put(&s, EDGE_FACE_OFFSETS, s.count, s.count);
    put(&s, EDGE_COUNT, 0, s.count ? s.edges_so_far[s.count - 1] : 0);
    return rg_for_each(s.count, GRAIN, write_edges, &s, &job->watch);
}

static rg_status count_sides(const rg_call *call, rg_plan *plan) {
    (void)call;
    if (rg_dim(&plan->dims, 'F') > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "faces is limited to 2^28 rows");
    rg_set_dim(&plan->dims, 'V', INT32_MAX);
    rg_set_dim(&plan->dims, 'E', 3 * rg_dim(&plan->dims, 'F'));
    rg_set_dim(&plan->dims, 'O', 3 * rg_dim(&plan->dims, 'F') + 1);
    return RG_OK;
}

const rg_op rg_op_build_edge_topology = {.name = "build_edge_topology",
                                         .arrays = {{"faces", "F,3", 0, RG_INDEX, 'V'},
                                                    {"edges", "E,2", RG_OUTPUT, RG_INDEX},
                                                    {"edge_face_offsets", "O", RG_OUTPUT, RG_INDEX},
                                                    {"edge_faces", "E", RG_OUTPUT, RG_INDEX},
                                                    {"face_edges", "F,3", RG_OUTPUT, RG_INDEX},
                                                    {"edge_count", "", RG_OUTPUT, RG_INDEX}},
                                         .resolve = count_sides,
                                         .stages = {{.procedure = build_edges,
                                                     .rows = 'F',
                                                     .ports = {{RG_READS, FACES},
                                                               {RG_WRITES, EDGES},
                                                               {RG_WRITES, EDGE_FACE_OFFSETS},
                                                               {RG_WRITES, EDGE_FACES},
                                                               {RG_WRITES, FACE_EDGES},
                                                               {RG_WRITES, EDGE_COUNT}}}}};

RG_TYPED_FORWARD(rg_mesh_build_edge_topology, build_edge_topology, rg_edge_topology)
