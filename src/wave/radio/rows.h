/* What the kernels of this folder share. */
#ifndef RG_WAVE_RADIO_ROWS_H
#define RG_WAVE_RADIO_ROWS_H

#include "wave/formulas/antenna.h"
#include "wave/materials.h"
#include "wave/radio/ports.h"

RG_KERNEL scalar_int size_of(const row *r, char letter) {
    return (scalar_int)rg_dim(&r->job->dims, letter);
}

/* Lanes have no integer division. Exact for results and operands from 0 to 2^20. */
RG_KERNEL ints small_quotient(ints a, scalar_int b) {
    return RG_CONVERT((RG_CONVERT(a, real) + R(0.5)) / splat((scalar)b), ints);
}

/* Whole turns are dropped before rounding. */
RG_KERNEL real part_of_turn(wide turns) { return narrow(turns - ((turns + 0x1.8p52) - 0x1.8p52)); }

RG_KERNEL cplx load_pair(const row *r, int port) {
    real v[2];
    load(r, port, v, 2);
    return c_make(v[0], v[1]);
}

RG_KERNEL void sink_pair(row *r, int port, cplx grad) {
    real v[2] = {grad.re, grad.im};
    sink(r, port, v, 2);
}

RG_KERNEL transverse transverse_from(const real *v) {
    transverse f = {{c_make(v[0], v[1]), c_make(v[2], v[3])}};
    return f;
}

RG_KERNEL void transverse_to(const transverse *f, real *v) {
    v[0] = f->along[0].re;
    v[1] = f->along[0].im;
    v[2] = f->along[1].re;
    v[3] = f->along[1].im;
}

RG_KERNEL transverse gather_transverse(const row *r, int port, ints index) {
    real v[4];
    gather(r, port, index, v, 4);
    return transverse_from(v);
}

#endif
