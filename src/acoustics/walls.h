/* What walls and air do to sound. A path's amplitude is a product, so adjoints take `by_log`: the
 * gradient of a factor's logarithm, which is the same for all of its factors. */
#ifndef RG_ACOUSTICS_WALLS_H
#define RG_ACOUSTICS_WALLS_H

#include "acoustics/bands.h"
#include "math/elementary.h"

typedef struct sound_wall {
    real absorption[BANDS], scattering[BANDS], impedance[BANDS];
    real cosine;
    real rigidity[BANDS]; /* the factor that the impedance gives */
} sound_wall;

RG_ROUTINE void load_sound_wall(const row *r, ints material, real cosine, sound_wall *w) {
    gather_bands(r, WALL_ABSORPTION, material, w->absorption);
    gather_bands(r, WALL_SCATTERING, material, w->scattering);
    gather_bands(r, WALL_IMPEDANCE, material, w->impedance);
    w->cosine = cosine;
    EACH_BAND(k) {
        real z = w->impedance[k] * cosine;
        w->rigidity[k] = has(r, WALL_IMPEDANCE)
                             ? pick(w->impedance[k] > R(0), (z - R(1)) / (z + R(1)), R(1))
                             : R(1);
    }
}

/* The share of the energy that leaves, in any direction. */
RG_KERNEL real returned_energy(const sound_wall *w, int k) {
    return (R(1) - w->absorption[k]) * w->rigidity[k] * w->rigidity[k];
}

/* The derivative of ln |rigidity| by the product of impedance and cosine. */
RG_KERNEL real rigidity_slope(const sound_wall *w, int k) {
    real z = w->impedance[k] * w->cosine;
    return keep(w->impedance[k] > R(0), R(2) * reciprocal_or_zero((z - R(1)) * (z + R(1))));
}

/* The pressure's factors in a mirror reflection. */
RG_ROUTINE void mirror_sound(const row *r, ints material, real cosine, real *factors) {
    sound_wall w;
    load_sound_wall(r, material, cosine, &w);
    EACH_BAND(k) {
        factors[k] = root((R(1) - w.absorption[k]) * (R(1) - w.scattering[k])) * w.rigidity[k];
    }
}

/* Returns the gradient of the cosine. */
RG_ROUTINE real mirror_sound_vjp(row *r, int term, ints material, real cosine, const real *by_log) {
    sound_wall w;
    load_sound_wall(r, material, cosine, &w);
    real grad[BANDS], grad_cosine = R(0);
    for (int port = WALL_ABSORPTION; port <= WALL_SCATTERING; port++) {
        const real *lost = port == WALL_ABSORPTION ? w.absorption : w.scattering;
        if (!wants(r, port))
            continue;
        EACH_BAND(k) { grad[k] = R(-0.5) * by_log[k] * reciprocal_or_zero(R(1) - lost[k]); }
        sink_bands_at(r, port, term, material, grad);
    }
    if (!has(r, WALL_IMPEDANCE))
        return grad_cosine;
    EACH_BAND(k) {
        real by_product = by_log[k] * rigidity_slope(&w, k);
        grad[k] = by_product * cosine;
        grad_cosine += by_product * w.impedance[k];
    }
    sink_bands_at(r, WALL_IMPEDANCE, term, material, grad);
    return grad_cosine;
}

/* In nepers of pressure per meter. */
RG_KERNEL real air_damping(const row *r, ints band) {
    real loss = R(0);
    if (has(r, WALL_AIR))
        gather(r, WALL_AIR, band, &loss, 1);
    return loss * R(NEPERS_PER_DECIBEL);
}

/* The pressure at this distance from a source. */
RG_ROUTINE void spread_sound(const row *r, real length, real *pressure) {
    real spreading = R(0.25 / RG_PI) / length;
    EACH_BAND(k) {
        pressure[k] = has(r, WALL_AIR)
                          ? spreading * exponential(-air_damping(r, splat_int(k)) * length)
                          : spreading;
    }
}

/* Returns the gradient of the length. */
RG_ROUTINE real spread_sound_vjp(row *r, real length, const real *by_log) {
    real grad = R(0), inverse = R(1) / length;
    EACH_BAND(k) {
        grad -= by_log[k] * (inverse + air_damping(r, splat_int(k)));
        sink_number_at(r, WALL_AIR, k, splat_int(k), by_log[k] * length * R(-NEPERS_PER_DECIBEL));
    }
    return grad;
}

#endif
