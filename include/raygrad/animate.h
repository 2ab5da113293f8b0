/* Transforms and rotations. Matrices act on column vectors, and angles are radians. */
#ifndef RAYGRAD_ANIMATE_H
#define RAYGRAD_ANIMATE_H

#include "raygrad/base.h"

/* Fails unless the [4, 4] matrix is finite, affine and invertible, as a scene requires. */
RG_API rg_status rg_transform_check(rg_array transform);

/* product = left * right. Last rows are taken to be (0, 0, 0, 1). */
typedef struct rg_composition {
    rg_array left, right; /* [N, 4, 4] */
    rg_array product;     /* out [N, 4, 4] */
} rg_composition;

RG_API rg_status rg_compose_transforms(const rg_composition *arrays, rg_context *context);
RG_API rg_status rg_compose_transforms_vjp(const rg_composition *arrays,
                                           const rg_composition *gradients, rg_context *context);
RG_API rg_status rg_compose_transforms_jvp(const rg_composition *arrays,
                                           const rg_composition *tangents, rg_context *context);

/* The matrix that scales, then rotates, then translates. */
typedef struct rg_transform_parts {
    rg_array rotation;           /* [N, 3, 3]; any linear map will do */
    rg_array translation, scale; /* [N, 3] */
    rg_array matrix;             /* out [N, 4, 4] */
} rg_transform_parts;

RG_API rg_status rg_make_transform(const rg_transform_parts *arrays, rg_context *context);
RG_API rg_status rg_make_transform_vjp(const rg_transform_parts *arrays,
                                       const rg_transform_parts *gradients, rg_context *context);
RG_API rg_status rg_make_transform_jvp(const rg_transform_parts *arrays,
                                       const rg_transform_parts *tangents, rg_context *context);

/* world = world[parent] * local, for each of N frames. Joints may come in any order and at any
 * depth. Last rows are taken to be (0, 0, 0, 1). A cycle is an error. */
typedef struct rg_kinematics {
    rg_array local;   /* [N, J, 4, 4] */
    rg_array parents; /* [J] int32; -1 for a root */
    rg_array world;   /* out [N, J, 4, 4] */
} rg_kinematics;

RG_API rg_status rg_forward_kinematics(const rg_kinematics *arrays, rg_context *context);
RG_API rg_status rg_forward_kinematics_vjp(const rg_kinematics *arrays,
                                           const rg_kinematics *gradients, rg_context *context);
RG_API rg_status rg_forward_kinematics_jvp(const rg_kinematics *arrays,
                                           const rg_kinematics *tangents, rg_context *context);

typedef enum rg_vector_kind {
    RG_POINTS = 0,
    RG_NORMALS, /* by the cofactors, so that they agree with the winding; made unit */
    RG_TANGENTS /* by the linear part; made unit. The fourth column is copied */
} rg_vector_kind;

/* Moves rows of values into the world, in S runs that have one affine matrix each. */
typedef struct rg_placement {
    rg_array matrices; /* [B, J, 4, 4] */
    rg_array values;   /* [V, 3], or [V, 4] for tangents */
    rg_array source;   /* [R] int32: the row of the values that each result comes from */
    rg_array offsets;  /* [S + 1] int32: where each run begins among the results */
    rg_array matrix;   /* [S] int32: its matrix, counting through all B * J */
    rg_array result;   /* out [R, 3] or [R, 4] */
    double kind;       /* an rg_vector_kind */
} rg_placement;

RG_API rg_status rg_place_vectors(const rg_placement *arrays, rg_context *context);
RG_API rg_status rg_place_vectors_vjp(const rg_placement *arrays, const rg_placement *gradients,
                                      rg_context *context);
RG_API rg_status rg_place_vectors_jvp(const rg_placement *arrays, const rg_placement *tangents,
                                      rg_context *context);

/* result = values * gain + offset, as when an image is resized or cropped. Only `values` has a
 * derivative. */
typedef struct rg_scaling {
    rg_array values, gain, offset; /* [N] */
    rg_array result;               /* out [N] */
} rg_scaling;

RG_API rg_status rg_scale_and_shift(const rg_scaling *arrays, rg_context *context);
RG_API rg_status rg_scale_and_shift_vjp(const rg_scaling *arrays, const rg_scaling *gradients,
                                        rg_context *context);
RG_API rg_status rg_scale_and_shift_jvp(const rg_scaling *arrays, const rg_scaling *tangents,
                                        rg_context *context);

typedef struct rg_rotations {
    rg_array matrix;     /* [N, 3, 3]; one that is given may be slightly off a rotation */
    rg_array six;        /* [N, 6]: its first two columns; those given are made orthonormal */
    rg_array quaternion; /* [N, 4]: (w, x, y, z); one that is given may have any length */
    rg_array axis_angle; /* [N, 3]: the unit axis times the angle, in results at most pi */
    rg_array euler;      /* [N, 3]; in gimbal lock, a result's last angle is 0 */
} rg_rotations;

/* Takes one form to any of the others. Derivatives are finite everywhere. A zero quaternion, two
 * parallel vectors or a non-finite row gives zeros, derivatives included. */
typedef struct rg_rotation_conversion {
    rg_rotations from, to;
    double axes[3];     /* of Euler angles, in the order applied: 0, 1 or 2 for x, y or z */
    double intrinsic;   /* 0: those axes are fixed. 1: they turn with the body */
    double six_by_rows; /* 1: `six` holds rows, not columns */
} rg_rotation_conversion;

RG_API rg_status rg_convert_rotation(const rg_rotation_conversion *arrays, rg_context *context);
RG_API rg_status rg_convert_rotation_vjp(const rg_rotation_conversion *arrays,
                                         const rg_rotation_conversion *gradients,
                                         rg_context *context);
RG_API rg_status rg_convert_rotation_jvp(const rg_rotation_conversion *arrays,
                                         const rg_rotation_conversion *tangents,
                                         rg_context *context);

#endif
