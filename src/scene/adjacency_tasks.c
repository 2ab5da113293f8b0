/* The operations that look up a scene's edge tables. */
#include "backend/task.h"
#include "scene/edge_row.h"
#include "scene/shape_row.h"

enum { V0, V1, FACE0, FACE1, OPPOSITE0, OPPOSITE1, MASK, COLUMNS };
enum { IDS, NEIGHBORS };

typedef struct lookup {
    const int32_t *ends, *sides, *of_faces, *shape_rows;
    const int32_t *face_offsets, *vertex_offsets, *edge_offsets;
    const uint8_t *shown;
    int64_t edge_count, face_count;
    bool global_ids;
    void *ports[COLUMNS];
} lookup;

/* A global id, or with the option off, the id within the shape that has this edge. */
RG_KERNEL int32_t as_asked(const lookup *l, int32_t id, const int32_t *offsets, int64_t edge) {
    return id < 0 || l->global_ids ? id : id - offsets[l->ends[4 * edge + RG_EDGE_SHAPE]];
}

RG_KERNEL void copy_topology(const lookup *l, int64_t edge) {
    const int32_t *ends = l->ends + 4 * edge, *sides = l->sides + 4 * edge;
    int32_t shift =
        l->shape_rows[(int64_t)ends[RG_EDGE_SHAPE] * RG_SHAPE_COLUMNS + RG_SHAPE_VERTEX_SHIFT];
    for (int port = V0; port < MASK; port++) {
        int32_t id = port < FACE0 ? ends[port] : sides[port - FACE0],
                *column = (int32_t *)l->ports[port];
        if (column && (port == FACE0 || port == FACE1))
            column[edge] = as_asked(l, id, l->face_offsets, edge);
        else if (column)
            column[edge] = as_asked(l, id < 0 ? id : id - shift, l->vertex_offsets, edge);
    }
    if (l->ports[MASK])
        ((uint8_t *)l->ports[MASK])[edge] = l->shown[edge];
}

RG_KERNEL void look_up_edges(const lookup *l, int64_t row) {
    int64_t face = ((const int32_t *)l->ports[IDS])[row];
    for (int k = 0; k < 3; k++) {
        int32_t edge = face >= 0 && face < l->face_count ? l->of_faces[3 * face + k] : -1;
        ((int32_t *)l->ports[NEIGHBORS])[3 * row + k] = as_asked(l, edge, l->edge_offsets, edge);
    }
}

RG_KERNEL void look_up_faces(const lookup *l, int64_t row) {
    int64_t edge = ((const int32_t *)l->ports[IDS])[row];
    for (int k = 0; k < 2; k++) {
        int32_t face =
            edge >= 0 && edge < l->edge_count ? l->sides[4 * edge + RG_EDGE_FACES + k] : -1;
        ((int32_t *)l->ports[NEIGHBORS])[2 * row + k] = as_asked(l, face, l->face_offsets, edge);
    }
}

RG_TASK(copy_topology, lookup)
RG_TASK(look_up_edges, lookup)
RG_TASK(look_up_faces, lookup)

#if RG_HOST
#include "raygrad/edges.h"
#include "scene/scene.h"

static rg_status look_up(const rg_task *task, const rg_job *job, rg_arena *arena) {
    const rg_scene *scene = job->object;
    lookup l = {rg_scene_data(scene, &scene->edges.ends),
                rg_scene_data(scene, &scene->edges.sides),
                rg_scene_data(scene, &scene->edges.of_faces),
                rg_scene_data(scene, &scene->shape_rows),
                rg_scene_data(scene, &scene->face_offsets),
                rg_scene_data(scene, &scene->vertex_offsets),
                rg_scene_data(scene, &scene->edges.offsets),
                rg_scene_data(scene, &scene->edges.mask),
                scene->edges.count,
                rg_dim(&job->dims, 'G'),
                job->options[0] != 0};
    for (int port = 0; port < COLUMNS; port++)
        l.ports[port] = job->ports[port].value;
    return rg_launch_rows(arena, task, job, &l);
}

#define PROCEDURE(task)                                                                            \
    static rg_status run_##task(const rg_job *job, rg_arena *arena) {                              \
        return look_up(&RG_TASK_OF(task), job, arena);                                             \
    }

PROCEDURE(copy_topology)
PROCEDURE(look_up_edges)
PROCEDURE(look_up_faces)

#define GLOBAL_IDS                                                                                 \
    { "global_ids", 1, 0, 1, true }

const rg_op rg_op_edge_topology = {.name = "edge_topology",
                                   .holder = &rg_scene_holder,
                                   .arrays = {{"v0", "E", RG_OUTPUT, RG_INDEX},
                                              {"v1", "E", RG_OUTPUT, RG_INDEX},
                                              {"face0", "E", RG_OUTPUT, RG_INDEX},
                                              {"face1", "E", RG_OUTPUT, RG_INDEX},
                                              {"opposite0", "E", RG_OUTPUT, RG_INDEX},
                                              {"opposite1", "E", RG_OUTPUT, RG_INDEX},
                                              {"mask", "E", RG_OUTPUT, RG_FLAG}},
                                   .options = {GLOBAL_IDS},
                                   .resolve = rg_require_edges,
                                   .stages = {{.procedure = run_copy_topology,
                                               .rows = 'E',
                                               .ports = {{RG_WRITES, V0},
                                                         {RG_WRITES, V1},
                                                         {RG_WRITES, FACE0},
                                                         {RG_WRITES, FACE1},
                                                         {RG_WRITES, OPPOSITE0},
                                                         {RG_WRITES, OPPOSITE1},
                                                         {RG_WRITES, MASK}}}}};

RG_TYPED_QUERY(rg_scene_edge_topology, edge_topology, rg_scene, rg_scene_topology)

#define LOOKUP(operation, input, output, shape, look_up)                                           \
    const rg_op rg_op_##operation = {                                                              \
        .name = #operation,                                                                        \
        .independent_rows = true,                                                                  \
        .holder = &rg_scene_holder,                                                                \
        .arrays = {{input, "N", 0, RG_INDEX}, {output, shape, RG_OUTPUT, RG_INDEX}},               \
        .options = {GLOBAL_IDS},                                                                   \
        .resolve = rg_require_edges,                                                               \
        .stages = {{.procedure = (look_up),                                                        \
                    .rows = 'N',                                                                   \
                    .ports = {{RG_READS, IDS}, {RG_WRITES, NEIGHBORS}}}}};                         \
    RG_TYPED_QUERY(rg_scene_##operation, operation, rg_scene, rg_adjacency)

LOOKUP(triangle_edge_indices, "global_prim_id", "edges", "N,3", run_look_up_edges)
LOOKUP(edge_adjacent_faces, "global_edge_id", "faces", "N,2", run_look_up_faces)
#endif
