/* Turns three functions of one row into the forward, VJP and JVP passes of a stage.
 *
 *   mask NAME_load(row *r, NAME_state *s)   reads the inputs; returns the rows that are not inert
 *   void NAME_forward(row *r, const NAME_state *s)   emits the outputs
 *   void NAME_vjp(row *r, const NAME_state *s)       takes cotangents, hands gradients to sinks
 *   RG_ROW_KERNEL(NAME)
 *
 * In a VJP a sink stores or scatters its value. In a JVP the adjoint runs once for each wanted
 * output component, with a cotangent of 1 there, and sinks take dot products with the tangents.
 * Inert rows emit and sink zeros whatever they compute, but must still use indices in range;
 * 0 always is, even in an empty array.
 * Whenever an output that an input feeds is wanted, the adjoint must reach each of that input's
 * sinks exactly once, or at most once if its port has `times`. */
#ifndef RG_BACKEND_ROW_H
#define RG_BACKEND_ROW_H

#include "backend/row_columns.h"

RG_KERNEL row start_row(const rg_job *job, rg_pass pass, int64_t first, int64_t end) {
    row r;
    r.job = job;
    r.pass = pass;
    r.first = first;
    r.count = end - first < RG_LANES ? (int)(end - first) : RG_LANES;
    r.wanted = job->wanted;
    r.component = -1;
    return r;
}

/* The entry points of a kernel whose passes are NAME_forward_pass, NAME_vjp_pass and so on. */
#if RG_HOST
#define RG_FORWARD_ENTRY(name)                                                                     \
    void RG_ENTRY(rg_##name##_kernel)(const rg_job *job, int64_t begin, int64_t end) {             \
        name##_forward_pass(job, begin, end);                                                      \
    }
#define RG_ENTRY_OF_PASSES(name)                                                                   \
    void RG_ENTRY(rg_##name##_kernel)(const rg_job *job, int64_t begin, int64_t end) {             \
        static rg_kernel *const passes[] = {name##_forward_pass, name##_vjp_pass,                  \
                                            name##_jvp_pass};                                      \
        passes[job->pass](job, begin, end);                                                        \
    }
#else
#include "backend/cuda/entry.cuh"
#define RG_PASS_ENTRY(name, suffix, pass)                                                          \
    RG_CUDA_ENTRY(RG_ENTRY(rg_##name##_##suffix), "rg_" #name "_kernel",                           \
                  RG_ROW_VARIANT(pass, RG_DOUBLE), rg_job, name##_##suffix)
#define RG_FORWARD_ENTRY(name) RG_PASS_ENTRY(name, forward_pass, RG_FORWARD)
#define RG_ENTRY_OF_PASSES(name)                                                                   \
    RG_FORWARD_ENTRY(name)                                                                         \
    RG_PASS_ENTRY(name, vjp_pass, RG_VJP) RG_PASS_ENTRY(name, jvp_pass, RG_JVP)
#endif

#define RG_ROW_PASS(name, suffix, pass, body)                                                      \
    RG_INLINE void name##_##suffix(const rg_job *job, int64_t begin, int64_t end) {                \
        for (int64_t first = begin; first < end; first += RG_LANES) {                              \
            row r = start_row(job, pass, first, end);                                              \
            name##_state state;                                                                    \
            r.live = name##_load(&r, &state);                                                      \
            body(&r, &state);                                                                      \
        }                                                                                          \
    }

/* For a kernel without an adjoint. */
#define RG_FORWARD_KERNEL(name)                                                                    \
    RG_ROW_PASS(name, forward_pass, RG_FORWARD, name##_forward)                                    \
    RG_FORWARD_ENTRY(name)

#define RG_ROW_JVP(name)                                                                           \
    RG_KERNEL void name##_jvp(const row *loaded_row, const name##_state *state) {                  \
        row copy = *loaded_row, *r = &copy;                                                        \
        real tangents[RG_MAX_PORTS][RG_MAX_WIDTH];                                                 \
        uint16_t loaded[RG_MAX_PORTS] = {0};                                                       \
        r->tangents = tangents;                                                                    \
        r->loaded = loaded;                                                                        \
        for (uint32_t left = r->job->outputs; left; left &= left - 1) {                            \
            int port = rg_lowest_bit(left);                                                        \
            r->wanted = (r->job->wanted & ~r->job->outputs) | RG_BIT(port);                        \
            for (r->component = 0; r->component < port_of(r, port)->width; r->component++) {       \
                r->sum = R(0);                                                                     \
                name##_vjp(r, state);                                                              \
                tangents[port][r->component] = r->sum;                                             \
            }                                                                                      \
        }                                                                                          \
        r->wanted = r->job->wanted;                                                                \
        name##_forward(r, state);                                                                  \
    }

/* PASS is RG_ROW_PASS, or another loop over rows that takes the same arguments. */
#define RG_KERNEL_OF_PASSES(name, PASS)                                                            \
    RG_ROW_JVP(name)                                                                               \
    PASS(name, forward_pass, RG_FORWARD, name##_forward)                                           \
    PASS(name, vjp_pass, RG_VJP, name##_vjp)                                                       \
    PASS(name, jvp_pass, RG_JVP, name##_jvp)                                                       \
    RG_ENTRY_OF_PASSES(name)

#define RG_ROW_KERNEL(name) RG_KERNEL_OF_PASSES(name, RG_ROW_PASS)

#endif
