#include "backend/row.h"
#include "mesh/normal_sums.h"

typedef struct normal_sums_state {
    ints corners[3];
    vec3 edges[2];
} normal_sums_state;

RG_KERNEL mask normal_sums_load(row *r, normal_sums_state *s) {
    load_ints(r, NORMAL_SUMS_FACES, s->corners, 3);
    vec3 first = gather3(r, NORMAL_SUMS_VERTICES, s->corners[0]);
    s->edges[0] = sub(gather3(r, NORMAL_SUMS_VERTICES, s->corners[1]), first);
    s->edges[1] = sub(gather3(r, NORMAL_SUMS_VERTICES, s->corners[2]), first);
    return all_lanes();
}

RG_KERNEL void normal_sums_forward(row *r, const normal_sums_state *s) {
    vec3 c = cross(s->edges[0], s->edges[1]);
    real values[3] = {c.x, c.y, c.z};
    emit_sum(r, NORMAL_SUMS_SUMS, s->corners, NULL, 3, values, 3);
}

RG_KERNEL void normal_sums_vjp(row *r, const normal_sums_state *s) {
    real grad[3];
    cotangent_of_sum(r, NORMAL_SUMS_SUMS, s->corners, NULL, 3, grad, 3);
    vec3 grad_first = zero3(), grad_second = zero3();
    cross_vjp(s->edges[0], s->edges[1], from_array(grad), &grad_first, &grad_second);
    sink3_at(r, NORMAL_SUMS_VERTICES, 0, s->corners[0], negate(add(grad_first, grad_second)));
    sink3_at(r, NORMAL_SUMS_VERTICES, 1, s->corners[1], grad_first);
    sink3_at(r, NORMAL_SUMS_VERTICES, 2, s->corners[2], grad_second);
}

RG_ROW_KERNEL(normal_sums)
