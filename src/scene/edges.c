/* The operations that describe a scene's edges. */
#include "raygrad/edges.h"

#include "backend/cpu/simd.h"
#include "scene/edge_ports.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_edge_info_kernel);

static rg_status require_edges(const rg_call *call, rg_plan *plan) {
    return rg_require_prepared(call, plan, RG_EDGES);
}

#define GLOBAL_IDS                                                                                 \
    { "global_ids", 1, 0, 1, true }

static const int32_t *edge_row(const rg_buffer *table, int64_t edge) {
    return (const int32_t *)table->data + 4 * edge;
}

/* A global id, or with the option off, the id within the shape that has this edge. */
static int32_t as_asked(const rg_job *job, int32_t id, const rg_buffer *offsets, int64_t edge) {
    const rg_scene *scene = job->object;
    if (id < 0 || job->options[0] != 0)
        return id;
    return id - ((const int32_t *)offsets->data)[edge_row(&scene->edges.ends, edge)[RG_EDGE_SHAPE]];
}

enum { V0, V1, FACE0, FACE1, OPPOSITE0, OPPOSITE1, MASK };

static rg_status copy_topology(const rg_job *job, rg_arena *arena) {
    const rg_scene *scene = job->object;
    for (int64_t edge = 0; edge < job->rows && !arena->measuring; edge++) {
        const int32_t *ends = edge_row(&scene->edges.ends, edge),
                      *sides = edge_row(&scene->edges.sides, edge);
        int32_t shift = rg_shape_row(scene, ends[RG_EDGE_SHAPE])[RG_SHAPE_VERTEX_SHIFT];
        for (int port = V0; port < MASK; port++) {
            int32_t id = port < FACE0 ? ends[port] : sides[port - FACE0],
                    *column = job->ports[port].value;
            if (column && (port == FACE0 || port == FACE1))
                column[edge] = as_asked(job, id, &scene->face_offsets, edge);
            else if (column)
                column[edge] =
                    as_asked(job, id < 0 ? id : id - shift, &scene->vertex_offsets, edge);
        }
        if (job->ports[MASK].value)
            ((uint8_t *)job->ports[MASK].value)[edge] =
                ((const uint8_t *)scene->edges.mask.data)[edge];
    }
    return RG_OK;
}

const rg_op rg_op_edge_topology = {.name = "edge_topology",
                                   .host_only = true,
                                   .holder = &rg_scene_holder,
                                   .arrays = {{"v0", "E", RG_OUTPUT, RG_INDEX},
                                              {"v1", "E", RG_OUTPUT, RG_INDEX},
                                              {"face0", "E", RG_OUTPUT, RG_INDEX},
                                              {"face1", "E", RG_OUTPUT, RG_INDEX},
                                              {"opposite0", "E", RG_OUTPUT, RG_INDEX},
                                              {"opposite1", "E", RG_OUTPUT, RG_INDEX},
                                              {"mask", "E", RG_OUTPUT, RG_FLAG}},
                                   .options = {GLOBAL_IDS},
                                   .resolve = require_edges,
                                   .stages = {{.procedure = copy_topology,
                                               .rows = 'E',
                                               .ports = {{RG_WRITES, V0},
                                                         {RG_WRITES, V1},
                                                         {RG_WRITES, FACE0},
                                                         {RG_WRITES, FACE1},
                                                         {RG_WRITES, OPPOSITE0},
                                                         {RG_WRITES, OPPOSITE1},
                                                         {RG_WRITES, MASK}}}}};

RG_TYPED_QUERY(rg_scene_edge_topology, edge_topology, rg_scene, rg_scene_topology)

enum { IDS, NEIGHBORS };

static rg_status look_up_edges(const rg_job *job, rg_arena *arena) {
    const rg_scene *scene = job->object;
    const int32_t *faces = job->ports[IDS].value, *table = scene->edges.of_faces.data;
    int32_t count =
        scene->shape_count ? ((const int32_t *)scene->face_offsets.data)[scene->shape_count] : 0;
    for (int64_t i = 0; i < 3 * job->rows && !arena->measuring; i++) {
        int64_t face = faces[i / 3];
        int32_t edge = face >= 0 && face < count ? table[3 * face + i % 3] : -1;
        ((int32_t *)job->ports[NEIGHBORS].value)[i] =
            as_asked(job, edge, &scene->edges.offsets, edge);
    }
    return RG_OK;
}

static rg_status look_up_faces(const rg_job *job, rg_arena *arena) {
    const rg_scene *scene = job->object;
    for (int64_t i = 0; i < 2 * job->rows && !arena->measuring; i++) {
        int32_t edge = ((const int32_t *)job->ports[IDS].value)[i / 2];
        int32_t face = edge >= 0 && edge < scene->edges.count
                           ? edge_row(&scene->edges.sides, edge)[RG_EDGE_FACES + i % 2]
                           : -1;
        ((int32_t *)job->ports[NEIGHBORS].value)[i] =
            as_asked(job, face, &scene->face_offsets, edge);
    }
    return RG_OK;
}

#define LOOKUP(operation, input, output, shape, look_up)                                           \
    const rg_op rg_op_##operation = {                                                              \
        .name = #operation,                                                                        \
        .host_only = true,                                                                         \
        .holder = &rg_scene_holder,                                                                \
        .arrays = {{input, "N", 0, RG_INDEX}, {output, shape, RG_OUTPUT, RG_INDEX}},               \
        .options = {GLOBAL_IDS},                                                                   \
        .resolve = require_edges,                                                                  \
        .stages = {{.procedure = (look_up),                                                        \
                    .rows = 'N',                                                                   \
                    .ports = {{RG_READS, IDS}, {RG_WRITES, NEIGHBORS}}}}};                         \
    RG_TYPED_QUERY(rg_scene_##operation, operation, rg_scene, rg_adjacency)

LOOKUP(triangle_edge_indices, "global_prim_id", "edges", "N,3", look_up_edges)
LOOKUP(edge_adjacent_faces, "global_edge_id", "faces", "N,2", look_up_faces)

enum { VERTICES, TRANSFORMS, START, EDGE, END, LENGTH, NORMAL0, NORMAL1, OPPOSITE, IS_BOUNDARY };
enum { SHAPE_ID = IS_BOUNDARY + 1, EDGE_ID, GLOBAL_EDGE_ID, EDGE_ENDS, EDGE_SIDES, EDGE_OFFSETS };

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

const rg_op rg_op_edge_info = {
    .name = "edge_info",
    .host_only = true,
    .holder = &rg_scene_holder,
    .arrays = {RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),
               RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),
               {"start", "E,3", SMOOTH},
               {"edge", "E,3", SMOOTH},
               {"end", "E,3", SMOOTH},
               {"length", "E", SMOOTH},
               {"normal0", "E,3", SMOOTH},
               {"normal1", "E,3", SMOOTH},
               {"opposite", "E,3", SMOOTH},
               {"is_boundary", "E", RG_OUTPUT, RG_FLAG},
               {"shape_id", "E", RG_OUTPUT, RG_INDEX},
               {"edge_id", "E", RG_OUTPUT, RG_INDEX},
               {"global_edge_id", "E", RG_OUTPUT, RG_INDEX},
               RG_EDGE_TABLES,
               RG_FROM_SCENE("edge_offsets", "S", RG_INDEX, RG_SCENE_EDGE_OFFSETS)},
    .resolve = require_edges,
    .stages = {{.kernel = &rg_edge_info_kernel,
                .rows = 'E',
                .ports = {RG_PLACED_EDGE_PORTS(4),
                          {RG_READS, EDGE_OFFSETS},
                          {RG_WRITES, SHAPE_ID},
                          {RG_WRITES, EDGE_ID},
                          {RG_WRITES, IS_BOUNDARY},
                          {RG_WRITES, GLOBAL_EDGE_ID},
                          {RG_WRITES, START},
                          {RG_WRITES, EDGE},
                          {RG_WRITES, END},
                          {RG_WRITES, LENGTH},
                          {RG_WRITES, NORMAL0},
                          {RG_WRITES, NORMAL1},
                          {RG_WRITES, OPPOSITE}}}}};

RG_TYPED_METHODS(rg_scene_edge_info, edge_info, rg_scene, rg_edge_info)
