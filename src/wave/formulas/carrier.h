/* Waves in free space. The time factor is e^(+j omega t), so a wave travels as e^(-j k r). */
#ifndef RG_WAVE_FORMULAS_CARRIER_H
#define RG_WAVE_FORMULAS_CARRIER_H

#include "math/complex.h"
#include "math/wide_vector.h"

#define RG_LIGHT_SPEED 299792458.0
#define RG_VACUUM_PERMITTIVITY 8.8541878128e-12

RG_KERNEL real wavenumber(real frequency) { return frequency * R(2 * RG_PI / RG_LIGHT_SPEED); }

/* e^(-j k length). Whole turns are dropped in float64: one float32 step of a kilometer is 0.036
 * radians at 28 GHz. */
RG_KERNEL cplx carrier(wide length, real frequency) {
    wide turns = length * (widen(frequency) * (1 / RG_LIGHT_SPEED));
    return c_turn(narrow(((turns + 0x1.8p52) - 0x1.8p52) - turns));
}

/* Takes any value of which the carrier is a factor, with that value's gradient. */
RG_KERNEL void carrier_vjp(real length, real frequency, cplx value, cplx grad, real *grad_length,
                           real *grad_frequency) {
    real grad_phase = -c_inner(grad, c_times_j(value));
    *grad_length += grad_phase * wavenumber(frequency);
    *grad_frequency += grad_phase * wavenumber(length);
}

/* lambda / (4 pi length), whose square is the path gain of free space; 0 at no length. */
RG_KERNEL real spreading(real length, real frequency) {
    return reciprocal_or_zero(R(2) * wavenumber(frequency) * length);
}

/* Likewise for any value of which the spreading is a factor. */
RG_KERNEL void spreading_vjp(real length, real frequency, cplx value, cplx grad, real *grad_length,
                             real *grad_frequency) {
    real grad_logarithm = c_inner(grad, value);
    *grad_length -= grad_logarithm * reciprocal_or_zero(length);
    *grad_frequency -= grad_logarithm / frequency;
}

RG_KERNEL cplx spherical_wave(wide length, real frequency) {
    return c_scale(carrier(length, frequency), spreading(narrow(length), frequency));
}

RG_KERNEL void spherical_wave_vjp(real length, real frequency, cplx value, cplx grad,
                                  real *grad_length, real *grad_frequency) {
    carrier_vjp(length, frequency, value, grad, grad_length, grad_frequency);
    spreading_vjp(length, frequency, value, grad, grad_length, grad_frequency);
}

#endif
