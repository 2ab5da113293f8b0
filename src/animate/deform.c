/* The operations blend_shapes, skin and evaluate_barycentric. */
#include "animate/deform.h"

#include "animate/row_products.h"
#include "backend/items.h"
#include "backend/lane_task.h"
#include "raygrad/deformation.h"

RG_LANE_LAUNCHER(mix_rows, row_mix)
RG_LANE_LAUNCHER(dot_rows, row_dots)
RG_LANE_LAUNCHER(fold_parts, part_fold)
RG_LANE_LAUNCHER(skin_vertices, skinning)
RG_LANE_LAUNCHER(pull_skin_vertices, skinning)
RG_LANE_LAUNCHER(pull_skin_joints, skinning)
RG_ROW_BUILDS(rg_palette_kernel);
RG_ROW_BUILDS(rg_landmark_kernel);

#define SMOOTH_OUTPUT (RG_OUTPUT | RG_DIFFERENTIABLE)

static size_t real_bytes(const rg_job *job, int64_t count) {
    return (size_t)count * rg_dtype_size(job->precision);
}

rg_status rg_dot_all_rows(const rg_job *job, rg_arena *arena, row_dots dots, void *target) {
    int64_t chunks = (dots.columns + DOT_COLUMNS - 1) / DOT_COLUMNS;
    int64_t groups = (dots.rights + DOT_GROUP - 1) / DOT_GROUP, width = dots.lefts * dots.rights;
    dots.parts = rg_arena_take(arena, real_bytes(job, chunks * width));
    RG_TRY(launch_dot_rows(job, arena, chunks * dots.lefts * groups, DOT_COLUMNS / 4, &dots));
    return launch_fold_parts(job, arena, width, chunks,
                             &(part_fold){target, dots.parts, chunks, width});
}

static rg_status mix(const rg_job *job, rg_arena *arena, row_mix x) {
    x.columns = 3 * rg_dim(&job->dims, 'V');
    x.terms = x.rows ? x.terms : 0;
    return x.target ? launch_mix_rows(job, arena, x.columns, x.targets * (x.terms + 4) / 8, &x)
                    : RG_OK;
}

static rg_status blend_shapes_vjp(const rg_job *job, rg_arena *arena) {
    int64_t frames = job->rows, shapes = rg_dim(&job->dims, 'K');
    const void *grad = job->ports[SHAPES_RESULT].derivative;
    const void *weights = job->ports[SHAPES_WEIGHTS].value;
    RG_TRY(mix(job, arena,
               (row_mix){rg_derivative_of(job, SHAPES_TEMPLATE), NULL, NULL, grad, 1, frames}));
    RG_TRY(mix(job, arena,
               (row_mix){rg_derivative_of(job, SHAPES_DELTAS), NULL, weights, grad, shapes, frames,
                         .weight_steps = {1, shapes}}));
    if (!(job->wanted & RG_BIT(SHAPES_WEIGHTS)))
        return RG_OK;
    row_dots dots = {NULL,   grad,   job->ports[SHAPES_DELTAS].value,
                     frames, shapes, 3 * rg_dim(&job->dims, 'V')};
    return rg_dot_all_rows(job, arena, dots, job->ports[SHAPES_WEIGHTS].derivative);
}

static rg_status blend_shapes(const rg_job *job, rg_arena *arena) {
    if (job->pass == RG_VJP)
        return blend_shapes_vjp(job, arena);
    const rg_port_data *p = job->ports;
    int64_t shapes = rg_dim(&job->dims, 'K');
    row_mix x = {rg_result_of(job, SHAPES_RESULT),
                 rg_result_of(job, SHAPES_TEMPLATE),
                 p[SHAPES_WEIGHTS].value,
                 rg_result_of(job, SHAPES_DELTAS),
                 job->rows,
                 shapes,
                 .weight_steps = {shapes, 1}};
    RG_TRY(mix(job, arena, x));
    x.base = x.target;
    x.weights = rg_derivative_of(job, SHAPES_WEIGHTS);
    x.rows = p[SHAPES_DELTAS].value;
    return x.weights ? mix(job, arena, x) : RG_OK;
}

const rg_op rg_op_blend_shapes = {.name = "blend_shapes",
                                  .arrays = {{"template", "V,3", RG_DIFFERENTIABLE},
                                             {"deltas", "K,V,3", RG_DIFFERENTIABLE},
                                             {"weights", "N,K", RG_DIFFERENTIABLE},
                                             {"result", "N,V,3", SMOOTH_OUTPUT}},
                                  .independent_rows = true,
                                  .stages = {{.procedure = blend_shapes,
                                              .differentiates = true,
                                              .rows = 'N',
                                              .ports = {{RG_READS, SHAPES_TEMPLATE},
                                                        {RG_READS, SHAPES_DELTAS},
                                                        {RG_READS, SHAPES_WEIGHTS},
                                                        {RG_WRITES, SHAPES_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_blend_shapes, blend_shapes, rg_shape_blend)

static int64_t frame_groups(const skinning *s) {
    return (s->frames + s->tile_frames - 1) / s->tile_frames;
}

static rg_status skin_vjp(const rg_job *job, rg_arena *arena, skinning *s, int64_t cost) {
    if (s->derivatives[SKIN_VERTICES] && !s->vertex_step)
        rg_fill(arena, s->derivatives[SKIN_VERTICES], 0, real_bytes(job, 3 * s->vertices));
    if (s->derivatives[SKIN_WEIGHTS])
        rg_fill(arena, s->derivatives[SKIN_WEIGHTS], 0, real_bytes(job, s->vertices * s->slots));
    if (s->derivatives[SKIN_VERTICES] || s->derivatives[SKIN_WEIGHTS])
        RG_TRY(launch_pull_skin_vertices(job, arena, s->vertices, frame_groups(s) * cost, s));
    if (!(job->wanted & RG_BIT(SKIN_PALETTE)))
        return RG_OK;
    s->block_rows =
        256 * (1 + s->joints / 64); /* so that the sums take less room than the result */
    s->blocks = (s->vertices + s->block_rows - 1) / s->block_rows;
    int64_t blocks = s->frames * s->blocks, width = s->joints * PALETTE_WIDTH;
    s->block_sums = rg_arena_take(arena, real_bytes(job, blocks * width));
    RG_TRY(
        launch_pull_skin_joints(job, arena, frame_groups(s) * s->blocks, s->block_rows * cost, s));
    part_fold fold = {s->derivatives[SKIN_PALETTE], s->block_sums,
                      s->palette_step ? s->blocks : blocks, width};
    return launch_fold_parts(job, arena, job->ports[SKIN_PALETTE].length * PALETTE_WIDTH,
                             fold.count / 4, &fold);
}

static rg_status skin(const rg_job *job, rg_arena *arena) {
    const rg_dims *dims = &job->dims;
    skinning s = {job->pass,         job->options[0] != 0, job->rows,
                  rg_dim(dims, 'V'), rg_dim(dims, 'J'),    rg_dim(dims, 'K')};
    s.vertex_step = job->ports[SKIN_VERTICES].broadcast ? 0 : 3 * s.vertices;
    s.palette_step = rg_dim(dims, 'P') == s.joints ? 0 : s.joints * PALETTE_WIDTH;
    for (int port = 0; port < SKIN_PORTS; port++) {
        s.values[port] = job->ports[port].value;
        s.derivatives[port] = rg_derivative_of(job, port);
    }
    s.tile_frames = arena->queue ? 1 : RG_MIN(RG_MAX(s.frames, 1), SKIN_HOST_FRAMES);
    int64_t cost = 6 * s.tile_frames + s.slots / 2;
    return job->pass == RG_VJP
               ? skin_vjp(job, arena, &s, cost)
               : launch_skin_vertices(job, arena, frame_groups(&s) * s.vertices, cost, &s);
}

enum { VERTICES, TRANSFORMS, WEIGHTS, JOINTS, INVERSE_BIND, RESULT, PALETTE };

static rg_status match_weights(const rg_call *call, rg_plan *plan) {
    long long slots = rg_dim(&plan->dims, 'K'), joints = rg_dim(&plan->dims, 'J');
    if (!call->arrays[JOINTS].dtype && slots != joints)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "weights has %lld columns for %lld transforms, so it needs joints", slots,
                       joints);
    if (RG_MAX(slots, joints) > 1 << 24)
        return RG_FAIL(RG_INVALID_ARGUMENT, "transforms and weights are limited to 2^24 joints");
    rg_set_dim(&plan->dims, 'P', rg_element_count(&call->arrays[TRANSFORMS]) / 16);
    return RG_OK;
}

const rg_op rg_op_skin = {
    .name = "skin",
    .arrays = {{"vertices", "N,V,3", RG_DIFFERENTIABLE},
               {"transforms", "N,J,4,4", RG_DIFFERENTIABLE | RG_BY_CELL},
               {"weights", "V,K", RG_DIFFERENTIABLE},
               {"joints", "V,K", RG_OPTIONAL, RG_INDEX, 'J'},
               {"inverse_bind", "J,4,4", RG_OPTIONAL | RG_DIFFERENTIABLE},
               {"result", "N,V,3", SMOOTH_OUTPUT},
               {"palette", "P,16", RG_INTERNAL | RG_DIFFERENTIABLE}},
    .options = {{"dual_quaternion", 0, 0, 1, true}},
    .resolve = match_weights,
    .independent_rows = true,
    .stages = {
        {.kernel = &rg_palette_kernel,
         .rows = 'P',
         .ports = {{RG_READS, TRANSFORMS}, {RG_READS, INVERSE_BIND, 1}, {RG_WRITES, PALETTE}}},
        {.procedure = skin,
         .differentiates = true,
         .rows = 'N',
         .ports = {{RG_READS, VERTICES},
                   {RG_READS, PALETTE},
                   {RG_READS, WEIGHTS},
                   {RG_READS, JOINTS},
                   {RG_WRITES, RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_skin, skin, rg_skinning)

static rg_status limit_landmarks(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'T', 3);
    if (rg_element_count(&call->arrays[LANDMARK_VERTICES]) / 3 > INT32_MAX ||
        rg_dim(&plan->dims, 'L') > 1 << 30)
        return RG_FAIL(RG_INVALID_ARGUMENT, "vertices is limited to 2^31 rows, and face to 2^30");
    return RG_OK;
}

const rg_op rg_op_evaluate_barycentric = {
    .name = "evaluate_barycentric",
    .arrays = {{"vertices", "N,V,3", RG_DIFFERENTIABLE | RG_BY_CELL},
               {"faces", "F,3", 0, RG_INDEX, 'V'},
               {"face", "L", RG_MAY_BE_NONE, RG_INDEX, 'F'},
               {"barycentric", "L,3", RG_DIFFERENTIABLE},
               {"points", "N,L,3", SMOOTH_OUTPUT}},
    .resolve = limit_landmarks,
    .stages = {{.kernel = &rg_landmark_kernel,
                .rows = 'N',
                .slots = 'L',
                .ports = {{RG_READS, LANDMARK_VERTICES, 1, 0, "T"},
                          {RG_READS, LANDMARK_FACES},
                          {RG_READS, LANDMARK_FACE},
                          {RG_READS, LANDMARK_WEIGHTS, 1},
                          {RG_WRITES, LANDMARK_POINTS}}}}};

RG_TYPED_FUNCTIONS(rg_evaluate_barycentric, evaluate_barycentric, rg_landmarks)
