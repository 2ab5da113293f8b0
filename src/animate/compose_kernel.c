#include "animate/compose.h"
#include "backend/row.h"

typedef struct compose_state {
    affine left, right;
} compose_state;

RG_KERNEL mask compose_load(row *r, compose_state *s) {
    s->left = load_affine(r, COMPOSE_LEFT);
    s->right = load_affine(r, COMPOSE_RIGHT);
    return all_lanes();
}

RG_KERNEL void compose_forward(row *r, const compose_state *s) {
    affine product;
    for (int k = 0; k < 3; k++)
        product.columns[k] = map_vector(&s->left, s->right.columns[k]);
    product.offset = map_point(&s->left, s->right.offset);
    emit_affine(r, COMPOSE_PRODUCT, &product);
}

RG_KERNEL void compose_vjp(row *r, const compose_state *s) {
    affine grad = cotangent_affine(r, COMPOSE_PRODUCT);
    affine grad_left = zero_affine(), grad_right = zero_affine();
    for (int k = 0; k < 3; k++)
        map_vector_vjp(&s->left, s->right.columns[k], grad.columns[k], &grad_left,
                       &grad_right.columns[k]);
    map_point_vjp(&s->left, s->right.offset, grad.offset, &grad_left, &grad_right.offset);
    sink_affine(r, COMPOSE_LEFT, &grad_left);
    sink_affine(r, COMPOSE_RIGHT, &grad_right);
}

RG_ROW_KERNEL(compose)
