/* An adjoint's cotangents, and the sinks of its gradients. */
#ifndef RG_BACKEND_ROW_ADJOINTS_H
#define RG_BACKEND_ROW_ADJOINTS_H

#include "backend/row_outputs.h"

RG_KERNEL void unit_cotangent(const row *r, int port, real *out, int width) {
    for (int k = 0; k < width; k++)
        out[k] = R(wants(r, port) && k == r->component);
}

RG_KERNEL void cotangent(const row *r, int port, real *out, int width) {
    if (r->pass == RG_JVP || !wants(r, port))
        unit_cotangent(r, port, out, width);
    else
        read_own_rows(r, port, port_of(r, port)->derivative, out, width);
}

RG_KERNEL vec3 cotangent3(const row *r, int port) {
    real v[3];
    cotangent(r, port, v, 3);
    return from_array(v);
}

RG_KERNEL affine cotangent_affine(const row *r, int port) {
    real m[16];
    cotangent(r, port, m, 16);
    return affine_from_matrix(m);
}

/* The cotangent of the value given to emit_sum. */
RG_KERNEL void cotangent_of_sum(const row *r, int port, const ints *indices, const int *signs,
                                int terms, real *out, int width) {
    if (r->pass == RG_JVP || !wants(r, port)) {
        unit_cotangent(r, port, out, width);
        return;
    }
    for (int term = 0; term < terms; term++) {
        real v[RG_MAX_WIDTH];
        read_indexed_rows(r, port, port_of(r, port)->derivative, indices[term], v, width);
        for (int k = 0; k < width; k++)
            out[k] = (term ? out[k] : R(0)) + v[k] * R(signs ? signs[term * width + k] : 1);
    }
}

/* Tangents are loaded once for all the runs of the adjoint, as far as there is room. */
RG_KERNEL void dot_with_tangent(row *r, int port, int term, const ints *index, const real *grad,
                                int width) {
    real spilled[RG_MAX_WIDTH];
    bool fits = (term + 1) * width <= RG_MAX_WIDTH;
    real *tangent = fits ? &r->tangents[port][(ptrdiff_t)term * width] : spilled;
    if (!fits || !(r->loaded[port] >> term & 1)) {
        if (index)
            read_indexed_rows(r, port, port_of(r, port)->derivative, *index, tangent, width);
        else
            read_own_rows(r, port, port_of(r, port)->derivative, tangent, width);
        r->loaded[port] |= (uint16_t)(fits ? 1U << term : 0);
    }
    real sum = grad[0] * tangent[0];
    for (int k = 1; k < width; k++)
        sum += grad[k] * tangent[k];
    r->sum += sum;
}

/* The gradient of an input that was read with load. */
RG_KERNEL void sink(row *r, int port, const real *grad, int width) {
    if (!wants(r, port))
        return;
    if (r->pass == RG_JVP)
        dot_with_tangent(r, port, 0, NULL, grad, width);
    else if (port_of(r, port)->broadcast)
        list_term(r, port, 0, splat_int(0), grad, width);
    else
        write_own_rows(r, port_of(r, port)->derivative, grad, width, R(0));
}

/* The gradient of the row's term-th gather from an input. */
RG_KERNEL void sink_at(row *r, int port, int term, ints index, const real *grad, int width) {
    if (!wants(r, port))
        return;
    if (r->pass == RG_JVP)
        dot_with_tangent(r, port, term, &index, grad, width);
    else
        list_term(r, port, term, index, grad, width);
}

RG_KERNEL void sink3(row *r, int port, vec3 grad) {
    real v[3] = {grad.x, grad.y, grad.z};
    sink(r, port, v, 3);
}

RG_KERNEL void sink3_at(row *r, int port, int term, ints index, vec3 grad) {
    real v[3] = {grad.x, grad.y, grad.z};
    sink_at(r, port, term, index, v, 3);
}

/* The gradient of load_owned3. The port has one term if the stage has slots, and otherwise none. */
RG_KERNEL void sink_owned3(row *r, int port, vec3 grad) {
    if (wants(r, port) && (port_of(r, port)->term_index || r->job->slots > 1))
        sink3_at(r, port, 0, owner_of(r, port), grad);
    else
        sink3(r, port, grad);
}

RG_KERNEL void sink_affine(row *r, int port, const affine *grad) {
    real m[16];
    affine_to_matrix(grad, R(0), m);
    sink(r, port, m, 16);
}

RG_KERNEL void sink_affine_at(row *r, int port, ints index, const affine *grad) {
    real m[16];
    affine_to_matrix(grad, R(0), m);
    sink_at(r, port, 0, index, m, 16);
}

#endif
