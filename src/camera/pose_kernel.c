/* Poses from a line of sight, and to and from other programs' conventions. */
#include "backend/row.h"
#include "camera/camera.h"

typedef struct look_at_state {
    vec3 eye, up;
    polar forward, right;
} look_at_state;

RG_KERNEL mask look_at_load(row *r, look_at_state *s) {
    s->eye = load3(r, LOOK_EYE);
    s->up = load3(r, LOOK_UP);
    s->forward = normalize(sub(load3(r, LOOK_TARGET), s->eye));
    s->right = normalize(accurate_cross(s->forward.unit, s->up));
    return all_lanes();
}

RG_KERNEL void look_at_forward(row *r, const look_at_state *s) {
    affine pose = {{s->right.unit, cross(s->forward.unit, s->right.unit), s->forward.unit}, s->eye};
    emit_affine(r, LOOK_POSE, &pose);
}

RG_KERNEL void look_at_vjp(row *r, const look_at_state *s) {
    affine grad = cotangent_affine(r, LOOK_POSE);
    vec3 grad_right = grad.columns[0], grad_forward = grad.columns[2], grad_up = zero3();
    cross_vjp(s->forward.unit, s->right.unit, grad.columns[1], &grad_forward, &grad_right);
    cross_vjp(s->forward.unit, s->up, normalize_vjp(s->right, grad_right), &grad_forward, &grad_up);
    vec3 grad_target = normalize_vjp(s->forward, grad_forward);
    sink3(r, LOOK_EYE, sub(grad.offset, grad_target));
    sink3(r, LOOK_TARGET, grad_target);
    sink3(r, LOOK_UP, grad_up);
}

RG_ROW_KERNEL(look_at)

/* Between a camera that looks down -z with y up, and ours. This and the next two are their own
 * inverses and adjoints. */
RG_KERNEL affine turn_about_x(const affine *m) {
    affine turned = {{m->columns[0], sub(zero3(), m->columns[1]), sub(zero3(), m->columns[2])},
                     m->offset};
    return turned;
}

/* Between a camera space with x left and y up, and ours. */
RG_KERNEL affine turn_result_about_z(const affine *m) {
    vec3 v[4] = {m->columns[0], m->columns[1], m->columns[2], m->offset};
    for (int k = 0; k < 4; k++)
        v[k] = make3(R(0) - v[k].x, R(0) - v[k].y, v[k].z);
    affine turned = {{v[0], v[1], v[2]}, v[3]};
    return turned;
}

RG_KERNEL affine transpose_linear(const affine *m) {
    const vec3 *c = m->columns;
    affine t = {{make3(c[0].x, c[1].x, c[2].x), make3(c[0].y, c[1].y, c[2].y),
                 make3(c[0].z, c[1].z, c[2].z)},
                m->offset};
    return t;
}

/* A world-to-camera map from a rotation and a translation, or its gradient from theirs. */
RG_KERNEL affine join_extrinsics(const row *r, const real *rotation, vec3 translation) {
    affine m = {{from_array(rotation), from_array(rotation + 3), from_array(rotation + 6)},
                translation};
    return r->job->options[FOREIGN_PYTORCH3D] != 0 ? turn_result_about_z(&m) : transpose_linear(&m);
}

RG_KERNEL vec3 split_extrinsics(const row *r, const affine *map, real *rotation) {
    affine m =
        r->job->options[FOREIGN_PYTORCH3D] != 0 ? turn_result_about_z(map) : transpose_linear(map);
    for (ptrdiff_t k = 0; k < 3; k++) {
        rotation[3 * k] = m.columns[k].x;
        rotation[3 * k + 1] = m.columns[k].y;
        rotation[3 * k + 2] = m.columns[k].z;
    }
    return m.offset;
}

RG_KERNEL affine invert_affine(const affine *m) {
    normal_map cofactors = make_normal_map(m);
    real factor = R(1) / dot(m->columns[0], cofactors.columns[0]);
    affine rows = {{scale(cofactors.columns[0], factor), scale(cofactors.columns[1], factor),
                    scale(cofactors.columns[2], factor)},
                   zero3()};
    rows.offset = sub(zero3(), dot_each(rows.columns, m->offset));
    return transpose_linear(&rows);
}

/* As 4x4 matrices, -inverse^T grad inverse^T. */
RG_KERNEL affine invert_affine_vjp(const affine *inverse, const affine *grad) {
    affine result = zero_affine();
    result.offset = negate(dot_each(inverse->columns, grad->offset));
    add_outer(result.columns, inverse->offset, result.offset);
    for (int k = 0; k < 3; k++)
        add_outer(result.columns, inverse->columns[k],
                  negate(dot_each(inverse->columns, grad->columns[k])));
    return result;
}

typedef struct import_pose_state {
    affine pose;
} import_pose_state;

RG_KERNEL mask import_pose_load(row *r, import_pose_state *s) {
    if (has(r, FOREIGN_TO_WORLD)) {
        affine to_world = load_affine(r, FOREIGN_TO_WORLD);
        s->pose = turn_about_x(&to_world);
    } else {
        real rotation[9];
        load(r, FOREIGN_ROTATION, rotation, 9);
        affine extrinsics = join_extrinsics(r, rotation, load3(r, FOREIGN_TRANSLATION));
        s->pose = invert_affine(&extrinsics);
    }
    return all_lanes();
}

RG_KERNEL void import_pose_forward(row *r, const import_pose_state *s) {
    emit_affine(r, IMPORT_POSE, &s->pose);
}

RG_KERNEL void import_pose_vjp(row *r, const import_pose_state *s) {
    affine grad = cotangent_affine(r, IMPORT_POSE), grad_to_world = turn_about_x(&grad);
    affine grad_extrinsics = invert_affine_vjp(&s->pose, &grad);
    real rotation[9];
    sink3(r, FOREIGN_TRANSLATION, split_extrinsics(r, &grad_extrinsics, rotation));
    sink(r, FOREIGN_ROTATION, rotation, 9);
    sink_affine(r, FOREIGN_TO_WORLD, &grad_to_world);
}

RG_ROW_KERNEL(import_pose)

typedef struct export_pose_state {
    affine pose, extrinsics;
} export_pose_state;

RG_KERNEL mask export_pose_load(row *r, export_pose_state *s) {
    s->pose = load_affine(r, EXPORT_POSE);
    s->extrinsics = invert_affine(&s->pose);
    return all_lanes();
}

RG_KERNEL void export_pose_forward(row *r, const export_pose_state *s) {
    real rotation[9];
    emit3(r, EXPORTED + FOREIGN_TRANSLATION, split_extrinsics(r, &s->extrinsics, rotation));
    emit(r, EXPORTED + FOREIGN_ROTATION, rotation, 9);
    affine to_world = turn_about_x(&s->pose);
    emit_affine(r, EXPORTED + FOREIGN_TO_WORLD, &to_world);
}

RG_KERNEL void export_pose_vjp(row *r, const export_pose_state *s) {
    real rotation[9];
    cotangent(r, EXPORTED + FOREIGN_ROTATION, rotation, 9);
    affine grad_extrinsics =
        join_extrinsics(r, rotation, cotangent3(r, EXPORTED + FOREIGN_TRANSLATION));
    affine grad = invert_affine_vjp(&s->extrinsics, &grad_extrinsics);
    affine grad_to_world = cotangent_affine(r, EXPORTED + FOREIGN_TO_WORLD);
    affine more = turn_about_x(&grad_to_world);
    for (int k = 0; k < 3; k++)
        accumulate(&grad.columns[k], more.columns[k]);
    accumulate(&grad.offset, more.offset);
    sink_affine(r, EXPORT_POSE, &grad);
}

RG_ROW_KERNEL(export_pose)
