/* The rules of the chaos game, for lanes of chains. The CPU's pools, a device's threads and the
 * derivatives all play by these. */
#ifndef RG_FLAME_GAME_H
#define RG_FLAME_GAME_H

#include "backend/backend.h"
#include "flame/machine.h"
#include "math/lane_memory.h"

/* An iterator's row begins with its map. */
enum { TRAIT_COLOR = 12, TRAIT_SPEED, TRAIT_OPACITY, TRAIT_FLAGS, TRAITS };
enum { IS_SHADED = 1, IS_DEAD_END = 2, USES_DICE_OR_DEPTH = 4 };

/* Tables are padded to this length, and those no longer are looked up in registers. */
enum { SHORT_TABLE = 32 };

/* An entry of an alias table has the alias in these bits, and the chance to stay in the others. */
enum { ALIAS_MASK = RG_FLAME_MOST_ITERATORS - 1 };

typedef struct game {
    const scalar *rows, *columns; /* traits: [K, TRAITS], and the first as [TRAITS, SHORT_TABLE] */
    const int32_t *starts, *moves;
    const scalar *shades; /* [P, 8]: a color and 1, then the step to the next color and 0 */
    const int32_t *programs, *code;
    const scalar *constants;
    int32_t *tallies;
    uint64_t seed;
    int32_t iterators, move_stride, colors, warmup, burn_in;
    scalar entropy, start_radius, final_chance, palette_span;
    bool planar;
} game;

/* `last` is the iterator of the step before, or says why the chain must be reset. */
typedef struct chain {
    vec3 p;
    real color;
    ints last, depth;
    ints clock; /* negative during the burn-in */
    words key[2];
} chain;

enum { IS_NEW = -1 };
#define RESET_FOR(tally) (-(tally))

/* ---- Tables ---- */

#define IN_REGISTERS (RG_AVX_FLOATS ? 2 * RG_LANES : 0)

RG_KERNEL real short_entries(const scalar *table, ints index) {
#if RG_LANES == 16
    return _mm512_permutex2var_ps(load_lanes(table), (__m512i)index, load_lanes(table + 16));
#elif RG_AVX_FLOATS
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(load_lanes(table), (__m256i)index),
                            _mm256_permutevar8x32_ps(load_lanes(table + 8), (__m256i)index),
                            from_bits(index << 28));
#else
    real value;
    gather_rows(&value, table, index, 1);
    return value;
#endif
}

RG_KERNEL void look_up(const game *g, ints k, int first, int count, real *out) {
    if (g->iterators > IN_REGISTERS) {
        gather_strided(out, g->rows + first, k, TRAITS, count);
        return;
    }
#pragma GCC unroll 12
    for (int i = 0; i < count; i++)
        out[i] = short_entries(g->columns + (ptrdiff_t)(first + i) * SHORT_TABLE, k);
}

RG_KERNEL mask has_flag(real flags, int flag) {
    return (RG_CONVERT(flags, ints) & flag) != splat_int(0);
}

/* Walker's method. The row begins at `first` in a table of `length` entries. */
RG_KERNEL ints draw_alias(const game *g, const int32_t *table, int32_t length, ints first,
                          words word) {
    words scaled = (word >> 10) * (uint32_t)g->iterators, rest = word * (uint32_t)g->iterators;
    ints column =
        RG_CONVERT((scaled + (((word & 1023U) * (uint32_t)g->iterators) >> 10)) >> 22, ints);
    ints entry;
#if RG_AVX_FLOATS
    if (length <= IN_REGISTERS)
        entry = to_bits(short_entries((const scalar *)table, first + column));
    else
#endif
        gather_int_rows(&entry, table, first + column, 1);
    (void)length;
    return pick_int(RG_CONVERT(rest >> 1 | (uint32_t)ALIAS_MASK, ints) < (entry & ~ALIAS_MASK),
                    column, entry & ALIAS_MASK);
}

RG_KERNEL program program_of(const game *g, int32_t k, bool linearized, uint32_t first_draw) {
    const int32_t *range = g->programs + (ptrdiff_t)4 * k + (linearized ? 2 : 0);
    program p = {g->code + (ptrdiff_t)range[0] * INSTRUCTION_WORDS,
                 g->code + (ptrdiff_t)range[1] * INSTRUCTION_WORDS, g->constants, first_draw};
    return p;
}

/* ---- The parts of a step ---- */

/* Chains from number `first` on. Each is to run unrecorded for as long as it would have been since
 * its last reset by entropy, which puts it in equilibrium. */
RG_ROUTINE void start_chains(const game *g, int64_t first, chain *c) {
    four_words random = random_words(g->seed, (uint64_t)first, 0);
    real e = splat(g->entropy);
    real rate = pick(e < R(1e-3), e + e * e * R(0.5), -any_logarithm(R(1) - e));
    real wait = R(1) - any_logarithm(R(1) - uniform_of_word(random.w[2])) / rate;
    wait = pick(e > R(0), smaller(wait, R(g->burn_in)), R(g->burn_in));
    c->p = zero3();
    c->color = R(0);
    c->last = splat_int(IS_NEW);
    c->depth = splat_int(0);
    c->clock = -RG_CONVERT(wait, ints);
    c->key[0] = random.w[0];
    c->key[1] = random.w[1];
}

/* Draws the next iterator, and returns the chains that must be reset instead. */
RG_KERNEL mask choose(const game *g, ints last, ints clock, dice d, ints *k) {
    mask ended = last < splat_int(0);
    *k = draw_alias(g, g->moves, RG_MAX(g->move_stride, 1) * g->iterators,
                    pick_int(ended, splat_int(0), last) * g->move_stride, d.step);
    if (g->entropy == 0)
        return ended;
    real chance = uniform_of_word(drawn_word(d, DRAW_ENTROPY));
    return ended | ((clock >= splat_int(0)) & (chance < splat(g->entropy)));
}

RG_KERNEL void count_reset(const game *g, int64_t number, int32_t last, int32_t clock) {
    if (clock >= 0 && last != IS_NEW)
        g->tallies[number * RG_FLAME_TALLIES +
                   (last < 0 ? RESET_FOR(last) : RG_FLAME_BY_ENTROPY)]++;
}

typedef struct beginning {
    vec3 p;
    real color;
    ints k;
} beginning;

RG_ROUTINE void begin_orbits(const game *g, const dice *d, beginning *b) {
    real u = drawn(*d, DRAW_RESET), v = drawn(*d, DRAW_RESET + 1), w = drawn(*d, DRAW_RESET + 2);
    b->k = draw_alias(g, g->starts, g->iterators, splat_int(0), d->step);
    if (g->planar) {
        b->p = make3(R(2) * u - R(1), R(2) * v - R(1), R(0));
        b->color = w;
        return;
    }
    real cube_root = exponential(any_logarithm(w) * R(1.0 / 3));
    real radius =
        logarithm(larger(R(1) - cube_root, R(0x1p-26))) * R(-2 / 1.578425) * g->start_radius;
    real z = R(2) * u - R(1), ring = root(R(1) - z * z), sine, cosine;
    sine_cosine_of_turns(v, &sine, &cosine);
    b->p = scale(make3(ring * cosine, ring * sine, z), radius);
    gather_strided(&b->color, g->rows + TRAIT_COLOR, b->k, TRAITS, 1);
}

RG_KERNEL vec3 mapped(const real *m, vec3 p) {
    return make3((m[0] * p.x + m[1] * p.y) + (m[2] * p.z + m[3]),
                 (m[4] * p.x + m[5] * p.y) + (m[6] * p.z + m[7]),
                 (m[8] * p.x + m[9] * p.y) + (m[10] * p.z + m[11]));
}

RG_KERNEL vec3 apply_map(const game *g, ints k, vec3 p) {
    real m[12];
    look_up(g, k, 0, 12, m);
    return mapped(m, p);
}

typedef struct paint {
    real color, speed, opacity, flags;
} paint;

RG_KERNEL paint paint_of(const game *g, ints k) {
    real v[4];
    look_up(g, k, TRAIT_COLOR, 4, v);
    paint p = {v[0], v[1], v[2], v[3]};
    return p;
}

RG_KERNEL real step_length(vec3 from, vec3 to) {
    vec3 step = sub(to, from);
    return smaller(root(dot(step, step)), R(1e18));
}

RG_KERNEL real color_speed(const paint *p, vec3 from, vec3 to) {
    mask shaded = has_flag(p->flags, IS_SHADED);
    if (!any_of(shaded))
        return p->speed;
    real length = step_length(from, to);
    return pick(shaded, p->speed * (length / (R(1) + length)), p->speed);
}

RG_KERNEL real next_color(const game *g, const paint *p, real color, vec3 from, vec3 to) {
    real next = color + color_speed(p, from, to) * (p->color - color);
    next = clamped(next, R(-1e6), R(1e6));
    real whole = whole_below(next);
    return g->planar ? next : pick(next == whole, next, next - whole);
}

RG_KERNEL mask is_in_range(const game *g, vec3 p) {
    real limit = splat(g->planar ? (scalar)1e10 : RG_SCALAR_MAX);
    return (absolute(p.x) <= limit) & (absolute(p.y) <= limit) & (absolute(p.z) <= limit);
}

/* Moves chains to the points that their iterators gave, and returns those that plot. */
RG_KERNEL mask arrive(const game *g, chain *c, ints k, vec3 to, real *opacity) {
    paint p = paint_of(g, k);
    mask in_range = is_in_range(g, to);
    mask valid = g->planar ? in_range : in_range & (dot(to, to) != R(0));
    c->color = next_color(g, &p, c->color, c->p, to);
    c->p = to;
    c->depth += 1;
    c->clock += 1;
    ints loss = pick_int(in_range, splat_int(RESET_FOR(RG_FLAME_BY_ORIGIN)),
                         splat_int(RESET_FOR(RG_FLAME_BY_INVALID_POINT)));
    k = pick_int(has_flag(p.flags, IS_DEAD_END), splat_int(RESET_FOR(RG_FLAME_BY_DEAD_END)), k);
    c->last = pick_int(valid, k, loss);
    *opacity = p.opacity;
    return valid & (c->depth >= splat_int(g->warmup)) & (c->clock > splat_int(0)) &
           (p.opacity != R(0));
}

RG_KERNEL mask takes_final(const game *g, dice d) {
    return g->final_chance < 1 ? drawn(d, DRAW_FINAL) < splat(g->final_chance) : all_lanes();
}

/* Changes the plotted copy of a point, and returns false where that loses it. */
RG_KERNEL mask arrive_finally(const game *g, mask taken, vec3 to, vec3 *p, real *color) {
    paint last = paint_of(g, splat_int(g->iterators - 1));
    *color = pick(taken, next_color(g, &last, *color, *p, to), *color);
    *p = pick3(taken, to, *p);
    return is_in_range(g, *p);
}

/* The row of `shades`, and how far the color lies toward the next. */
RG_KERNEL ints shade_of(const game *g, real color, real *fraction) {
    real place = clamped(color, R(0), R(1)) * g->palette_span;
    ints shade = RG_CONVERT(smaller(place, R(g->colors - 1)), ints);
    *fraction = place - RG_CONVERT(shade, real);
    return shade;
}

#if RG_HOST && RG_LANES == 1
/* Makes the tables in the arena, and clears the tallies, which may be NULL. */
game RG_ENTRY(rg_prepare_game)(const rg_job *job, int32_t *tallies, bool clamp_colors,
                               rg_arena *arena);
#endif

#endif
