/* Measured antenna patterns in a row kernel. */
#ifndef RG_WAVE_RADIO_PATTERN_TABLE_H
#define RG_WAVE_RADIO_PATTERN_TABLE_H

#include "wave/radio/rows.h"

typedef struct pattern_lookup {
    mask measured; /* the lanes that use a table */
    int port;
    scalar_int zeniths, azimuths;
    /* Once found: the corners of a cell, by zenith and then azimuth, and where in it. */
    ints corners[4];
    real down, aside;
} pattern_lookup;

RG_KERNEL real rows_per_radian(const pattern_lookup *s) {
    return R((double)(s->zeniths - 1) / RG_PI);
}

RG_KERNEL real columns_per_radian(const pattern_lookup *s) {
    return R((double)s->azimuths / (2 * RG_PI));
}

RG_KERNEL real corner_weight(real fraction, int high) { return high ? fraction : R(1) - fraction; }

/* Adds into the pattern. */
RG_ROUTINE void interpolate_pattern(const row *r, ints table, const heading *local,
                                    pattern_lookup *s, transverse *pattern) {
    scalar_int rows = s->zeniths, columns = s->azimuths;
    real theta = argument(local->zenith), phi = argument(local->azimuth);
    real y = keep(s->measured, theta * rows_per_radian(s));
    real x = keep(s->measured, (phi + keep(phi < R(0), R(2 * RG_PI))) * columns_per_radian(s));
    ints i = RG_CONVERT(smaller(y, R(rows - 2)), ints);
    ints j = RG_CONVERT(smaller(x, R(columns - 1)), ints);
    s->down = y - RG_CONVERT(i, real);
    s->aside = x - RG_CONVERT(j, real);
    ints next = pick_int(j + 1 == columns, splat_int(0), j + 1);
    for (int corner = 0; corner < 4; corner++) {
        ints at = (table * rows + i + corner / 2) * columns + (corner % 2 ? next : j);
        s->corners[corner] = pick_int(s->measured, at, splat_int(0));
        transverse entry = gather_transverse(r, s->port, s->corners[corner]);
        real weight = corner_weight(s->down, corner / 2) * corner_weight(s->aside, corner % 2);
        for (int k = 0; k < 2; k++)
            pattern->along[k] =
                c_pick(s->measured, c_add(pattern->along[k], c_scale(entry.along[k], weight)),
                       pattern->along[k]);
    }
}

/* `use` numbers a row's lookups from 0. Replaces the gradients of the angles. */
RG_ROUTINE void interpolate_pattern_vjp(row *r, int use, const pattern_lookup *s,
                                        const transverse *grad, real *grad_theta, real *grad_phi) {
    real by_down = R(0), by_aside = R(0), whole[4], share[4];
    transverse_to(grad, whole);
    for (int corner = 0; corner < 4; corner++) {
        real down = corner_weight(s->down, corner / 2), aside = corner_weight(s->aside, corner % 2);
        transverse entry = gather_transverse(r, s->port, s->corners[corner]);
        real grad_weight = transverse_inner(grad, &entry);
        by_down += grad_weight * (corner / 2 ? aside : -aside);
        by_aside += grad_weight * (corner % 2 ? down : -down);
        for (int k = 0; k < 4; k++)
            share[k] = keep(s->measured, whole[k] * down * aside);
        real before = r->sum;
        sink_at(r, s->port, 4 * use + corner, s->corners[corner], share, 4);
        if (r->pass == RG_JVP) /* so that a lane's bits do not depend on its neighbors */
            r->sum = pick(s->measured, r->sum, before);
    }
    *grad_theta = pick(s->measured, by_down * rows_per_radian(s), *grad_theta);
    *grad_phi = pick(s->measured, by_aside * columns_per_radian(s), *grad_phi);
}

#endif
