/* Where the game's samples are summed: the cell that each falls in, and what it adds there. Sums
 * are integers, so their order cannot change them. */
#ifndef RG_FLAME_FILM_H
#define RG_FLAME_FILM_H

#include "backend/atomic.h"
#include "flame/game.h"

typedef struct film {
    game g;
    const scalar *origin, *axes, *lens;
    uint64_t *sums;
    const scalar *earlier_state;
    const int32_t *earlier_phase;
    scalar *state;
    int32_t *phase;
    int32_t steps, projection, rows, columns, layers, cells;

    /* On the CPU: [copies, copy_words] partial sums, and -1 for each that no thread is using. */
    uint32_t *partial;
    int32_t *owners, copies;
    int64_t copy_words;
} film;

/* ---- Chains between calls ---- */

/* A phase that no call could have left starts a new orbit. */
RG_KERNEL void resume_chain(const film *f, int64_t number, chain *c, int lane) {
    const scalar *state = f->earlier_state + number * 4;
    const int32_t *phase = f->earlier_phase + number * 3;
    bool known = phase[0] > RESET_FOR(RG_FLAME_TALLIES) && phase[0] < f->g.iterators;
    LANE(c->p.x, lane) = state[0];
    LANE(c->p.y, lane) = state[1];
    LANE(c->p.z, lane) = state[2];
    LANE(c->color, lane) = state[3];
    LANE(c->last, lane) = known ? phase[0] : IS_NEW;
    LANE(c->depth, lane) = RG_MIN(RG_MAX(phase[1], 0), MOST_CHAIN_STEPS - 1);
    LANE(c->clock, lane) = RG_MIN(RG_MAX(phase[2], 0), MOST_CHAIN_STEPS - 1);
}

RG_KERNEL ints last_clock(const film *f, ints clock) {
    return pick_int(clock > splat_int(0), clock, splat_int(0)) + f->steps;
}

RG_KERNEL void suspend_chain(const film *f, int64_t number, const chain *c, int lane,
                             int32_t plotted) {
    scalar *state = f->state + number * 4;
    int32_t *phase = f->phase + number * 3, *tally = f->g.tallies + number * RG_FLAME_TALLIES;
    bool goes_on = LANE(c->last, lane) >= 0;
    state[0] = goes_on ? LANE(c->p.x, lane) : 0;
    state[1] = goes_on ? LANE(c->p.y, lane) : 0;
    state[2] = goes_on ? LANE(c->p.z, lane) : 0;
    state[3] = goes_on ? LANE(c->color, lane) : 0;
    phase[0] = (int32_t)LANE(c->last, lane);
    phase[1] = (int32_t)LANE(c->depth, lane);
    phase[2] = (int32_t)LANE(c->clock, lane);
    tally[RG_FLAME_PLOTTED] += plotted;
    tally[RG_FLAME_STEPS] += f->steps;
}

/* ---- Projection ---- */

typedef struct view {
    scalar origin[3], axes[9], lens[5], fog_rate;
} view;

RG_KERNEL view view_of(const film *f) {
    view v;
    memcpy(v.origin, f->origin, sizeof v.origin);
    memcpy(v.axes, f->axes, sizeof v.axes);
    memcpy(v.lens, f->lens, sizeof v.lens);
    real rate = any_logarithm(R(1) + splat(v.lens[LENS_FOG]));
    v.fog_rate = LANE(rate, 0);
    return v;
}

RG_KERNEL real along(const scalar *axis, vec3 p) {
    return p.x * axis[0] + p.y * axis[1] + p.z * axis[2];
}

RG_KERNEL mask is_within(real place, int32_t size) { return (place >= R(0)) & (place < R(size)); }
RG_KERNEL ints index_of(real place, mask inside) { return RG_CONVERT(keep(inside, place), ints); }

/* The two wide projections. Returns the points that they show. */
RG_ROUTINE void project_widely(int32_t projection, const vec3 *w, real *u, real *v, real *weight,
                               mask *shown) {
    if (projection == RG_FLAME_EQUIRECTANGULAR) {
        real level = root(w->x * w->x + w->z * w->z);
        *u = any_angle(w->x, w->z) * R(1 / RG_PI);
        *v = any_angle(w->y, level) * R(1 / RG_PI);
        *weight *= root(dot(*w, *w)) / level;
        *shown = all_lanes();
    } else {
        real aside = root(w->x * w->x + w->y * w->y);
        real factor = any_angle(aside, w->z) * R(2 / RG_PI) * reciprocal_or_zero(aside);
        *u = w->x * factor;
        *v = w->y * factor;
        *shown = w->z > R(0);
    }
}

RG_KERNEL mask find_pixel(const film *f, const view *w, vec3 seen, dice d, real *weight,
                          ints *cell) {
    real u, v, distance = seen.z, focal = splat(w->lens[LENS_FOCAL]);
    mask shown;
    if (f->projection == RG_FLAME_PERSPECTIVE) {
        real factor = focal / seen.z;
        u = seen.x * factor;
        v = seen.y * factor;
        shown = seen.z > R(0);
    } else {
        vec3 direction = make3(seen.x * focal, seen.y * focal, seen.z + R(0.001));
        real across, up, gain = *weight;
        mask ahead;
        project_widely(f->projection, &direction, &across, &up, &gain, &ahead);
        u = across, v = up, *weight = gain, shown = ahead;
        distance = root(dot(seen, seen));
    }
    real defocus =
        larger(absolute(distance - w->lens[LENS_FOCUS]) - w->lens[LENS_SHARP_DEPTH], R(0));
    if (w->lens[LENS_APERTURE] != 0) {
        words word = drawn_word(d, DRAW_LENS);
        real radius = root(uniform_of_word(word)) * defocus * w->lens[LENS_APERTURE], sine, cosine;
        sine_cosine_of_turns(uniform_of_word(word << 16), &sine, &cosine);
        u += radius * cosine;
        v += radius * sine;
    }
    if (f->projection == RG_FLAME_FISHEYE)
        shown &= u * u + v * v <= R(1);
    if (w->fog_rate > 0)
        *weight *= R(2) / (R(1) + exponential(defocus * w->fog_rate));
    real half = R(f->columns) * R(0.5), x = half + half * u, y = R(f->rows) * R(0.5) + half * v;
    shown &= is_within(x, f->columns) & is_within(y, f->rows);
    *cell = (splat_int(f->rows - 1) - index_of(y, shown)) * f->columns + index_of(x, shown);
    return shown;
}

/* Returns the samples that count, with their weights in the units of the sums. */
RG_KERNEL mask find_cell(const film *f, const view *w, vec3 p, dice d, real *weight, ints *cell) {
    p = make3(p.x - w->origin[0], p.y - w->origin[1], p.z - w->origin[2]);
    vec3 seen = make3(along(w->axes, p), along(w->axes + 3, p), along(w->axes + 6, p));
    mask counts;
    if (f->projection < RG_FLAME_PLANE) {
        counts = find_pixel(f, w, seen, d, weight, cell);
    } else {
        counts = is_within(seen.x, f->rows) & is_within(seen.y, f->columns);
        *cell = index_of(seen.x, counts) * f->columns + index_of(seen.y, counts);
    }
    if (f->projection == RG_FLAME_VOXELS) {
        counts &= is_within(seen.z, f->layers);
        *cell = pick_int(counts, *cell * f->layers + index_of(seen.z, counts), splat_int(f->cells));
        counts = all_lanes();
    }
    *weight = clamped(*weight, R(0), R(1024)) * R(RG_FLAME_UNIT);
    return counts;
}

RG_KERNEL void add_sample(const film *f, int64_t cell, int64_t shade, scalar fraction,
                          scalar weight) {
    const scalar *color = f->g.shades + shade * 8;
    for (int k = 0; k < 4; k++) {
        scalar term = (color[k] + color[4 + k] * fraction) * weight + (scalar)0.5;
        rg_add_word(f->sums + cell * 4 + k, (uint32_t)(int32_t)term);
    }
}

#endif
