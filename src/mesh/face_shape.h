/* A triangle's normal and area, and the one test of whether it is degenerate. */
#ifndef RG_MESH_FACE_SHAPE_H
#define RG_MESH_FACE_SHAPE_H

#include "math/vector.h"

#define RG_THINNEST_FACE (RG_DOUBLE ? 0x1p-51 : 0x1p-22)

/* The edges from corner 0 are scaled to about unit size by `to_unit`, a power of two, so nothing
 * depends on the mesh's units. `span` is the length of their cross product. A face that is not
 * valid has a zero normal, area and per_span. */
typedef struct face_shape {
    vec3 edges[2], normal;
    real to_unit, from_unit, span, per_span, area;
    mask finite, valid;
} face_shape;

RG_KERNEL face_shape shape_of_face(vec3 a, vec3 b, vec3 c, real eps) {
    face_shape f;
    vec3 first = sub(b, a), second = sub(c, a);
    f.finite = is_finite3(first) & is_finite3(second);
    f.to_unit = unit_scale(largest_component(larger3(absolute3(first), absolute3(second))));
    f.from_unit = R(1) / f.to_unit;
    f.edges[0] = scale(first, f.to_unit);
    f.edges[1] = scale(second, f.to_unit);
    vec3 third = sub(f.edges[1], f.edges[0]), across = cross(f.edges[0], f.edges[1]);
    real longest =
        larger(larger(dot(f.edges[0], f.edges[0]), dot(f.edges[1], f.edges[1])), dot(third, third));
    f.span = root(dot(across, across));
    f.valid = f.finite & (f.span > longest * R(RG_THINNEST_FACE)) &
              (f.span > eps * f.to_unit * f.to_unit);
    f.per_span = keep(f.valid, R(1) / f.span);
    f.normal = keep3(f.valid, scale(across, f.per_span));
    f.area = keep(f.valid, R(0.5) * f.span * f.from_unit * f.from_unit);
    return f;
}

/* Adds to the gradients of the two edges, in the mesh's units. `grad_span` includes to_unit. */
RG_KERNEL void shape_of_face_vjp(const face_shape *f, vec3 grad_normal, real grad_span,
                                 vec3 *grad_edges) {
    vec3 tilt = add_scaled(grad_normal, f->normal, -dot(f->normal, grad_normal));
    vec3 grad = add_scaled(scale(scale(tilt, f->per_span), f->to_unit), f->normal, grad_span);
    cross_vjp(f->edges[0], f->edges[1], keep3(f->valid, grad), &grad_edges[0], &grad_edges[1]);
}

#endif
