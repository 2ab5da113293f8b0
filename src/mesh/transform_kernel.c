#include "backend/row.h"
#include "base/offsets.h"
#include "mesh/ports.h"

typedef struct mapping_state {
    ints item;
    real matrix[16];
    vec3 point;
} mapping_state;

RG_KERNEL int64_t item_of_point(const row *r, int64_t point) {
    const int32_t *offsets = (const int32_t *)port_of(r, MAPPING_OFFSETS)->value;
    int64_t items = port_of(r, MAPPING_MATRICES)->length;
    return offsets || items < 2 ? rg_item_of(offsets, items, point)
                                : point / (r->job->rows / items);
}

RG_ROUTINE void load_matrices(const row *r, mapping_state *s) {
    const scalar *matrices = (const scalar *)port_of(r, MAPPING_MATRICES)->value;
    int64_t first = item_of_point(r, r->first);
    s->item = splat_int((scalar_int)first);
    for (int k = 0; k < 16; k++)
        s->matrix[k] = splat(matrices[16 * first + k]);
    if (r->count == 1 || item_of_point(r, r->first + r->count - 1) == first)
        return;
    for (int lane = 1; lane < r->count; lane++) {
        int64_t item = item_of_point(r, r->first + lane);
        LANE(s->item, lane) = (scalar_int)item;
#pragma GCC unroll 1
        for (int k = 0; k < 16; k++)
            LANE(s->matrix[k], lane) = matrices[16 * item + k];
    }
}

RG_KERNEL mask mapping_load(row *r, mapping_state *s) {
    load_matrices(r, s);
    s->point = load3(r, MAPPING_POINTS);
    return all_lanes();
}

RG_KERNEL void mapping_forward(row *r, const mapping_state *s) {
    real result[4];
    for (ptrdiff_t k = 0; k < 4; k++)
        result[k] = dot(from_array(s->matrix + 4 * k), s->point) + s->matrix[4 * k + 3];
    emit(r, MAPPING_RESULT, result, 4);
}

RG_ROUTINE void mapping_vjp(row *r, const mapping_state *s) {
    real grad[4], grad_matrix[16];
    cotangent(r, MAPPING_RESULT, grad, 4);
    vec3 grad_point = zero3();
    for (ptrdiff_t k = 0; k < 4; k++) {
        accumulate(&grad_point, scale(from_array(s->matrix + 4 * k), grad[k]));
        grad_matrix[4 * k] = s->point.x * grad[k];
        grad_matrix[4 * k + 1] = s->point.y * grad[k];
        grad_matrix[4 * k + 2] = s->point.z * grad[k];
        grad_matrix[4 * k + 3] = grad[k];
    }
    sink3(r, MAPPING_POINTS, grad_point);
    sink_at(r, MAPPING_MATRICES, 0, s->item, grad_matrix, 16);
}

RG_ROW_KERNEL(mapping)

typedef struct divide_state {
    vec3 ndc;
    real w;
} divide_state;

RG_KERNEL mask divide_load(row *r, divide_state *s) {
    real point[4];
    load(r, DIVIDE_POINTS, point, 4);
    s->w = point[3];
    s->ndc = make3(point[0] / s->w, point[1] / s->w, point[2] / s->w);
    return (absolute(s->w) > R(r->job->options[0])) & is_finite3(s->ndc);
}

RG_KERNEL void divide_forward(row *r, const divide_state *s) {
    emit3(r, DIVIDE_NDC, s->ndc);
    emit_flag(r, DIVIDE_VALID, all_lanes());
}

RG_KERNEL void divide_vjp(row *r, const divide_state *s) {
    vec3 grad = cotangent3(r, DIVIDE_NDC);
    real grad_point[4] = {grad.x / s->w, grad.y / s->w, grad.z / s->w, -dot(grad, s->ndc) / s->w};
    sink(r, DIVIDE_POINTS, grad_point, 4);
}

RG_ROW_KERNEL(divide)
