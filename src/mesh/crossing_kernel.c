/* Where a level crosses the edge between two samples. */
#include "mesh/corners.h"
#include "mesh/ports.h"

typedef struct crossing_state {
    ints ends[2];
    vec3 cells[2], points[2];
    real fraction, per_rise;
} crossing_state;

/* A sample's place in a grid, whose sizes are the dimensions Y and Z. Lanes have no integer
 * division, but the half keeps a quotient of doubles clear of whole numbers. */
RG_KERNEL vec3 cell_of(const row *r, ints sample) {
    double size_y = (double)rg_dim(&r->job->dims, 'Y'), size_z = (double)rg_dim(&r->job->dims, 'Z');
    wide number = RG_CONVERT(sample, wide);
    wide line = RG_CONVERT(RG_CONVERT((number + 0.5) / size_z, ints), wide);
    wide plane = RG_CONVERT(RG_CONVERT((line + 0.5) / size_y, ints), wide);
    return make3(narrow(plane), narrow(line - plane * size_y), narrow(number - line * size_z));
}

RG_KERNEL vec3 times(vec3 a, vec3 b) { return make3(a.x * b.x, a.y * b.y, a.z * b.z); }

RG_KERNEL vec3 only_row(const row *r, int port) {
    const scalar *v = (const scalar *)port_of(r, port)->value;
    return v ? make3(splat(v[0]), splat(v[1]), splat(v[2])) : zero3();
}

RG_ROUTINE void measure_crossing(const row *r, crossing_state *s) {
    real values[2], positions[6];
    load(r, CROSSING_VALUES, values, 2);
    bool has_positions = port_of(r, CROSSING_POSITIONS)->length;
    if (has_positions)
        load(r, CROSSING_POSITIONS, positions, 6);
#pragma GCC unroll 1
    for (ptrdiff_t k = 0; k < 2; k++) {
        s->cells[k] = has(r, CROSSING_SPACING) ? cell_of(r, s->ends[k]) : zero3();
        s->points[k] = add(has_positions ? from_array(positions + 3 * k) : zero3(),
                           times(s->cells[k], only_row(r, CROSSING_SPACING)));
    }
    /* Halves keep the differences finite. An infinite value pushes the vertex to the other end. */
    real level = splat(*(const scalar *)port_of(r, CROSSING_LEVEL)->value);
    real rise = R(0.5) * values[1] - R(0.5) * values[0];
    real fraction = (R(0.5) * level - R(0.5) * values[0]) / rise;
    s->fraction = pick(is_finite(fraction), fraction, pick(is_finite(values[1]), R(1), R(0.5)));
    s->per_rise = R(0.5) * reciprocal_or_zero(rise);
}

RG_KERNEL mask crossing_load(row *r, crossing_state *s) {
    mask live = load_corners(r, CROSSING_ENDS, s->ends, 2);
    measure_crossing(r, s);
    return live;
}

RG_KERNEL void crossing_forward(row *r, const crossing_state *s) {
    vec3 point = add_scaled(s->points[0], sub(s->points[1], s->points[0]), s->fraction);
    emit3(r, CROSSING_VERTICES, add(point, only_row(r, CROSSING_ORIGIN)));
    emit(r, CROSSING_FRACTION, &s->fraction, 1);
}

RG_ROUTINE void crossing_vjp(row *r, const crossing_state *s) {
    real grad_level;
    cotangent(r, CROSSING_FRACTION, &grad_level, 1);
    vec3 grad = cotangent3(r, CROSSING_VERTICES);
    grad_level = (grad_level + dot(grad, sub(s->points[1], s->points[0]))) * s->per_rise;
    real shares[2] = {R(1) - s->fraction, s->fraction};
    vec3 grad_points[2] = {scale(grad, shares[0]), scale(grad, shares[1])};
    vec3 grad_spacing = add(times(s->cells[0], grad_points[0]), times(s->cells[1], grad_points[1]));
    ints only = splat_int(0);
    real grad_values[2] = {-grad_level * shares[0], -grad_level * shares[1]};
    real grad_positions[6] = {grad_points[0].x, grad_points[0].y, grad_points[0].z,
                              grad_points[1].x, grad_points[1].y, grad_points[1].z};
    sink(r, CROSSING_VALUES, grad_values, 2);
    sink(r, CROSSING_POSITIONS, grad_positions, 6);
    sink_at(r, CROSSING_LEVEL, 0, only, &grad_level, 1);
    sink_corners(r, CROSSING_ORIGIN, &only, 1, &grad);
    sink_corners(r, CROSSING_SPACING, &only, 1, &grad_spacing);
}

RG_ROW_KERNEL(crossing)
