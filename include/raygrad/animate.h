/* Transforms: affine 4x4 matrices that act on column vectors. */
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

#endif
