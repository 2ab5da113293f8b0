/* The product of two affine maps. */
#ifndef RG_ANIMATE_PRODUCT_H
#define RG_ANIMATE_PRODUCT_H

#include "math/vector.h"

RG_KERNEL affine affine_product(const affine *left, const affine *right) {
    affine product;
    for (int k = 0; k < 3; k++)
        product.columns[k] = map_vector(left, right->columns[k]);
    product.offset = map_point(left, right->offset);
    return product;
}

RG_KERNEL void affine_product_vjp(const affine *left, const affine *right, const affine *grad,
                                  affine *grad_left, affine *grad_right) {
    for (int k = 0; k < 3; k++)
        map_vector_vjp(left, right->columns[k], grad->columns[k], grad_left,
                       &grad_right->columns[k]);
    map_point_vjp(left, right->offset, grad->offset, grad_left, &grad_right->offset);
}

#endif
