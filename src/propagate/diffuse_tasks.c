/* The operations split_paths and scatter_paths. */
#include "backend/task.h"
#include "propagate/diffuse_ports.h"

enum { RX, INTERACTIONS, PRIMITIVES, WEDGE_IDS, MATERIAL_ID, HEAD_RX, HEAD_INTERACTIONS };
enum {
    TAIL_TX = HEAD_INTERACTIONS + 1,
    TAIL_INTERACTIONS,
    TAIL_WEDGE_IDS,
    SLOT,
    MATERIAL,
    FACE,
    ID_PORTS
};

typedef struct splitting {
    int32_t *ids[ID_PORTS];
    int depth, most_edges;
} splitting;

RG_KERNEL void put_id(const splitting *s, int port, int64_t at, int64_t id) {
    if (s->ids[port])
        s->ids[port][at] = (int32_t)id;
}

/* A second patch stays in the tail, which makes that inert. */
RG_KERNEL void split_path_ids(const splitting *s, int64_t row) {
    const int32_t *kinds = s->ids[INTERACTIONS] + row * s->depth;
    int slot = 0, edges = 0;
    for (; slot < s->depth && kinds[slot] != RG_DIFFUSE; slot++)
        edges += kinds[slot] == RG_DIFFRACTION;
    bool scatters = slot < s->depth;
    for (int k = 0; k < s->depth; k++) {
        put_id(s, HEAD_INTERACTIONS, row * s->depth + k, k < slot ? kinds[k] : 0);
        put_id(s, TAIL_INTERACTIONS, row * s->depth + k, k > slot ? kinds[k] : 0);
    }
    for (int k = 0; k < s->most_edges; k++)
        put_id(s, TAIL_WEDGE_IDS, row * s->most_edges + k,
               k + edges < s->most_edges ? s->ids[WEDGE_IDS][row * s->most_edges + k + edges] : -1);
    int32_t face = scatters ? s->ids[PRIMITIVES][row * s->depth + slot] : -1;
    put_id(s, HEAD_RX, row, s->ids[RX][row] < 0 || (scatters && face < 0) ? -1 : row);
    put_id(s, TAIL_TX, row, face < 0 ? -1 : row);
    put_id(s, SLOT, row, scatters ? slot : -1);
    put_id(s, MATERIAL, row, face < 0 ? -1 : s->ids[MATERIAL_ID] ? s->ids[MATERIAL_ID][face] : 0);
    put_id(s, FACE, row, face);
}

RG_TASK(split_path_ids, splitting)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_split_point_kernel);
RG_ROW_BUILDS(rg_scatter_kernel);
RG_ROW_BUILDS(rg_merge_vertex_kernel);

static rg_status split_ids(const rg_job *job, rg_arena *arena) {
    splitting s = {.depth = (int)rg_dim(&job->dims, 'B'),
                   .most_edges = (int)rg_dim(&job->dims, 'O')};
    for (int port = 0; port < ID_PORTS; port++)
        s.ids[port] = job->ports[port].value;
    launch_split_path_ids(arena, job->rows, &s);
    return RG_OK;
}

static rg_status limit_paths(const rg_call *call, rg_plan *plan) {
    (void)call;
    if (rg_dim(&plan->dims, 'C') > RG_MAX_PATH_ROWS ||
        rg_dim(&plan->dims, 'B') > RG_MAX_PATH_BOUNCES)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "at most 2^27 paths of %d interactions are evaluated at once",
                       RG_MAX_PATH_BOUNCES);
    return RG_OK;
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define PLACES (RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL)

/* The arrays of split_paths: its first five ports, these, the other ports, and the rest. */
enum {
    PATCHES = HEAD_RX,
    RECEIVERS,
    GEOMETRY,
    RX_VELOCITY = GEOMETRY + 2,
    SHAPE_VELOCITY,
    ID_OUTPUTS
};
#define ID_OUTPUT(port) (ID_OUTPUTS + (port)-HEAD_RX)
enum { POINT = ID_OUTPUT(ID_PORTS), VELOCITY, AREA, SCENE };

const rg_op rg_op_split_paths = {
    .name = "split_paths",
    .holder = &rg_scene_holder,
    .arrays = {{"rx", "C", RG_MAY_BE_NONE, RG_INDEX, 'R'},
               {"interactions", "C,B", 0, RG_INDEX},
               {"primitives", "C,B", RG_MAY_BE_NONE, RG_INDEX, 'G'},
               {"wedge_ids", "C,O", 0, RG_INDEX},
               {"material_id", "G", RG_OPTIONAL, RG_INDEX},
               {"patches", "C,4", RG_FIRST_OPTIONAL},
               {"receivers", "R,3", PLACES},
               RG_MIRROR_GEOMETRY,
               {"rx_velocity", "R,3", PLACES | RG_OPTIONAL},
               {"shape_velocity", "S,3", PLACES | RG_OPTIONAL},
               {"head_rx", "C", RG_OUTPUT, RG_INDEX},
               {"head_interactions", "C,B", RG_OUTPUT, RG_INDEX},
               {"tail_tx", "C", RG_OUTPUT, RG_INDEX},
               {"tail_interactions", "C,B", RG_OUTPUT, RG_INDEX},
               {"tail_wedge_ids", "C,O", RG_OUTPUT, RG_INDEX},
               {"slot", "C", RG_OUTPUT, RG_INDEX},
               {"material", "C", RG_OUTPUT, RG_INDEX},
               {"face", "C", RG_OUTPUT, RG_INDEX},
               {"point", "C,3", SMOOTH},
               {"velocity", "C,3", SMOOTH},
               {"area", "C,3", SMOOTH},
               RG_MIRROR_SCENE_ARRAYS},
    .resolve = limit_paths,
    .stages = {{.procedure = split_ids,
                .rows = 'C',
                .ports = {{RG_READS, RX},
                          {RG_READS, INTERACTIONS},
                          {RG_READS, PRIMITIVES},
                          {RG_READS, WEDGE_IDS},
                          {RG_READS, MATERIAL_ID},
                          {RG_WRITES, ID_OUTPUT(HEAD_RX)},
                          {RG_WRITES, ID_OUTPUT(HEAD_INTERACTIONS)},
                          {RG_WRITES, ID_OUTPUT(TAIL_TX)},
                          {RG_WRITES, ID_OUTPUT(TAIL_INTERACTIONS)},
                          {RG_WRITES, ID_OUTPUT(TAIL_WEDGE_IDS)},
                          {RG_WRITES, ID_OUTPUT(SLOT)},
                          {RG_WRITES, ID_OUTPUT(MATERIAL)},
                          {RG_WRITES, ID_OUTPUT(FACE)}}},
               {.kernel = &rg_split_point_kernel,
                .rows = 'C',
                .ports = {RG_MIRROR_PORTS(GEOMETRY, SCENE, ""),
                          [PATH_FACES] = {RG_READS, ID_OUTPUT(FACE)},
                          [SPLIT_RX] = {RG_READS, RX},
                          {RG_READS, PATCHES},
                          {RG_READS, RECEIVERS, 1, RG_BIT(SPLIT_POINT)},
                          {RG_READS, RX_VELOCITY, 1, RG_BIT(SPLIT_VELOCITY)},
                          {RG_READS, SHAPE_VELOCITY, 1, RG_BIT(SPLIT_VELOCITY)},
                          {RG_WRITES, POINT},
                          {RG_WRITES, VELOCITY},
                          {RG_WRITES, AREA}}}}};

RG_TYPED_METHODS(rg_scene_split_paths, split_paths, rg_scene, rg_split_paths)

static rg_status resolve_scattering(const rg_call *call, rg_plan *plan) {
    RG_TRY(limit_paths(call, plan));
    return rg_resolve_materials(call, plan);
}

enum {
    PART_ARRAYS = PART_PORTS + 1,
    PATCH_POINT = SCATTER_AREA + 1,
    HEAD,
    TAIL = HEAD + PART_ARRAYS
};
enum { MATERIALS = TAIL + PART_ARRAYS, DIFFUSE = MATERIALS + RG_MATERIAL_ARRAY_COUNT, WHOLE };

/* clang-format off */
#define PART(name, flags) \
    {name "transfer", "C,2,2,2", (flags) | RG_COMPLEX}, {name "tau", "C", (flags)}, \
    {name "departure", "C,3", (flags)}, {name "arrival", "C,3", (flags)}, \
    {name "doppler", "C", (flags)}, {name "points", "C,B,3", (flags)}
#define PORTS_OF_PART(role, first) \
    {role, (first)}, {role, (first) + 1}, {role, (first) + 2}, {role, (first) + 3}, {role, (first) + 4}
/* clang-format on */

const rg_op rg_op_scatter_paths = {.name = "scatter_paths",
                                   .arrays = {{"slot", "C", 0, RG_INDEX},
                                              {"material", "C", 0, RG_INDEX},
                                              {"patches", "C,4", RG_FIRST_OPTIONAL},
                                              {"area", "C,3", RG_DIFFERENTIABLE},
                                              {"point", "C,3", RG_DIFFERENTIABLE},
                                              PART("head_", RG_DIFFERENTIABLE),
                                              PART("tail_", RG_DIFFERENTIABLE),
                                              RG_MATERIAL_ARRAYS,
                                              RG_DIFFUSE_ARRAY(RG_DIFFERENTIABLE),
                                              PART("", SMOOTH)},
                                   .resolve = resolve_scattering,
                                   .check = rg_check_materials,
                                   .stages = {{.kernel = &rg_scatter_kernel,
                                               .rows = 'C',
                                               .ports = {{RG_READS, SCATTER_SLOT},
                                                         {RG_READS, SCATTER_MATERIAL},
                                                         {RG_READS, SCATTER_PATCHES},
                                                         {RG_READS, SCATTER_AREA},
                                                         RG_MATERIAL_PORTS(MATERIALS, 1, ""),
                                                         {RG_READS, DIFFUSE, 1},
                                                         PORTS_OF_PART(RG_READS, HEAD),
                                                         PORTS_OF_PART(RG_READS, TAIL),
                                                         PORTS_OF_PART(RG_WRITES, WHOLE)}},
                                              {.kernel = &rg_merge_vertex_kernel,
                                               .rows = 'C',
                                               .slots = 'B',
                                               .ports = {{RG_READS, SCATTER_SLOT},
                                                         {RG_READS, WHOLE + PART_TAU, 1},
                                                         {RG_READS, PATCH_POINT, 1},
                                                         {RG_READS, HEAD + PART_PORTS},
                                                         {RG_READS, TAIL + PART_PORTS},
                                                         {RG_WRITES, WHOLE + PART_PORTS}}}}};

RG_TYPED_FUNCTIONS(rg_scatter_paths, scatter_paths, rg_scattered_paths)
#endif
