/* The array `diffuse` in a row kernel, at any port. Without it, walls are smooth. */
#ifndef RG_WAVE_ROUGH_WALLS_H
#define RG_WAVE_ROUGH_WALLS_H

#include "wave/formulas/diffuse.h"
#include "wave/materials.h"

/* An id out of range scatters nothing. */
RG_ROUTINE void gather_roughness(const row *r, int port, ints material, roughness *m) {
    mask exists = is_material(r, material);
    real v[RG_DIFFUSE_WIDTH] = {R(0), R(0), R(0), R(0), R(0)};
    if (has(r, port))
        gather(r, port, pick_int(exists, material, splat_int(0)), v, RG_DIFFUSE_WIDTH);
    m->scattering = keep(exists, v[RG_DIFFUSE_SCATTERING]);
    m->cross_share = v[RG_DIFFUSE_CROSS_SHARE];
    m->forward_share = v[RG_DIFFUSE_FORWARD_SHARE];
    m->exponents[FORWARD_LOBE] = round_small(v[RG_DIFFUSE_FORWARD_EXPONENT]);
    m->exponents[BACKWARD_LOBE] = round_small(v[RG_DIFFUSE_BACKWARD_EXPONENT]);
}

/* For the lanes in `used`. The exponents have no gradient. */
RG_ROUTINE void sink_roughness(row *r, int port, int term, mask used, ints material,
                               const roughness *grad) {
    mask live = r->live;
    used &= is_material(r, material);
    r->live &= used;
    real v[RG_DIFFUSE_WIDTH] = {keep(used, grad->scattering), keep(used, grad->cross_share),
                                keep(used, grad->forward_share), R(0), R(0)};
    sink_at(r, port, term, pick_int(used, material, splat_int(0)), v, RG_DIFFUSE_WIDTH);
    r->live = live;
}

#endif
