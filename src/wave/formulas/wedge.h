/* A wedge's own frame, and the angles at which a path meets it. Azimuths turn about the edge, from
 * face 0 through the open space to face 1. */
#ifndef RG_WAVE_FORMULAS_WEDGE_H
#define RG_WAVE_FORMULAS_WEDGE_H

#include "math/elementary.h"
#include "math/wide_vector.h"

/* Radians within which a ray runs along a face, or two faces lie in a plane. It is the same in
 * both precisions, since meshes come from files of float32. */
#define RG_COPLANAR_ANGLE 1e-4

/* n0 and n1 point out of the faces, and n0 x (end - start) points from the edge into face 0. */
typedef struct wedge {
    vec3 start, end, n0, n1;
} wedge;

typedef struct wedge_frame {
    polar edge, tangent; /* the tangent is at azimuth 0 */
    vec3 normal;         /* at azimuth pi / 2 */
    real exterior;       /* the azimuth of face 1 */
    mask is_sheet, is_convex;
} wedge_frame;

typedef struct wedge_frame_gradient {
    vec3 axis, tangent, normal;
    real length, exterior;
} wedge_frame_gradient;

/* The azimuth, within pi of 0, at which azimuths grow along `turning`. */
RG_ROUTINE real azimuth_of(const wedge_frame *f, const vec3 *turning) {
    return angle_of(-dot(*turning, f->tangent.unit), dot(*turning, f->normal));
}

RG_ROUTINE vec3 azimuth_of_vjp(const wedge_frame *f, const vec3 *turning, real grad,
                               wedge_frame_gradient *grad_f) {
    real x = dot(*turning, f->normal), y = -dot(*turning, f->tangent.unit);
    real share = -grad * reciprocal_or_zero(x * x + y * y);
    accumulate(&grad_f->normal, scale(*turning, share * y));
    accumulate(&grad_f->tangent, scale(*turning, share * x));
    return add_scaled(scale(f->normal, share * y), f->tangent.unit, share * x);
}

RG_KERNEL void frame_wedge(const wedge *w, wedge_frame *f) {
    f->edge = normalize(sub(w->end, w->start));
    f->tangent = normalize(cross(w->n0, f->edge.unit));
    f->normal = cross(f->edge.unit, f->tangent.unit);
    vec3 inward = negate(w->n1);
    real angle = azimuth_of(f, &inward);
    f->is_sheet = absolute(angle) <= R(RG_COPLANAR_ANGLE);
    f->exterior = R(2 * RG_PI) + keep(invert(f->is_sheet), angle);
    f->is_convex = (angle <= R(RG_COPLANAR_ANGLE)) & (angle > R(RG_COPLANAR_ANGLE - RG_PI)) &
                   (f->tangent.length > R(0)) & (dot(w->n1, w->n1) > R(0));
}

/* Uses up grad_f. */
RG_KERNEL void frame_wedge_vjp(const wedge *w, const wedge_frame *f, wedge_frame_gradient *grad_f,
                               wedge *grad_w) {
    vec3 inward = negate(w->n1);
    real grad_angle = keep(invert(f->is_sheet), grad_f->exterior);
    grad_w->n1 = sub(grad_w->n1, azimuth_of_vjp(f, &inward, grad_angle, grad_f));
    cross_vjp(f->edge.unit, f->tangent.unit, grad_f->normal, &grad_f->axis, &grad_f->tangent);
    cross_vjp(w->n0, f->edge.unit, normalize_vjp(f->tangent, grad_f->tangent), &grad_w->n0,
              &grad_f->axis);
    vec3 grad_edge = add_scaled(normalize_vjp(f->edge, grad_f->axis), f->edge.unit, grad_f->length);
    accumulate(&grad_w->end, grad_edge);
    grad_w->start = sub(grad_w->start, grad_edge);
}

/* The edge-fixed basis across a ray. The length of phi is the sine of the ray's angle to the edge.
 */
typedef struct ray_basis {
    polar phi;
    vec3 beta;
} ray_basis;

typedef struct ray_basis_gradient {
    vec3 phi, beta;
    real sine;
} ray_basis_gradient;

RG_KERNEL ray_basis edge_fixed_basis(vec3 axis, vec3 direction) {
    ray_basis basis;
    basis.phi = normalize(cross(axis, direction));
    basis.beta = cross(direction, basis.phi.unit);
    return basis;
}

RG_KERNEL void edge_fixed_basis_vjp(vec3 axis, vec3 direction, const ray_basis *basis,
                                    ray_basis_gradient grad, vec3 *grad_axis,
                                    vec3 *grad_direction) {
    cross_vjp(direction, basis->phi.unit, grad.beta, grad_direction, &grad.phi);
    cross_vjp(axis, direction,
              add_scaled(normalize_vjp(basis->phi, grad.phi), basis->phi.unit, grad.sine),
              grad_axis, grad_direction);
}

/* Arrays of two hold the arriving ray and then the leaving one. */
enum { ARRIVING, LEAVING };

typedef struct edge_view {
    ray_basis bases[2];
    real azimuths[2];  /* phi' and phi: where the ray comes from, and where it goes */
    real sine, cosine; /* of the Keller cone's half angle; off the cone, means of the two rays' */
    mask is_outside, is_along_face[2];
} edge_view;

typedef struct edge_view_gradient {
    ray_basis_gradient bases[2];
    real azimuths[2], sine, cosine;
} edge_view_gradient;

/* Where `joins_edges` says that a leg's other end is on an edge too, a leg that lies in a sheet
 * runs on the side of face 0, whichever way it was rounded. */
RG_KERNEL void view_edge(const wedge_frame *f, const polar *legs, const mask *joins_edges,
                         edge_view *v) {
    v->is_outside = f->is_convex;
    for (int side = 0; side < 2; side++) {
        v->bases[side] = edge_fixed_basis(f->edge.unit, legs[side].unit);
        vec3 turning = scale(v->bases[side].phi.unit, R(2 * side - 1));
        real angle = azimuth_of(f, &turning);
        real slack = keep(joins_edges[side] | invert(f->is_sheet), R(RG_COPLANAR_ANGLE));
        angle += keep(angle < -slack, R(2 * RG_PI));
        real clearance = smaller(angle, f->exterior - angle);
        v->azimuths[side] = angle;
        v->is_along_face[side] = clearance <= R(RG_COPLANAR_ANGLE);
        v->is_outside &=
            (clearance >= R(-RG_COPLANAR_ANGLE)) & (v->bases[side].phi.length > R(1e-6));
    }
    v->sine = root(v->bases[0].phi.length * v->bases[1].phi.length);
    v->cosine = R(0.5) * dot(f->edge.unit, add(legs[0].unit, legs[1].unit));
}

RG_KERNEL void view_edge_vjp(const wedge_frame *f, const polar *legs, const edge_view *v,
                             const edge_view_gradient *grad_v, wedge_frame_gradient *grad_f,
                             vec3 *grad_directions) {
    for (int side = 0; side < 2; side++) {
        const ray_basis *basis = &v->bases[side];
        ray_basis_gradient grad = grad_v->bases[side];
        vec3 turning = scale(basis->phi.unit, R(2 * side - 1));
        grad.phi = add_scaled(grad.phi, azimuth_of_vjp(f, &turning, grad_v->azimuths[side], grad_f),
                              R(2 * side - 1));
        grad.sine += R(0.5) * grad_v->sine * v->sine * basis->phi.inverse_length;
        edge_fixed_basis_vjp(f->edge.unit, legs[side].unit, basis, grad, &grad_f->axis,
                             &grad_directions[side]);
        accumulate(&grad_f->axis, scale(legs[side].unit, R(0.5) * grad_v->cosine));
        accumulate(&grad_directions[side], scale(f->edge.unit, R(0.5) * grad_v->cosine));
    }
}

/* Numbers with the signs of sin(phi - phi'), of sin(phi + phi'), and of the latter as measured from
 * face 1. They are computed in float64 from the points before and after the edge, so that they
 * agree with a scene's exact tests about the side of a shadow boundary. */
RG_ROUTINE void boundary_sides(const wedge *w, const wide3 *before, const wide3 *after,
                               real *sides) {
    wide3 start = widen3(w->start), edge = wide_sub(widen3(w->end), start);
    wide3 from = wide_sub(*before, start), to = wide_sub(*after, start);
    sides[0] = narrow(wide_dot(wide_cross(from, to), edge));
    for (int face = 0; face < 2; face++) {
        wide3 normal = widen3(face ? w->n1 : w->n0), tangent = wide_cross(normal, edge);
        sides[1 + face] = R(1 - 2 * face) * narrow(wide_dot(to, normal) * wide_dot(from, tangent) +
                                                   wide_dot(to, tangent) * wide_dot(from, normal));
    }
}

#endif
