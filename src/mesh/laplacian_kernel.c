#include "backend/row.h"
#include "mesh/laplacian.h"

typedef struct neighbors_state {
    ints ends[2];
    vec3 along;
} neighbors_state;

RG_KERNEL mask neighbors_load(row *r, neighbors_state *s) {
    load_ints(r, NEIGHBORS_EDGES, s->ends, 2);
    mask live = (s->ends[0] >= 0) & (s->ends[1] >= 0) & (s->ends[0] != s->ends[1]);
    for (int k = 0; k < 2; k++)
        s->ends[k] = pick_int(live, s->ends[k], splat_int(0));
    s->along =
        sub(gather3(r, NEIGHBORS_VERTICES, s->ends[1]), gather3(r, NEIGHBORS_VERTICES, s->ends[0]));
    return live;
}

/* The second end gets the vector reversed, and the same count. */
#define NEIGHBOR_SIGNS                                                                             \
    { 1, 1, 1, 1, -1, -1, -1, 1 }

RG_KERNEL void neighbors_forward(row *r, const neighbors_state *s) {
    const int signs[8] = NEIGHBOR_SIGNS;
    real values[4] = {s->along.x, s->along.y, s->along.z, R(1)};
    emit_sum(r, NEIGHBORS_SUMS, s->ends, signs, 2, values, 4);
}

RG_KERNEL void neighbors_vjp(row *r, const neighbors_state *s) {
    const int signs[8] = NEIGHBOR_SIGNS;
    real grad[4];
    cotangent_of_sum(r, NEIGHBORS_SUMS, s->ends, signs, 2, grad, 4);
    sink3_at(r, NEIGHBORS_VERTICES, 0, s->ends[0], negate(from_array(grad)));
    sink3_at(r, NEIGHBORS_VERTICES, 1, s->ends[1], from_array(grad));
}

RG_ROW_KERNEL(neighbors)

typedef struct laplacian_state {
    vec3 vector;
    polar polar;
    real per_neighbor, per_vertex;
    bool squared;
} laplacian_state;

RG_KERNEL mask laplacian_load(row *r, laplacian_state *s) {
    real sums[4];
    load(r, LAPLACIAN_SUMS, sums, 4);
    s->per_neighbor = reciprocal_or_zero(sums[3]);
    s->per_vertex = R(1.0 / (double)r->job->rows);
    s->vector = scale(from_array(sums), s->per_neighbor);
    s->polar = normalize(s->vector);
    s->squared = r->job->options[LAPLACIAN_SQUARED] != 0;
    return all_lanes();
}

RG_KERNEL void laplacian_forward(row *r, const laplacian_state *s) {
    ints only = splat_int(0);
    real length = s->squared ? dot(s->vector, s->vector) : s->polar.length;
    real share = length * s->per_vertex;
    emit3(r, LAPLACIAN_VECTORS, s->vector);
    emit(r, LAPLACIAN_LENGTHS, &length, 1);
    emit_sum(r, LAPLACIAN_SUM, &only, NULL, 1, &length, 1);
    emit_sum(r, LAPLACIAN_MEAN, &only, NULL, 1, &share, 1);
}

RG_KERNEL void laplacian_vjp(row *r, const laplacian_state *s) {
    ints only = splat_int(0);
    real grad_length, grad_sum, grad_mean;
    cotangent(r, LAPLACIAN_LENGTHS, &grad_length, 1);
    cotangent_of_sum(r, LAPLACIAN_SUM, &only, NULL, 1, &grad_sum, 1);
    cotangent_of_sum(r, LAPLACIAN_MEAN, &only, NULL, 1, &grad_mean, 1);
    grad_length += grad_sum + grad_mean * s->per_vertex;
    vec3 slope = s->squared ? scale(s->vector, R(2)) : s->polar.unit;
    vec3 grad =
        scale(add_scaled(cotangent3(r, LAPLACIAN_VECTORS), slope, grad_length), s->per_neighbor);
    real grad_sums[4] = {grad.x, grad.y, grad.z, R(0)};
    sink(r, LAPLACIAN_SUMS, grad_sums, 4);
}

RG_ROW_KERNEL(laplacian)
