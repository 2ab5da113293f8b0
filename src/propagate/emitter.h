/* The rays of an rg_emitter. */
#ifndef RG_PROPAGATE_EMITTER_H
#define RG_PROPAGATE_EMITTER_H

#include "math/complex.h"
#include "math/random.h"
#include "propagate/planes.h"

/* Ray first + step of a Fibonacci lattice on the sphere. The seed shifts its heights and turns it,
 * so that each direction is equally likely. */
RG_ROUTINE vec3 lattice_direction(const rg_job *job, int64_t first, ints step) {
    four_words bits = random_words_at((uint64_t)job->options[RAYS_SEED], 0, splat_int(0), 0);
    wide index = RG_CONVERT(step, wide) + (double)first;
    wide share = (index + widen(uniform_of_word(bits.w[0]))) / job->options[RAYS_SAMPLES];
    wide turns = index * 0.38196601125010515 + widen(uniform_of_word(bits.w[1]));
    cplx around = c_turn(narrow(turns - ((turns + 0x1.8p52) - 0x1.8p52)));
    real radius = R(2) * root(narrow(share * (1.0 - share)));
    return make3(radius * around.re, radius * around.im, narrow(1.0 - 2.0 * share));
}

RG_KERNEL bool is_isotropic(const row *r) { return r->job->options[RAYS_DIPOLE] == 0; }

#endif
