/* Antennas: patterns, polarization, and the turn from a device's frame into the world's.
 * The sector pattern and the polarization models are those of 3GPP TR 38.901, section 7.3. */
#ifndef RG_WAVE_FORMULAS_ANTENNA_H
#define RG_WAVE_FORMULAS_ANTENNA_H

#include "math/complex.h"

/* A unit vector and its tangents. The complex numbers are e^(j theta) and e^(j phi). */
typedef struct heading {
    vec3 radial, theta_hat, phi_hat;
    cplx zenith, azimuth;
} heading;

/* On the z axis the azimuth is 0. */
RG_KERNEL heading heading_of(vec3 unit) {
    real sine = root(unit.x * unit.x + unit.y * unit.y);
    heading b;
    b.radial = unit;
    b.zenith = c_make(unit.z, sine);
    b.azimuth = c_pick(sine > R(0), c_scale(c_make(unit.x, unit.y), R(1) / sine), c_real(R(1)));
    b.theta_hat = make3(unit.z * b.azimuth.re, unit.z * b.azimuth.im, -sine);
    b.phi_hat = make3(-b.azimuth.im, b.azimuth.re, R(0));
    return b;
}

/* The gradient of the unit vector, given those of its two angles. */
RG_KERNEL vec3 heading_vjp(const heading *b, real grad_theta, real grad_phi) {
    return add_scaled(scale(b->theta_hat, grad_theta), b->phi_hat,
                      grad_phi * reciprocal_or_zero(b->zenith.im));
}

RG_ROUTINE real argument(cplx z) { return angle_of(z.im, z.re); }
RG_ROUTINE cplx phasor(real turns) { return c_turn(turns); }

/* A device's axes in the world, Rz(alpha) Ry(beta) Rx(gamma), and the axis that beta turns about.
 */
typedef struct pose {
    vec3 axes[3], tilt_axis;
} pose;

RG_KERNEL pose pose_of(vec3 angles) {
    vec3 turns = scale(angles, R(0.5 / RG_PI));
    cplx a = phasor(turns.x), b = phasor(turns.y), c = phasor(turns.z);
    vec3 up = make3(a.re * b.im, a.im * b.im, b.re);
    pose p;
    p.tilt_axis = make3(-a.im, a.re, R(0));
    p.axes[0] = make3(a.re * b.re, a.im * b.re, -b.im);
    p.axes[1] = add_scaled(scale(p.tilt_axis, c.re), up, c.im);
    p.axes[2] = add_scaled(scale(up, c.re), p.tilt_axis, -c.im);
    return p;
}

/* The gradient of the angles, given that of a small rotation vector in the world. */
RG_KERNEL vec3 pose_vjp(const pose *p, vec3 torque) {
    return make3(torque.z, dot(torque, p->tilt_axis), dot(torque, p->axes[0]));
}

/* A field across a ray: its components along theta-hat and phi-hat. */
typedef struct transverse {
    cplx along[2];
} transverse;

/* Turned about the ray, from theta-hat toward phi-hat. The conjugate turn is its adjoint. */
RG_KERNEL transverse twisted(const transverse *f, cplx turn) {
    transverse out;
    out.along[0] = c_sub(c_scale(f->along[0], turn.re), c_scale(f->along[1], turn.im));
    out.along[1] = c_add(c_scale(f->along[0], turn.im), c_scale(f->along[1], turn.re));
    return out;
}

RG_KERNEL real transverse_inner(const transverse *a, const transverse *b) {
    return c_inner(a->along[0], b->along[0]) + c_inner(a->along[1], b->along[1]);
}

/* As in rg_antenna_pattern. */
enum { PATTERN_ISOTROPIC, PATTERN_DIPOLE, PATTERN_HALF_WAVE, PATTERN_SECTOR, PATTERN_MEASURED };

/* The root of a pattern's gain, and its derivatives. */
typedef struct lobe {
    real amplitude, by_theta, by_phi;
} lobe;

RG_KERNEL lobe half_wave_lobe(cplx zenith) {
    /* cos(pi/2 cos theta) as the sine of what is left, which keeps its digits near the poles. */
    real height = absolute(zenith.re), over_sine = reciprocal_or_zero(zenith.im);
    cplx rest = phasor(R(0.25) * zenith.im * zenith.im / (R(1) + height));
    real peak = R(1.28179561553314732), ratio = rest.im * over_sine; /* the root of 1.643 */
    real slope = R(RG_PI / 2) * rest.re - ratio * height * over_sine;
    lobe l = {peak * ratio, peak * slope * with_sign_of(R(1), zenith.re), R(0)};
    return l;
}

RG_KERNEL lobe sector_lobe(const heading *b) {
    const double width = 65 * RG_PI / 180, nepers = 0.11512925464970228; /* in a decibel */
    real down = (argument(b->zenith) - R(RG_PI / 2)) * R(1 / width);
    real aside = argument(b->azimuth) * R(1 / width);
    real loss = R(12) * (down * down + aside * aside);
    real amplitude = exponential(R(nepers) * (R(8) - smaller(loss, R(30))));
    real slope = keep(loss < R(30), amplitude * R(-24 * nepers / width));
    lobe l = {amplitude, slope * down, slope * aside};
    return l;
}

RG_KERNEL void pick_lobe(mask m, lobe chosen, lobe *l) {
    l->amplitude = pick(m, chosen.amplitude, l->amplitude);
    l->by_theta = pick(m, chosen.by_theta, l->by_theta);
    l->by_phi = pick(m, chosen.by_phi, l->by_phi);
}

/* Of the patterns that have a formula; others give 0. `b` is in the device's frame. */
RG_ROUTINE void pattern_lobe(ints pattern, const heading *b, lobe *l) {
    lobe flat = {keep(pattern == PATTERN_ISOTROPIC, R(1)), R(0), R(0)};
    real peak = R(1.22474487139158905); /* the root of 1.5 */
    lobe dipole = {peak * b->zenith.im, peak * b->zenith.re, R(0)};
    *l = flat;
    pick_lobe(pattern == PATTERN_DIPOLE, dipole, l);
    if (any_of(pattern == PATTERN_HALF_WAVE))
        pick_lobe(pattern == PATTERN_HALF_WAVE, half_wave_lobe(b->zenith), l);
    if (any_of(pattern == PATTERN_SECTOR))
        pick_lobe(pattern == PATTERN_SECTOR, sector_lobe(b), l);
}

/* An antenna of a device, seen along one direction. */
typedef struct antenna_view {
    pose device;
    heading world, local;
    vec3 offset; /* in wavelengths, in the device's frame */
    cplx slant;
    mask tilts; /* polarization model 1, or else 2 */
    cplx leaning, twist, phase;
} antenna_view;

/* For an antenna at the device's center, once the view has its device and slant. */
RG_KERNEL void view_centered_antenna(vec3 direction, mask tilts, antenna_view *v) {
    v->world = heading_of(direction);
    v->local = heading_of(dot_each(v->device.axes, direction));
    v->offset = zero3();
    v->phase = c_real(R(1));
    cplx zenith = v->local.zenith, azimuth = v->local.azimuth;
    v->leaning = c_make(v->slant.re * zenith.im + v->slant.im * azimuth.im * zenith.re,
                        v->slant.im * azimuth.re);
    real size = root(c_norm(v->leaning));
    v->tilts = tilts & (size > R(0));
    vec3 axis = blend(v->device.axes, v->local.theta_hat);
    v->twist = c_mul(c_make(dot(axis, v->world.theta_hat), dot(axis, v->world.phi_hat)),
                     c_pick(v->tilts, c_scale(v->leaning, R(1) / size), v->slant));
}

/* `direction` is a unit vector in the world, away from the device. */
RG_ROUTINE void view_antenna(vec3 direction, vec3 orientation, vec3 offset, real slant, mask tilts,
                             antenna_view *v) {
    v->device = pose_of(orientation);
    v->slant = phasor(slant * R(0.5 / RG_PI));
    view_centered_antenna(direction, tilts, v);
    v->offset = offset;
    v->phase = phasor(dot(v->local.radial, offset));
}

/* The antenna's field in the world's basis, from its pattern in the device's, without slant. */
RG_KERNEL transverse antenna_field(const antenna_view *v, const transverse *pattern) {
    transverse field = twisted(pattern, v->twist);
    for (int k = 0; k < 2; k++)
        field.along[k] = c_mul(field.along[k], v->phase);
    return field;
}

/* The gradient of the pattern. */
RG_KERNEL transverse antenna_field_vjp(const antenna_view *v, const transverse *grad) {
    transverse by = twisted(grad, c_conjugate(v->twist));
    for (int k = 0; k < 2; k++)
        by.along[k] = pull(by.along[k], v->phase);
    return by;
}

typedef struct antenna_gradient {
    vec3 direction, orientation, offset;
    real slant;
} antenna_gradient;

/* Takes the pattern, its gradient, and what that gives its local theta and phi. */
RG_ROUTINE void view_antenna_vjp(const antenna_view *v, const transverse *pattern,
                                 const transverse *grad, real grad_theta, real grad_phi,
                                 antenna_gradient *by) {
    const cplx *p = pattern->along, *g = grad->along;
    real grad_twist = c_inner(g[1], p[0]) - c_inner(g[0], p[1]);
    real grad_turns =
        R(2 * RG_PI) * (c_inner(g[0], c_times_j(p[0])) + c_inner(g[1], c_times_j(p[1])));
    cplx zenith = v->local.zenith, azimuth = v->local.azimuth, slant = v->slant;
    cplx lean = c_keep(v->tilts, c_scale(c_times_j(v->leaning), grad_twist / c_norm(v->leaning)));
    by->slant = pick(v->tilts,
                     lean.re * (slant.re * azimuth.im * zenith.re - slant.im * zenith.im) +
                         lean.im * slant.re * azimuth.re,
                     grad_twist);
    grad_theta += lean.re * (slant.re * zenith.re - slant.im * azimuth.im * zenith.im);
    grad_phi += slant.im * (lean.re * azimuth.re * zenith.re - lean.im * azimuth.im);
    /* A step in azimuth turns a basis about the ray by its cos(theta), in either frame. */
    vec3 local = heading_vjp(&v->local, grad_theta, grad_phi + grad_twist * zenith.re);
    vec3 sweep = blend(v->device.axes, add_scaled(local, v->offset, grad_turns));
    by->offset = scale(v->local.radial, grad_turns);
    by->direction = add(sweep, heading_vjp(&v->world, R(0), -grad_twist * v->world.zenith.re));
    by->orientation = pose_vjp(
        &v->device, add_scaled(cross(sweep, v->world.radial), v->world.radial, grad_twist));
}

#endif
