/* Three-component vectors and affine maps, with their adjoints.
 * An adjoint takes its function's inputs and the gradient of its result, and adds into the
 * gradients of the inputs. */
#ifndef RG_MATH_VECTOR_H
#define RG_MATH_VECTOR_H

#include "math/real.h"

typedef struct vec3 {
    real x, y, z;
} vec3;

RG_KERNEL vec3 make3(real x, real y, real z) {
    vec3 v = {x, y, z};
    return v;
}

RG_KERNEL vec3 zero3(void) { return make3(R(0), R(0), R(0)); }
RG_KERNEL vec3 from_array(const real *v) { return make3(v[0], v[1], v[2]); }
RG_KERNEL vec3 add(vec3 a, vec3 b) { return make3(a.x + b.x, a.y + b.y, a.z + b.z); }
RG_KERNEL vec3 sub(vec3 a, vec3 b) { return make3(a.x - b.x, a.y - b.y, a.z - b.z); }
RG_KERNEL vec3 negate(vec3 a) { return make3(-a.x, -a.y, -a.z); }
RG_KERNEL vec3 scale(vec3 a, real s) { return make3(a.x * s, a.y * s, a.z * s); }
RG_KERNEL vec3 add_scaled(vec3 a, vec3 b, real s) { return add(a, scale(b, s)); }
RG_KERNEL void accumulate(vec3 *total, vec3 term) { *total = add(*total, term); }
RG_KERNEL real dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
RG_KERNEL vec3 absolute3(vec3 a) { return make3(absolute(a.x), absolute(a.y), absolute(a.z)); }
RG_KERNEL real largest_component(vec3 a) { return larger(larger(a.x, a.y), a.z); }
RG_KERNEL mask is_finite3(vec3 a) { return is_finite(a.x) & is_finite(a.y) & is_finite(a.z); }

RG_KERNEL vec3 larger3(vec3 a, vec3 b) {
    return make3(larger(a.x, b.x), larger(a.y, b.y), larger(a.z, b.z));
}

RG_KERNEL vec3 smaller3(vec3 a, vec3 b) {
    return make3(smaller(a.x, b.x), smaller(a.y, b.y), smaller(a.z, b.z));
}

RG_KERNEL vec3 pick3(mask m, vec3 a, vec3 b) {
    return make3(pick(m, a.x, b.x), pick(m, a.y, b.y), pick(m, a.z, b.z));
}

RG_KERNEL vec3 keep3(mask m, vec3 a) { return pick3(m, a, zero3()); }

RG_KERNEL vec3 cross(vec3 a, vec3 b) {
    return make3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

/* In float32, keeps the direction right when a and b are nearly parallel. */
RG_KERNEL vec3 accurate_cross(vec3 a, vec3 b) {
    wide ax = widen(a.x), ay = widen(a.y), az = widen(a.z);
    wide bx = widen(b.x), by = widen(b.y), bz = widen(b.z);
    return make3(narrow(ay * bz - az * by), narrow(az * bx - ax * bz), narrow(ax * by - ay * bx));
}

RG_KERNEL void cross_vjp(vec3 a, vec3 b, vec3 grad, vec3 *grad_a, vec3 *grad_b) {
    accumulate(grad_a, cross(b, grad));
    accumulate(grad_b, cross(grad, a));
}

/* weights.x v[0] + weights.y v[1] + weights.z v[2] */
RG_KERNEL vec3 blend(const vec3 *v, vec3 weights) {
    return add_scaled(add_scaled(scale(v[0], weights.x), v[1], weights.y), v[2], weights.z);
}

RG_KERNEL vec3 dot_each(const vec3 *v, vec3 a) {
    return make3(dot(v[0], a), dot(v[1], a), dot(v[2], a));
}

RG_KERNEL void add_outer(vec3 *v, vec3 weights, vec3 a) {
    accumulate(&v[0], scale(a, weights.x));
    accumulate(&v[1], scale(a, weights.y));
    accumulate(&v[2], scale(a, weights.z));
}

RG_KERNEL void blend_vjp(const vec3 *v, vec3 weights, vec3 grad, vec3 *grad_v, vec3 *grad_weights) {
    add_outer(grad_v, weights, grad);
    accumulate(grad_weights, dot_each(v, grad));
}

/* A vector split into direction and length. A zero vector has zeros throughout. */
typedef struct polar {
    vec3 unit;
    real length, inverse_length;
} polar;

RG_KERNEL polar normalize(vec3 a) {
    real to_unit = unit_scale(largest_component(absolute3(a)));
    vec3 scaled = scale(a, to_unit);
    real norm = root(dot(scaled, scaled));
    real inverse = keep(norm > R(0), R(1) / norm);
    real inverse_length = inverse * to_unit;
    polar result = {scale(scaled, inverse), norm / to_unit,
                    keep(is_finite(inverse_length), inverse_length)};
    return result;
}

RG_KERNEL mask is_direction(polar a) { return (a.length > R(0)) & is_finite3(a.unit); }

/* The gradient of the vector, given that of its direction. */
RG_KERNEL vec3 normalize_vjp(polar a, vec3 grad_unit) {
    return scale(add_scaled(grad_unit, a.unit, -dot(a.unit, grad_unit)), a.inverse_length);
}

/* How each barycentric weight of a triangle changes as a point moves; motion along the normal
 * changes none. `edges` start at corner 0, and `normal` is their cross product. */
RG_KERNEL void weight_gradients(const vec3 *edges, polar normal, vec3 *gradients) {
    gradients[1] = scale(cross(edges[1], normal.unit), normal.inverse_length);
    gradients[2] = scale(cross(normal.unit, edges[0]), normal.inverse_length);
    gradients[0] = negate(add(gradients[1], gradients[2]));
}

/* x -> columns x + offset: the top three rows of a 4x4 matrix. */
typedef struct affine {
    vec3 columns[3], offset;
} affine;

RG_KERNEL affine zero_affine(void) {
    affine m = {{zero3(), zero3(), zero3()}, zero3()};
    return m;
}

RG_KERNEL affine affine_from_matrix(const real *m) {
    affine a = {{make3(m[0], m[4], m[8]), make3(m[1], m[5], m[9]), make3(m[2], m[6], m[10])},
                make3(m[3], m[7], m[11])};
    return a;
}

/* `corner` is the matrix's last entry: 1 for a map, 0 for a gradient. */
RG_KERNEL void affine_to_matrix(const affine *a, real corner, real *m) {
    for (int k = 0; k < 4; k++) {
        vec3 column = k < 3 ? a->columns[k] : a->offset;
        m[k] = column.x;
        m[4 + k] = column.y;
        m[8 + k] = column.z;
        m[12 + k] = k < 3 ? R(0) : corner;
    }
}

/* Exactly, down to the signs of its zeros. */
RG_KERNEL mask is_identity(const affine *m) {
    ints one = to_bits(R(1)), difference = splat_int(0);
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        vec3 c = k < 3 ? m->columns[k] : m->offset;
        difference |= (to_bits(c.x) ^ (one & -(k == 0))) | (to_bits(c.y) ^ (one & -(k == 1))) |
                      (to_bits(c.z) ^ (one & -(k == 2)));
    }
    return difference == 0;
}

RG_KERNEL vec3 map_vector(const affine *m, vec3 v) { return blend(m->columns, v); }
RG_KERNEL vec3 map_point(const affine *m, vec3 p) { return add(map_vector(m, p), m->offset); }

RG_KERNEL void map_vector_vjp(const affine *m, vec3 v, vec3 grad, affine *grad_m, vec3 *grad_v) {
    blend_vjp(m->columns, v, grad, grad_m->columns, grad_v);
}

RG_KERNEL void map_point_vjp(const affine *m, vec3 p, vec3 grad, affine *grad_m, vec3 *grad_p) {
    map_vector_vjp(m, p, grad, grad_m, grad_p);
    accumulate(&grad_m->offset, grad);
}

/* The inverse transpose of m's linear part up to a positive factor, which is all a normal needs:
 * the cofactors of m times `factor`, whose sign is the determinant's. */
typedef struct normal_map {
    vec3 columns[3];
    real factor;
} normal_map;

RG_KERNEL normal_map make_normal_map(const affine *m) {
    const vec3 *c = m->columns;
    vec3 first = cross(c[1], c[2]), second = cross(c[2], c[0]), third = cross(c[0], c[1]);
    real size =
        largest_component(larger3(larger3(absolute3(first), absolute3(second)), absolute3(third)));
    real to_unit = unit_scale(size);
    real factor = with_sign_of(to_unit, dot(c[0], scale(first, to_unit)));
    normal_map map = {{scale(first, factor), scale(second, factor), scale(third, factor)}, factor};
    return map;
}

RG_KERNEL void make_normal_map_vjp(const affine *m, real factor, const vec3 *grad_columns,
                                   affine *grad_m) {
    for (int k = 0; k < 3; k++) {
        int a = (k + 1) % 3, b = (k + 2) % 3;
        cross_vjp(m->columns[a], m->columns[b], scale(grad_columns[k], factor), &grad_m->columns[a],
                  &grad_m->columns[b]);
    }
}

#endif
