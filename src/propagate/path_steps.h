/* What the kernels that evaluate paths share. */
#ifndef RG_PROPAGATE_PATH_STEPS_H
#define RG_PROPAGATE_PATH_STEPS_H

#include "propagate/path_ports.h"
#include "propagate/planes.h"
#include "wave/formulas/antenna.h"

RG_KERNEL bool has_edges(const row *r) { return rg_dim(&r->job->dims, 'D') != 0; }

RG_KERNEL int most_edges(const row *r) {
    return has_edges(r) ? (int)rg_dim(&r->job->dims, 'O') : 0;
}

RG_ROUTINE void sink_vector_at(row *r, int port, int term, ints index, vec3 grad) {
    sink3_at(r, port, term, index, grad);
}

RG_KERNEL vec3 velocity_of(const row *r, int port, ints index) {
    return has(r, port) ? gather3(r, port, index) : zero3();
}

RG_KERNEL vec3 axis_of(const heading *b, int k) { return k ? b->phi_hat : b->theta_hat; }

/* The gradient of the direction, given those of its two axes. */
RG_ROUTINE vec3 axes_vjp(const heading *b, const vec3 *grad) {
    real twist = dot(grad[0], b->phi_hat) - dot(grad[1], b->theta_hat);
    return heading_vjp(b, -dot(grad[0], b->radial),
                       twist * b->zenith.re - dot(grad[1], b->radial) * b->zenith.im);
}

#endif
