/* Brown and Conrady's distortion of the plane z = 1, with coefficients (k1, k2, p1, p2, k3). */
#ifndef RG_CAMERA_LENS_H
#define RG_CAMERA_LENS_H

#include "math/real.h"

typedef struct vec2 {
    real x, y;
} vec2;

RG_KERNEL vec2 make2(real x, real y) {
    vec2 v = {x, y};
    return v;
}

RG_KERNEL vec2 pick2(mask m, vec2 a, vec2 b) { return make2(pick(m, a.x, b.x), pick(m, a.y, b.y)); }
RG_KERNEL real size2(vec2 a) { return absolute(a.x) + absolute(a.y); }

/* A distorted point, and the Jacobian there, which is symmetric. */
typedef struct bend {
    vec2 point;
    real xx, xy, yy;
} bend;

RG_KERNEL bend distort(const real *k, vec2 p) {
    real xx = p.x * p.x, xy = p.x * p.y, yy = p.y * p.y, square = xx + yy;
    real p1 = k[2] + k[2], p2 = k[3] + k[3];
    real gain = R(1) + square * (k[0] + square * (k[1] + square * k[4])) + (p1 * p.y + p2 * p.x);
    real slope = R(2) * k[0] + square * (R(4) * k[1] + square * (R(6) * k[4]));
    bend b = {make2(p.x * gain + k[3] * square, p.y * gain + k[2] * square),
              gain + xx * slope + R(2) * p2 * p.x, xy * slope + (p1 * p.x + p2 * p.y),
              gain + yy * slope + R(2) * p1 * p.y};
    return b;
}

RG_KERNEL vec2 bend_step(const bend *b, vec2 step) {
    return make2(b->xx * step.x + b->xy * step.y, b->xy * step.x + b->yy * step.y);
}

RG_KERNEL real bend_determinant(const bend *b) { return b->xx * b->yy - b->xy * b->xy; }

RG_KERNEL vec2 unbend_step(const bend *b, vec2 step) {
    real inverse = R(1) / bend_determinant(b);
    return make2((b->yy * step.x - b->xy * step.y) * inverse,
                 (b->xx * step.y - b->xy * step.x) * inverse);
}

/* Overwrites the coefficients' gradients. The point's is bend_step(grad). */
RG_KERNEL void distort_vjp(vec2 p, vec2 grad, real *grad_k) {
    real square = p.x * p.x + p.y * p.y, outward = p.x * grad.x + p.y * grad.y;
    grad_k[0] = outward * square;
    grad_k[1] = grad_k[0] * square;
    grad_k[2] = R(2) * outward * p.y + grad.y * square;
    grad_k[3] = R(2) * outward * p.x + grad.x * square;
    grad_k[4] = grad_k[1] * square;
}

enum { MOST_NEWTON_STEPS = 48 };

/* Newton's method from the center. Far enough out most lenses fold back, so a step is halved until
 * it lands nearer the target and on the unfolded part. Returns the lanes that have a solution. */
RG_KERNEL mask undistort(const real *k, vec2 target, vec2 *result) {
    vec2 p = make2(R(0), R(0)), step = target;
    real error = R(INFINITY);
    mask going = is_finite(size2(target)), found = splat_int(0);
    for (int count = 0; count < MOST_NEWTON_STEPS && any_of(going); count++) {
        vec2 trial = make2(p.x + step.x, p.y + step.y);
        bend b = distort(k, trial);
        vec2 miss = make2(target.x - b.point.x, target.y - b.point.y), next = unbend_step(&b, miss);
        mask unfolded = going & (b.xx > R(0)) & (bend_determinant(&b) > R(0));
        /* After so short a step, the error is its square. */
        mask ends = unfolded & (size2(next) <= size2(trial) * R(RG_DOUBLE ? 1e-9 : 1e-4));
        mask better = unfolded & (size2(miss) < error);
        p = pick2(ends, make2(trial.x + next.x, trial.y + next.y), pick2(better, trial, p));
        step = pick2(better, next, make2(step.x * R(0.5), step.y * R(0.5)));
        error = pick(better, size2(miss), error);
        found |= ends;
        going &= invert(ends);
    }
    *result = p;
    return found;
}

#endif
