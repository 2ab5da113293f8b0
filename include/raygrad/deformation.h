/* Meshes that change shape, and values that change with time. N counts frames. */
#ifndef RAYGRAD_DEFORMATION_H
#define RAYGRAD_DEFORMATION_H

#include "raygrad/base.h"

/* result = template + the sum of weights[k] * deltas[k]. K may be 0. */
typedef struct rg_shape_blend {
    rg_array rest;    /* [V, 3]: the template */
    rg_array deltas;  /* [K, V, 3] */
    rg_array weights; /* [N, K] */
    rg_array result;  /* out [N, V, 3] */
} rg_shape_blend;

RG_API rg_status rg_blend_shapes(const rg_shape_blend *arrays, rg_context *context);
RG_API rg_status rg_blend_shapes_vjp(const rg_shape_blend *arrays, const rg_shape_blend *gradients,
                                     rg_context *context);
RG_API rg_status rg_blend_shapes_jvp(const rg_shape_blend *arrays, const rg_shape_blend *tangents,
                                     rg_context *context);

/* Moves each vertex by the weighted sum of its joints' transforms, whose last rows are ignored.
 * Weights are not normalized, and a vertex with none goes to the origin. Either vertices or
 * transforms may have one frame for all. */
typedef struct rg_skinning {
    rg_array vertices;     /* [N, V, 3] */
    rg_array transforms;   /* [N, J, 4, 4] */
    rg_array weights;      /* [V, K] */
    rg_array joints;       /* optional [V, K] int32; without it, K is J */
    rg_array inverse_bind; /* optional [J, 4, 4], which multiply the transforms from the right */
    rg_array result;       /* out [N, V, 3] */
    /* 1: sums dual quaternions, on the side of the heaviest joint's, and normalizes the sum. The
     * transforms must then be rigid. */
    double dual_quaternion;
} rg_skinning;

RG_API rg_status rg_skin(const rg_skinning *arrays, rg_context *context);
RG_API rg_status rg_skin_vjp(const rg_skinning *arrays, const rg_skinning *gradients,
                             rg_context *context);
RG_API rg_status rg_skin_jvp(const rg_skinning *arrays, const rg_skinning *tangents,
                             rg_context *context);

/* Landmarks: the same places on the faces of each frame. Weights are used as they are. */
typedef struct rg_landmarks {
    rg_array vertices;    /* [N, V, 3] */
    rg_array faces;       /* [F, 3] int32 */
    rg_array face;        /* [L] int32; -1 gives zeros */
    rg_array barycentric; /* [L, 3] */
    rg_array points;      /* out [N, L, 3] */
} rg_landmarks;

RG_API rg_status rg_evaluate_barycentric(const rg_landmarks *arrays, rg_context *context);
RG_API rg_status rg_evaluate_barycentric_vjp(const rg_landmarks *arrays,
                                             const rg_landmarks *gradients, rg_context *context);
RG_API rg_status rg_evaluate_barycentric_jvp(const rg_landmarks *arrays,
                                             const rg_landmarks *tangents, rg_context *context);

typedef enum rg_key_interpolation {
    RG_STEP_KEYS = 0,
    RG_LINEAR_KEYS,
    RG_CUBIC_KEYS
} rg_key_interpolation;

/* Values at the times t, by glTF's rules. A time that is NaN, or infinite in a loop, gives zeros.
 * At a key, derivatives are those of the interval that it begins, or of the last. */
typedef struct rg_keyframing {
    rg_array times;                     /* [T], finite and strictly rising; T >= 1 */
    rg_array values;                    /* [T, C] */
    rg_array t;                         /* [N] */
    rg_array in_tangents, out_tangents; /* [T, C] per unit of time, for cubic keys only */
    rg_array result;                    /* out [N, C] */
    double interpolation;               /* an rg_key_interpolation */
    /* 1: each four columns are a quaternion. Results are unit, and linear keys take the short arc.
     */
    double quaternions;
    double loop; /* outside the keys, 0: the nearest holds. 1: they repeat */
} rg_keyframing;

RG_API rg_status rg_keyframes(const rg_keyframing *arrays, rg_context *context);
RG_API rg_status rg_keyframes_vjp(const rg_keyframing *arrays, const rg_keyframing *gradients,
                                  rg_context *context);
RG_API rg_status rg_keyframes_jvp(const rg_keyframing *arrays, const rg_keyframing *tangents,
                                  rg_context *context);

#endif
