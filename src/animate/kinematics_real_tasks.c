/* Forward kinematics. The joints are put in order once, and then each frame follows that order. */
#include "animate/hierarchy.h"
#include "animate/product.h"
#include "backend/check.h"
#include "backend/items.h"
#include "backend/task.h"

typedef struct skeleton {
    rg_pass pass;
    int64_t joints;
    const int32_t *parents;
    int32_t *order;   /* parents before their children */
    int32_t *visitor; /* the joint whose walk first came here, or -1; IN_CYCLE where it closed */
    const scalar *local, *seed; /* the seed is the local's tangent, or the world's cotangent */
    scalar *world, *derivative;
} skeleton;

enum { IN_CYCLE = -2 };

/* Walks up from each joint as far as is new, and lists that stretch from the top. */
RG_KERNEL void order_joints(const skeleton *s, int64_t only) {
    (void)only;
    for (int32_t joint = 0, listed = 0; joint < s->joints; joint++) {
        int32_t top = joint, length = 0;
        for (; top >= 0 && s->visitor[top] == -1; top = s->parents[top], length++)
            s->visitor[top] = joint;
        if (top >= 0 && s->visitor[top] == joint) {
            s->visitor[top] = IN_CYCLE;
            return;
        }
        listed += length;
        for (int32_t k = 1, at = joint; k <= length; k++, at = s->parents[at])
            s->order[listed - k] = at;
    }
}

RG_TASK(order_joints, skeleton)

RG_KERNEL bool reaches_a_root(const skeleton *s, int64_t joint) {
    return s->visitor[joint] != IN_CYCLE;
}

RG_CHECK(reaches_a_root, skeleton)

RG_KERNEL affine matrix_at(const scalar *array, int64_t i) {
    return affine_from_matrix(array + 16 * i);
}

/* The tangent of world[parent] * local. */
RG_KERNEL affine chain_rate(const skeleton *s, int64_t own, int64_t parent) {
    affine above = matrix_at(s->world, parent), above_rate = matrix_at(s->derivative, parent);
    affine local = matrix_at(s->local, own), local_rate = matrix_at(s->seed, own);
    affine rate = affine_product(&above_rate, &local);
    for (int k = 0; k < 3; k++)
        accumulate(&rate.columns[k], map_vector(&above, local_rate.columns[k]));
    accumulate(&rate.offset, map_vector(&above, local_rate.offset));
    return rate;
}

/* Until a joint's turn, its gradient is that of its world matrix. */
RG_KERNEL void chain_vjp(const skeleton *s, int64_t first) {
    for (int64_t i = 16 * first; i < 16 * (first + s->joints); i++)
        s->derivative[i] = i % 16 < 12 ? s->seed[i] : 0;
    for (int64_t i = s->joints - 1; i >= 0; i--) {
        int64_t own = first + s->order[i], parent = first + s->parents[s->order[i]];
        if (parent < first)
            continue;
        affine above = matrix_at(s->world, parent), local = matrix_at(s->local, own);
        affine grad = matrix_at(s->derivative, own), grad_above = matrix_at(s->derivative, parent);
        affine grad_local = zero_affine();
        affine_product_vjp(&above, &local, &grad, &grad_above, &grad_local);
        affine_to_matrix(&grad_above, 0, s->derivative + 16 * parent);
        affine_to_matrix(&grad_local, 0, s->derivative + 16 * own);
    }
}

RG_KERNEL void pose_frame(const skeleton *s, int64_t frame) {
    int64_t first = frame * s->joints;
    for (int64_t i = 0; i < s->joints; i++) {
        int64_t own = first + s->order[i], parent = first + s->parents[s->order[i]];
        affine world = matrix_at(s->local, own);
        if (parent >= first) {
            affine above = matrix_at(s->world, parent);
            world = affine_product(&above, &world);
        }
        affine_to_matrix(&world, 1, s->world + 16 * own);
        if (s->pass == RG_JVP) {
            affine rate = parent >= first ? chain_rate(s, own, parent) : matrix_at(s->seed, own);
            affine_to_matrix(&rate, 0, s->derivative + 16 * own);
        }
    }
    if (s->pass == RG_VJP)
        chain_vjp(s, first);
}

RG_TASK(pose_frame, skeleton)

#if RG_HOST
rg_procedure RG_ENTRY(rg_pose_joints);
rg_status RG_ENTRY(rg_pose_joints)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *local = &job->ports[CHAIN_LOCAL], *world = &job->ports[CHAIN_WORLD];
    size_t joints = (size_t)rg_dim(&job->dims, 'J');
    skeleton s = {job->pass, (int64_t)joints, job->ports[CHAIN_PARENTS].value};
    s.order = rg_arena_take(arena, joints * sizeof *s.order);
    s.visitor = rg_arena_take(arena, joints * sizeof *s.visitor);
    s.local = local->value;
    s.world = job->pass == RG_FORWARD
                  ? world->value
                  : rg_arena_take(arena, (size_t)job->rows * joints * 16 * sizeof(scalar));
    s.seed = (job->pass == RG_VJP ? world : local)->derivative;
    s.derivative = (job->pass == RG_VJP ? local : world)->derivative;
    if (arena->measuring)
        return RG_OK;
    rg_fill(arena, s.visitor, 0xff, joints * sizeof *s.visitor);
    launch_order_joints(arena, 1, &s);
    int64_t bad = find_not_reaches_a_root(arena, s.joints, &s, "parents", "is part of a cycle");
    if (bad >= 0)
        return RG_FAIL(RG_INVALID_ARGUMENT, "parents has a cycle: joint %lld is its own ancestor",
                       (long long)bad);
    launch_pose_frame(arena, job->rows, &s);
    return RG_OK;
}
#endif
