#include "animate/compose.h"
#include "animate/product.h"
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
    affine product = affine_product(&s->left, &s->right);
    emit_affine(r, COMPOSE_PRODUCT, &product);
}

RG_KERNEL void compose_vjp(row *r, const compose_state *s) {
    affine grad = cotangent_affine(r, COMPOSE_PRODUCT);
    affine grad_left = zero_affine(), grad_right = zero_affine();
    affine_product_vjp(&s->left, &s->right, &grad, &grad_left, &grad_right);
    sink_affine(r, COMPOSE_LEFT, &grad_left);
    sink_affine(r, COMPOSE_RIGHT, &grad_right);
}

RG_ROW_KERNEL(compose)
