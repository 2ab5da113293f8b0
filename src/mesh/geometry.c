/* The operations that measure faces: face_geometry, vertex_normals and cotangent_weights. */
#include "backend/cpu/simd.h"
#include "mesh/corner_sums.h"
#include "mesh/ports.h"
#include "mesh/stencil.h"
#include "raygrad/losses.h"
#include "raygrad/mesh_geometry.h"

#include <math.h>

RG_ROW_BUILDS(rg_face_measures_kernel);
RG_ROW_BUILDS(rg_vertex_sum_kernel);

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

enum { VERTICES, FACES };

/* clang-format off */
#define MESH_ARRAYS(smooth) {"vertices", "V,3", smooth}, {"faces", "F,3", 0, RG_INDEX, 'V'}
#define MESH_PORTS {RG_READS, VERTICES}, {RG_READS, FACES}
#define FACE_STAGE .procedure = rg_run_face_measures, .differentiates = true, .rows = 'F'
#define EPS_OPTION {"eps", 0, 0, INFINITY}
/* clang-format on */

rg_status rg_run_face_measures(const rg_job *job, rg_arena *arena) {
    static const rg_stage stage = {&rg_face_measures_kernel,
                                   .ports = {[FACE_VERTICES] = {.terms = 3},
                                             [FACE_NORMAL_SUMS] = {.terms = 1, .times = "T"},
                                             [FACE_AREA_SUMS] = {.terms = 3}}};
    return rg_run_over_corners(&stage, job, arena);
}

const rg_op rg_op_face_geometry = {.name = "face_geometry",
                                   .arrays = {MESH_ARRAYS(RG_DIFFERENTIABLE),
                                              {"normal", "F,3", SMOOTH},
                                              {"area", "F", SMOOTH},
                                              {"valid", "F", RG_OUTPUT, RG_FLAG}},
                                   .options = {EPS_OPTION},
                                   .stages = {{FACE_STAGE, .ports = {MESH_PORTS,
                                                                     {RG_WRITES, FACE_NORMAL},
                                                                     {RG_WRITES, FACE_AREA},
                                                                     {RG_WRITES, FACE_VALID}}}}};

RG_TYPED_FUNCTIONS(rg_mesh_face_geometry, face_geometry, rg_face_geometry)

/* Angles differ between a face's corners, so each corner is then a row. */
static rg_status choose_rows(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'K', call->options[1] == RG_BY_ANGLE ? 3 : 1);
    rg_set_dim(&plan->dims, 'T', call->options[1] == RG_BY_ANGLE ? 1 : 3);
    return RG_OK;
}

enum { NORMALS = FACES + 1, SUMS };

const rg_op rg_op_vertex_normals = {
    .name = "vertex_normals",
    .arrays = {MESH_ARRAYS(RG_DIFFERENTIABLE),
               {"normals", "V,3", SMOOTH},
               {"sums", "V,4", SMOOTH | RG_SAVED}},
    .options = {EPS_OPTION, {"weighting", RG_BY_AREA, 0, RG_UNIFORMLY, true}},
    .resolve = choose_rows,
    .stages = {
        {FACE_STAGE, .ports = {MESH_PORTS, [FACE_NORMAL_SUMS] = {RG_WRITES, SUMS}}, .slots = 'K'},
        {.kernel = &rg_vertex_sum_kernel,
         .rows = 'V',
         .ports = {{RG_READS, SUMS}, [VERTEX_NORMAL] = {RG_WRITES, NORMALS}}}}};

RG_TYPED_FUNCTIONS(rg_mesh_vertex_normals, vertex_normals, rg_vertex_normals)

static rg_status count_edges(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'E', (int64_t)call->options[1]);
    return RG_OK;
}

enum { EDGE_IDS = FACES + 1, WEIGHTS, AREAS, COTANGENTS };

/* clang-format off */
#define COTANGENT_WEIGHTS(op_name, smooth) { \
    .name = (op_name), \
    .arrays = {MESH_ARRAYS(smooth), \
               {"face_edges", "F,3", 0, RG_INDEX, 'E'}, \
               {"weights", "E", RG_OUTPUT | (smooth)}, \
               {"areas", "V", RG_OUTPUT | (smooth)}, \
               {"cotangents", "F,3", RG_INTERNAL | (smooth)}}, \
    .options = {EPS_OPTION, {"edge_count", 0, 0, INT32_MAX, true}}, \
    .resolve = count_edges, \
    .stages = {{FACE_STAGE, \
                .ports = {MESH_PORTS, [FACE_COTANGENTS] = {RG_WRITES, COTANGENTS}, \
                          {RG_WRITES, AREAS}}}, \
               {.procedure = rg_add_by_index, \
                .ports = {{RG_WRITES, WEIGHTS}, {RG_READS, EDGE_IDS}, {RG_READS, COTANGENTS}}, \
                .differentiates = true}}}
/* clang-format on */

const rg_op rg_op_cotangent_weights = COTANGENT_WEIGHTS("cotangent_weights", RG_DIFFERENTIABLE);

/* The same without derivatives, which makes its results constants to a framework. */
const rg_op rg_op_fixed_cotangents = COTANGENT_WEIGHTS("fixed_cotangents", 0);

RG_TYPED_FUNCTIONS(rg_mesh_cotangent_weights, cotangent_weights, rg_cotangent_weights)
