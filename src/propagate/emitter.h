/* The rays of an rg_emitter. */
#ifndef RG_PROPAGATE_EMITTER_H
#define RG_PROPAGATE_EMITTER_H

#include "math/complex.h"
#include "math/random.h"
#include "propagate/planes.h"

/* A Fibonacci lattice. The seed shifts and turns it, so that each point is equally likely. */
typedef struct lattice {
    wide shift, turn, samples;
} lattice;

RG_KERNEL lattice lattice_of(double seed, double samples) {
    four_words bits = random_words_at((uint64_t)seed, 0, splat_int(0), 0);
    lattice l = {widen(uniform_of_word(bits.w[0])), widen(uniform_of_word(bits.w[1])),
                 splat_wide(samples)};
    return l;
}

RG_KERNEL wide nearest_whole(wide a) { return (a + 0x1.8p52) - 0x1.8p52; }

/* Its two coordinates, from 0 to 1 and from -1/2 to 1/2. */
RG_KERNEL wide lattice_share(const lattice *l, wide index) {
    return (index + l->shift) / l->samples;
}

RG_KERNEL real lattice_turns(const lattice *l, wide index) {
    wide turns = index * 0.38196601125010515 + l->turn;
    return narrow(turns - nearest_whole(turns));
}

/* On the sphere. */
RG_KERNEL vec3 lattice_point(const lattice *l, wide index) {
    wide share = lattice_share(l, index);
    cplx around = c_turn(lattice_turns(l, index));
    real radius = R(2) * root(narrow(share * (1.0 - share)));
    return make3(radius * around.re, radius * around.im, narrow(1.0 - 2.0 * share));
}

/* Ray first + step of the job's lattice. */
RG_ROUTINE vec3 lattice_direction(const rg_job *job, int64_t first, ints step) {
    lattice l = lattice_of(job->options[RAYS_SEED], job->options[RAYS_SAMPLES]);
    return lattice_point(&l, RG_CONVERT(step, wide) + (double)first);
}

RG_KERNEL bool is_isotropic(const row *r) { return r->job->options[RAYS_DIPOLE] == 0; }

#endif
