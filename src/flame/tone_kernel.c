/* From sums to a picture (Draves and Reckase, "The Fractal Flame Algorithm", 2008). */
#include "backend/row.h"
#include "flame/functions.h"
#include "flame/ports.h"
#include "raygrad/flame.h"

typedef struct flame_tone_state {
    real means[4];
} flame_tone_state;

RG_KERNEL real option_of(const row *r, int option) { return R(r->job->options[option]); }
RG_KERNEL real in_unit(real a) { return clamped(a, R(0), R(1)); }
RG_KERNEL real low_part(ints word, int shift) { return RG_CONVERT(word >> shift & 0xffff, real); }

RG_ROUTINE void raise_to(real *base, const real *power) {
    if (any_of(*base != R(0)))
        *base = exponential(any_logarithm(*base) * *power);
}

RG_KERNEL mask flame_tone_load(row *r, flame_tone_state *s) {
    const int32_t *sums = (const int32_t *)port_of(r, TONE_SUMS)->value + r->first * 8;
    ints cell = pick_int(lanes_in_use(r), lane_numbers(), splat_int(0)), halves[8];
    gather_int_rows(halves, sums, cell * 2, 4);
    gather_int_rows(halves + 4, sums, cell * 2 + 1, 4);
    for (ptrdiff_t k = 0; k < 4; k++)
        s->means[k] = RG_CONVERT(halves[2 * k + 1] & 0x7fffffff, real) * R(0x1p32) +
                      (low_part(halves[2 * k], 16) * R(0x1p16) + low_part(halves[2 * k], 0));
    for (int k = 0; k < 3; k++)
        s->means[k] /= larger(s->means[3], R(1));
    s->means[3] *= R(r->job->options[TONE_EXPOSURE] / RG_FLAME_UNIT);
    return all_lanes();
}

RG_KERNEL void flame_tone_forward(row *r, const flame_tone_state *s) {
    emit(r, TONE_MEANS, s->means, 4);
    if (!wants(r, TONE_IMAGE))
        return;
    real weight = s->means[3], more = R(1) + weight; /* the quotient undoes this sum's rounding */
    real level = pick(more == R(1), weight, any_logarithm(more) * (weight / (more - R(1))));
    level *= option_of(r, TONE_GAIN);
    real power = R(1 / r->job->options[TONE_GAMMA]), alpha = level, rgba[4];
    raise_to(&alpha, &power);
    if (r->job->options[TONE_THRESHOLD] > 0) {
        real threshold = option_of(r, TONE_THRESHOLD), part = level / threshold, top = threshold;
        raise_to(&top, &power);
        alpha = pick(level < threshold, (R(1) - part) * part * top + part * alpha, alpha);
    }
    rgba[3] = in_unit(alpha);
    real vibrancy = option_of(r, TONE_VIBRANCY);
    for (int k = 0; k < 3; k++) {
        real own = level * s->means[k];
        if (r->job->options[TONE_VIBRANCY] != 1)
            raise_to(&own, &power);
        real color = in_unit(vibrancy * alpha * s->means[k] + (R(1) - vibrancy) * own);
        rgba[k] = in_unit(color + (R(1) - rgba[3]) * option_of(r, TONE_BACKGROUND + k));
    }
    emit(r, TONE_IMAGE, rgba, 4);
}

RG_FORWARD_KERNEL(flame_tone)

/* ---- Density estimation: a cone whose width grows as alpha falls ---- */

enum { WIDEST = 9 };

typedef struct flame_smooth_state {
    real rgba[4];
} flame_smooth_state;

RG_KERNEL mask flame_smooth_load(row *r, flame_smooth_state *s) {
    load(r, TONE_IMAGE, s->rgba, 4);
    return all_lanes();
}

RG_KERNEL void flame_smooth_forward(row *r, const flame_smooth_state *s) {
    const scalar *image = (const scalar *)port_of(r, TONE_IMAGE)->value;
    int64_t columns = (int64_t)r->job->options[TONE_COLUMNS], pixels = r->job->rows;
    real reach = whole_below(R(WIDEST) * larger(R(1) - s->rgba[3] / R(0.4), R(0)));
    real slope = R(0.70710678118654752440) / larger(reach, R(1));
    real column = R(0), sums[4] = {R(0), R(0), R(0), R(0)}, total = R(0);
    for (int lane = 0; lane < RG_LANES; lane++)
        LANE(column, lane) = (scalar)((r->first + lane) % columns);
    real least = least_of_lanes(-reach);
    int widest = -(int)LANE(least, 0);
    for (int j = -widest; j <= widest; j++)
        for (int i = -widest; i <= widest; i++) {
            int64_t first = r->first + j * columns + i;
            mask inside = (larger(absolute(R(i)), absolute(R(j))) <= reach) &
                          (column + R(i) >= R(0)) & (column + R(i) < R(columns));
            real other[4];
            if (first >= 0 && first + RG_LANES <= pixels) {
                load_rows(other, image + first * 4, 4);
            } else {
                ints pixel = lane_numbers() + (scalar_int)first;
                inside &= (pixel >= splat_int(0)) & (pixel < splat_int((scalar_int)pixels));
                gather_rows(other, image, pick_int(inside, pixel, splat_int(0)), 4);
            }
            real weight = keep(inside, R(1) - root(R(i * i + j * j)) * slope);
            total += weight;
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++)
                sums[k] += weight * other[k];
        }
    for (int k = 0; k < 4; k++)
        sums[k] /= total;
    emit(r, TONE_SMOOTHED, sums, 4);
}

RG_FORWARD_KERNEL(flame_smooth)
