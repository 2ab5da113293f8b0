/* The operations intersect and shadow_test. */
#include "backend/cpu/simd.h"
#include "mesh/normal_sums.h"
#include "scene/ports.h"
#include "scene/scene.h"
#include "scene/search.h"

#include <string.h>

RG_ROW_BUILDS(rg_normal_sums_kernel);
RG_ROW_BUILDS(rg_hit_kernel);

/* The rays and the hits stand in the order of rg_rays and rg_hits. */
enum { ORIGINS, DIRECTIONS, TMIN, TMAX, ACTIVE, BLOCKED };
enum { VERTICES = ACTIVE + 1, TRANSFORMS, MESH_UV };
enum { T = MESH_UV + 1, SHAPE_ID, PRIM_ID, GLOBAL_PRIM_ID, P, BARYCENTRIC, GEO_N, N, UV, VALID };
enum { SHAPE_ROWS = VALID + 1, FACES, FACE_UV, NORMAL_SUMS };

_Static_assert(offsetof(rg_hits, version) == (VALID + 1 - T) * sizeof(rg_array), "see above");

/* clang-format off */
#define RAY_ARRAYS(derivative) \
    {"origins", "N,3", derivative}, \
    {"directions", "N,3", derivative}, \
    {"tmin", "N", RG_OPTIONAL | RG_NOT_NEGATIVE}, \
    {"tmax", "N", RG_OPTIONAL}, \
    {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}
#define RAY_PORTS \
    {RG_READS, ORIGINS}, {RG_READS, DIRECTIONS}, {RG_READS, TMIN}, {RG_READS, TMAX}, \
    {RG_READS, ACTIVE}
/* clang-format on */

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define WINNER (RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE)

const rg_op rg_op_intersect = {
    .name = "intersect",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {RAY_ARRAYS(RG_DIFFERENTIABLE),
               RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),
               RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),
               RG_HELD_BY_SCENE("uv", "U,2", RG_SCENE_UV),
               {"t", "N", SMOOTH},
               {"shape_id", "N", WINNER, RG_INDEX, 'S'},
               {"prim_id", "N", RG_OUTPUT, RG_INDEX},
               {"global_prim_id", "N", WINNER, RG_INDEX, 'G'},
               {"p", "N,3", SMOOTH},
               {"barycentric", "N,3", SMOOTH},
               {"geo_n", "N,3", SMOOTH},
               {"n", "N,3", SMOOTH},
               {"uv", "N,2", SMOOTH},
               {"valid", "N", RG_OUTPUT, RG_FLAG},
               RG_HIT_SCENE_ARRAYS},
    .stages = {
        {.procedure = rg_search_scene,
         .rows = 'N',
         .ports = {RAY_PORTS, [SEARCH_T] = {RG_WRITES_IF_FLOAT32, T},
                   [SEARCH_SHAPE] = {RG_WRITES, SHAPE_ID}, [SEARCH_PRIM] = {RG_WRITES, PRIM_ID},
                   [SEARCH_GLOBAL_PRIM] = {RG_WRITES, GLOBAL_PRIM_ID},
                   [SEARCH_VALID] = {RG_WRITES, VALID}}},
        RG_NORMAL_SUMS_STAGE(VERTICES, FACES, NORMAL_SUMS),
        {.kernel = &rg_hit_kernel, .rows = 'N', .ports = {RG_HIT_PORTS(ORIGINS, DIRECTIONS, 0)}}}};

const rg_op rg_op_shadow_test = {
    .name = "shadow_test",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {RAY_ARRAYS(0), {"blocked", "N", RG_OUTPUT, RG_FLAG}},
    .stages = {{.procedure = rg_search_scene,
                .rows = 'N',
                .ports = {RAY_PORTS, [SEARCH_BLOCKED] = {RG_WRITES, BLOCKED}}}}};

rg_status rg_scene_shadow_test(const rg_scene *scene, const rg_rays *rays, rg_array blocked,
                               rg_context *context) {
    RG_REQUIRE(rays);
    rg_call call = {.object = scene, .arrays = {[BLOCKED] = blocked}};
    memcpy(call.arrays, rays, sizeof *rays);
    return rg_op_run(&rg_op_shadow_test, &call, context);
}

static rg_status run(rg_call *call, const rg_rays *rays, const rg_hits *hits, rg_context *context) {
    RG_REQUIRE(rays);
    RG_REQUIRE(hits);
    memcpy(call->arrays, rays, sizeof *rays);
    memcpy(call->arrays + T, hits, offsetof(rg_hits, version));
    call->version = call->pass == RG_FORWARD ? 0 : hits->version;
    return rg_op_run(&rg_op_intersect, call, context);
}

rg_status rg_scene_intersect(const rg_scene *scene, const rg_rays *rays, rg_hits *hits,
                             rg_context *context) {
    rg_call call = {.object = scene};
    RG_TRY(run(&call, rays, hits, context));
    hits->version = call.version ? call.version : hits->version;
    return RG_OK;
}

static rg_status differentiate(rg_call *call, const rg_rays *rays, const rg_hits *hits,
                               const rg_scene_derivatives *input_derivatives,
                               const rg_hits *hit_derivatives, rg_context *context) {
    RG_REQUIRE(input_derivatives);
    RG_REQUIRE(hit_derivatives);
    call->derivatives[ORIGINS] = input_derivatives->origins;
    call->derivatives[DIRECTIONS] = input_derivatives->directions;
    call->derivatives[VERTICES] = input_derivatives->vertices;
    call->derivatives[TRANSFORMS] = input_derivatives->transforms;
    call->derivatives[MESH_UV] = input_derivatives->uv;
    memcpy(call->derivatives + T, hit_derivatives, offsetof(rg_hits, version));
    return run(call, rays, hits, context);
}

rg_status rg_scene_intersect_vjp(const rg_scene *scene, const rg_rays *rays, const rg_hits *hits,
                                 const rg_hits *hit_gradients,
                                 const rg_scene_derivatives *gradients, rg_context *context) {
    rg_call call = {.pass = RG_VJP, .object = scene};
    return differentiate(&call, rays, hits, gradients, hit_gradients, context);
}

rg_status rg_scene_intersect_jvp(const rg_scene *scene, const rg_rays *rays, const rg_hits *hits,
                                 const rg_scene_derivatives *tangents, const rg_hits *hit_tangents,
                                 rg_context *context) {
    rg_call call = {.pass = RG_JVP, .object = scene};
    return differentiate(&call, rays, hits, tangents, hit_tangents, context);
}
