/* The game on the CPU. A pool's chains take each step together, one to a lane. Affine maps are
 * looked up by lane; resets, and each iterator that has a program, gather their own chains. */
#include "flame/cloud.h"
#include "flame/film.h"
#include "flame/pools.h"
#include "math/compress.h"

enum { POOL_VECTORS = POOL_CHAINS / RG_LANES, LIST_LENGTH = POOL_CHAINS + BATCH };
enum { PREFETCH_AHEAD = 32 };

/* Any member of a pool, by chain. */
#define REAL_AT(member, slot) (((scalar *)(member))[slot])
#define INT_AT(member, slot) (((int32_t *)(member))[slot])

typedef real reals[POOL_VECTORS];
typedef ints integers[POOL_VECTORS];

/* Chains in play fill the first `count` slots. The others hold chains too, whose steps are idle. */
typedef struct pool {
    union {
        struct {
            reals x, y, z, color;
            integers last, depth, clock, key[2], number;
            integers next, end, plotted_at; /* on a film: the count of plots, and the last clock */
        };
        integers members[13];
    };
    integers k, step_word;
    reals moved[3]; /* where the step leads, and then the plotted copy */
    int32_t list[LIST_LENGTH];
    int32_t with_programs[RG_FLAME_MOST_ITERATORS];
    int count, vectors, program_count;
    machine m;
} pool;

/* What a step has plotted, without gaps. */
typedef struct samples {
    int32_t place[LIST_LENGTH + PREFETCH_AHEAD], shade[LIST_LENGTH];
    float fraction[LIST_LENGTH], weight[LIST_LENGTH];
    int count;
} samples;

typedef float quad __attribute__((vector_size(16)));
typedef int32_t int_quad __attribute__((vector_size(16)));

#define EACH_VECTOR(v, p) for (int v = 0, end_##v = (p)->vectors; v < end_##v; v++)

RG_KERNEL ints slots_of(int v) { return lane_numbers() + v * RG_LANES; }
RG_KERNEL mask in_play(int v, int count) { return slots_of(v) < splat_int(count); }
RG_KERNEL vec3 point_of(const pool *p, int v) { return make3(p->x[v], p->y[v], p->z[v]); }

RG_KERNEL vec3 moved_of(const pool *p, int v) {
    return make3(p->moved[0][v], p->moved[1][v], p->moved[2][v]);
}

RG_KERNEL void put_moved(pool *p, int v, vec3 to) {
    p->moved[0][v] = to.x, p->moved[1][v] = to.y, p->moved[2][v] = to.z;
}

RG_KERNEL dice dice_of(const pool *p, int v) {
    return (dice){RG_CONVERT(p->step_word[v], words), RG_CONVERT(p->key[0][v], words)};
}

RG_KERNEL chain chain_of(const pool *p, int v) {
    return (chain){
        point_of(p, v), p->color[v],
        p->last[v],     p->depth[v],
        p->clock[v],    {RG_CONVERT(p->key[0][v], words), RG_CONVERT(p->key[1][v], words)}};
}

RG_KERNEL void put_chain(pool *p, int v, const chain *c) {
    p->x[v] = c->p.x, p->y[v] = c->p.y, p->z[v] = c->p.z, p->color[v] = c->color;
    p->last[v] = c->last, p->depth[v] = c->depth, p->clock[v] = c->clock;
}

static void fill_pool(pool *p, const game *g, const film *f, int64_t first, int64_t end) {
    memset(&p->m, 0, sizeof p->m);
    memset(p->members, 0, sizeof p->members);
    p->count = (int)(end - first);
    p->vectors = (p->count + RG_LANES - 1) / RG_LANES;
    EACH_VECTOR(v, p) {
        chain c;
        int64_t number = first + (int64_t)v * RG_LANES;
        start_chains(g, number, &c);
        for (int lane = 0; lane < RG_LANES && number + lane < end && f && f->earlier_state; lane++)
            resume_chain(f, number + lane, &c, lane);
        put_chain(p, v, &c);
        p->key[0][v] = RG_CONVERT(c.key[0], ints), p->key[1][v] = RG_CONVERT(c.key[1], ints);
        p->number[v] = slots_of(v) + (int32_t)first;
    }
    p->program_count = 0;
    for (int32_t k = 0; k < g->iterators; k++) {
        program own = program_of(g, k, false, 0);
        p->with_programs[p->program_count] = k;
        p->program_count += own.begin < own.end;
    }
}

static void remove_chain(pool *p, int slot) {
    p->count--;
    p->vectors = (p->count + RG_LANES - 1) / RG_LANES;
    for (size_t member = 0; member < sizeof p->members / sizeof *p->members; member++)
        INT_AT(p->members[member], slot) = INT_AT(p->members[member], p->count);
}

/* ---- A step ---- */

static void reset_chains(pool *p, const game *g, const int32_t *slots, int count) {
    dice d = {splat_word(0), splat_word(0)};
    for (int lane = 0; lane < count; lane++) {
        INT_AT(&d.step, lane) = INT_AT(p->step_word, slots[lane]);
        INT_AT(&d.key, lane) = INT_AT(p->key[0], slots[lane]);
    }
    beginning b;
    begin_orbits(g, &d, &b);
    for (int lane = 0; lane < count; lane++) {
        int slot = slots[lane];
        count_reset(g, INT_AT(p->number, slot), INT_AT(p->last, slot), INT_AT(p->clock, slot));
        REAL_AT(p->x, slot) = LANE(b.p.x, lane);
        REAL_AT(p->y, slot) = LANE(b.p.y, lane);
        REAL_AT(p->z, slot) = LANE(b.p.z, lane);
        REAL_AT(p->color, slot) = LANE(b.color, lane);
        INT_AT(p->k, slot) = LANE(b.k, lane);
        INT_AT(p->depth, slot) = 0;
    }
}

static void choose_iterators(pool *p, const game *shared) {
    const game g = *shared;
    int resets = 0, count = p->count;
    EACH_VECTOR(v, p) {
        chain c = chain_of(p, v);
        dice d = dice_at(c.key, c.clock);
        unsigned bits = mask_bits(choose(&g, c.last, c.clock, d, &p->k[v]) & in_play(v, count));
        p->step_word[v] = RG_CONVERT(d.step, ints);
        store_selected(p->list + resets, slots_of(v), bits);
        resets += count_bits(bits);
    }
    for (int first = 0; first < resets; first += RG_LANES)
        reset_chains(p, shared, p->list + first, RG_MIN(resets - first, RG_LANES));
}

/* The inverse of store_selected: the selected lanes take the list's first entries. */
RG_KERNEL real load_selected(const float *list, real values, mask selected, unsigned bits) {
#if RG_LANES == 16
    (void)selected;
    return _mm512_mask_expand_ps(values, (__mmask16)bits, load_lanes(list));
#elif RG_AVX_FLOATS
    uint64_t ranks = bits * 0x0101010101010101U & 0x7f3f1f0f07030100U; /* to count, by byte */
    ranks -= ranks >> 1 & 0x5555555555555555U;
    ranks = (ranks & 0x3333333333333333U) + (ranks >> 2 & 0x3333333333333333U);
    ranks = (ranks + (ranks >> 4)) & 0x0f0f0f0f0f0f0f0fU;
    __m256i lanes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)ranks));
    return pick(selected, _mm256_permutevar8x32_ps(load_lanes(list), lanes), values);
#else
    real taken;
    for (int lane = 0; lane < RG_LANES; list += bits >> lane++ & 1)
        LANE(taken, lane) = *list;
    return pick(selected, taken, values);
#endif
}

/* Packs the chains of one iterator, runs its program on them, and puts the results back. */
static void run_iterator(pool *p, const game *g, int32_t k) {
    _Alignas(64) float packed[6][LIST_LENGTH];
    bool uses_more = (int)g->rows[k * TRAITS + TRAIT_FLAGS] & USES_DICE_OR_DEPTH;
    int count = 0, in_pool = p->count;
    EACH_VECTOR(v, p) {
        unsigned bits = mask_bits((p->k[v] == splat_int(k)) & in_play(v, in_pool));
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            store_selected((int32_t *)packed[axis] + count, to_bits(p->moved[axis][v]), bits);
        if (uses_more) {
            store_selected((int32_t *)packed[3] + count, p->depth[v], bits);
            store_selected((int32_t *)packed[4] + count, p->step_word[v], bits);
            store_selected((int32_t *)packed[5] + count, p->key[0][v], bits);
        }
        count += count_bits(bits);
    }
    if (!count)
        return;
    program own = program_of(g, k, false, DRAW_PROGRAM);
    for (int first = 0; first < count; first += BATCH) {
        EACH_OF_BATCH {
            int at = first + v * RG_LANES;
            mask used = slots_of(v) < splat_int(count - first);
#pragma GCC unroll 3
            for (int axis = 0; axis < 3; axis++)
                p->m.registers[axis][v] = pick(used, load_lanes(packed[axis] + at), R(1));
            if (!uses_more)
                continue;
            p->m.registers[RG_FLAME_DEPTH][v] =
                RG_CONVERT(to_bits(load_lanes(packed[3] + at)), real);
            p->m.draws[v].step = RG_CONVERT(to_bits(load_lanes(packed[4] + at)), words);
            p->m.draws[v].key = RG_CONVERT(to_bits(load_lanes(packed[5] + at)), words);
        }
        run_program(&p->m, &own, RG_MIN(count - first, BATCH));
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            memcpy(packed[axis] + first, p->m.registers[RG_FLAME_RESULT + axis],
                   sizeof(float) * BATCH);
    }
    count = 0;
    EACH_VECTOR(v, p) {
        mask selected = (p->k[v] == splat_int(k)) & in_play(v, in_pool);
        unsigned bits = mask_bits(selected);
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            p->moved[axis][v] =
                load_selected(packed[axis] + count, p->moved[axis][v], selected, bits);
        count += count_bits(bits);
    }
}

/* What `arrive` has left for the outputs. A weight of 0 is not plotted. */
typedef struct plots {
    reals color, weight;
} plots;

static void apply_final(pool *p, const game *shared, plots *out) {
    const game g = *shared;
    program own = program_of(&g, g.iterators - 1, false, DRAW_FINAL_PROGRAM);
    int result = own.begin < own.end ? RG_FLAME_RESULT : 0;
    for (int first = 0; first < p->vectors; first += BATCH_VECTORS) {
        int vectors = RG_MIN(p->vectors - first, BATCH_VECTORS);
        for (int v = 0; v < vectors; v++) {
            put_point(&p->m, v, apply_map(&g, splat_int(g.iterators - 1), point_of(p, first + v)));
            p->m.registers[RG_FLAME_DEPTH][v] = RG_CONVERT(p->depth[first + v], real);
            p->m.draws[v] = dice_of(p, first + v);
        }
        run_program(&p->m, &own, RG_MIN(p->count - first * RG_LANES, BATCH));
        for (int v = 0, at = first; v < vectors; v++, at++) {
            vec3 copy = point_of(p, at);
            mask kept = arrive_finally(&g, takes_final(&g, dice_of(p, at)),
                                       point_at(&p->m, result, v), &copy, &out->color[at]);
            put_moved(p, at, copy);
            out->weight[at] = keep(kept, out->weight[at]);
        }
    }
}

static void take_steps(pool *p, const game *shared, plots *out) {
    const game g = *shared;
    int count = p->count;
    choose_iterators(p, shared);
    EACH_VECTOR(v, p) { put_moved(p, v, apply_map(&g, p->k[v], point_of(p, v))); }
    for (int i = 0; i < p->program_count; i++)
        run_iterator(p, shared, p->with_programs[i]);
    EACH_VECTOR(v, p) {
        chain c = chain_of(p, v);
        real opacity;
        mask plotted = arrive(&g, &c, p->k[v], moved_of(p, v), &opacity) & in_play(v, count);
        put_chain(p, v, &c);
        out->color[v] = c.color;
        out->weight[v] = keep(plotted, opacity);
    }
    if (g.final_chance > 0)
        apply_final(p, shared, out);
}

RG_KERNEL void list_samples(samples *s, int *count, const game *g, mask selected, ints place,
                            real color, real weight) {
    real fraction;
    unsigned bits = mask_bits(selected);
    store_selected(s->place + *count, place, bits);
    store_selected(s->shade + *count, shade_of(g, color, &fraction) * 8, bits);
    store_selected((int32_t *)s->fraction + *count, to_bits(fraction), bits);
    store_selected((int32_t *)s->weight + *count, to_bits(weight), bits);
    *count += count_bits(bits);
}

RG_KERNEL quad color_of(const float *shades, const samples *s, int i) {
    const quad *shade = (const quad *)(shades + s->shade[i]);
    return shade[0] + shade[1] * s->fraction[i];
}

/* ---- Points ---- */

static void write_points(const cloud *c, const pool *p, const plots *out, const samples *s) {
    float *positions = c->positions, *colors = c->colors;
    const float *shades = c->g.shades;
    for (int i = 0, count = s->count; i < count; i++) {
        int slot = s->place[i];
        int64_t at = INT_AT(p->next, slot) - 1;
        if (positions) {
            __builtin_prefetch(positions + at * 3 + 24, 1);
#pragma GCC unroll 3
            for (int axis = 0; axis < 3; axis++)
                positions[at * 3 + axis] = REAL_AT(p->moved[axis], slot);
        }
        if (colors) {
            quad color = color_of(shades, s, i);
            color[3] = s->weight[i];
            __builtin_prefetch(colors + at * 4 + 24, 1);
            memcpy(colors + at * 4, &color, sizeof color);
        }
    }
    for (int i = 0; i < s->count && (c->shades || c->iterators); i++) {
        int slot = s->place[i], at = INT_AT(p->next, slot) - 1;
        if (c->shades)
            c->shades[at] = REAL_AT(out->color, slot);
        if (c->iterators)
            c->iterators[at] = INT_AT(p->k, slot);
    }
}

static void close_slices(const cloud *c, pool *p) {
    for (int v = p->vectors - 1; v >= 0; v--) {
        mask done = is_done(c, p->next[v], p->end[v], p->clock[v], p->plotted_at[v]);
        for (uint64_t bits = mask_bits(done & in_play(v, p->count)); bits;) {
            int lane = 63 - rg_leading_zeros(bits), slot = v * RG_LANES + lane;
            close_slice(c, INT_AT(p->number, slot), INT_AT(p->next, slot), INT_AT(p->clock, slot));
            remove_chain(p, slot);
            bits ^= UINT64_C(1) << lane;
        }
    }
}

void RG_ENTRY(rg_plot_flame_pool)(void *data, int64_t first, int64_t end) {
    const cloud *c = data;
    const game g = c->g;
    pool p;
    plots out;
    samples s;
    fill_pool(&p, &c->g, NULL, first, end);
    for (int slot = 0; slot < p.count; slot++) {
        INT_AT(p.next, slot) = slice_start(c, first + slot);
        INT_AT(p.end, slot) = slice_start(c, first + slot + 1);
    }
    for (close_slices(c, &p); p.count; close_slices(c, &p)) {
        take_steps(&p, &c->g, &out);
        int count = 0;
        EACH_VECTOR(v, &p) {
            mask plotted = out.weight[v] != R(0);
            list_samples(&s, &count, &g, plotted, slots_of(v), out.color[v], out.weight[v]);
            p.next[v] += plotted & 1;
            p.plotted_at[v] = pick_int(plotted, p.clock[v], p.plotted_at[v]);
        }
        s.count = count;
        write_points(c, &p, &out, &s);
    }
}

/* ---- Sums ---- */

__attribute__((noinline, cold)) static void carry(const film *f, int_quad *partial, int32_t cell) {
    for (int k = 0; k < 4; k++)
        rg_add_word(f->sums + (int64_t)cell * 4 + k, (uint32_t)partial[cell][k]);
    partial[cell] = (int_quad){0};
}

/* A term is at most 2^30, and no color exceeds its weight by more than rounding does. So a partial
 * sum whose weight is carried on reaching 2^29 cannot overflow. */
static void add_samples(const film *f, int_quad *partial, const samples *s) {
    const float *shades = f->g.shades;
    for (int i = 0, count = s->count; i < count; i++) {
        int32_t cell = s->place[i];
        int_quad sum =
            __builtin_convertvector(color_of(shades, s, i) * s->weight[i] + 0.5F, int_quad);
        __builtin_prefetch(partial + s->place[i + PREFETCH_AHEAD], 1);
        partial[cell] = sum += partial[cell];
        if (__builtin_expect(sum[3] >= 1 << 29, 0))
            carry(f, partial, cell);
    }
}

static void add_shared_samples(const film *f, const samples *s) {
    for (int i = 0; i < s->count; i++) {
        __builtin_prefetch(f->sums + (int64_t)s->place[i + PREFETCH_AHEAD] * 4, 1);
        add_sample(f, s->place[i], s->shade[i] / 8, s->fraction[i], s->weight[i]);
    }
}

static void suspend_chains(const film *f, pool *p) {
    for (int v = p->vectors - 1; v >= 0; v--)
        for (uint64_t bits = mask_bits((p->clock[v] >= p->end[v]) & in_play(v, p->count)); bits;) {
            int lane = 63 - rg_leading_zeros(bits);
            chain c = chain_of(p, v);
            suspend_chain(f, LANE(p->number[v], lane), &c, lane, LANE(p->next[v], lane));
            remove_chain(p, v * RG_LANES + lane);
            bits ^= UINT64_C(1) << lane;
        }
}

static void find_cells(const film *shared, const view *seen, pool *p, const plots *out,
                       samples *s) {
    const film f = *shared;
    const view w = *seen;
    int count = 0;
    EACH_VECTOR(v, p) {
        real weight = out->weight[v];
        mask plotted = weight != R(0);
        ints cell;
        mask counts = plotted & find_cell(&f, &w, moved_of(p, v), dice_of(p, v), &weight, &cell);
        list_samples(s, &count, &f.g, counts, cell, out->color[v], weight);
        p->next[v] += plotted & 1;
    }
    s->count = count;
}

void RG_ENTRY(rg_expose_flame_pool)(void *data, int64_t first, int64_t end) {
    const film *f = data;
    view w = view_of(f);
    pool p;
    plots out;
    samples s = {0};
    int32_t copy = 0;
    while (copy < f->copies && __atomic_exchange_n(&f->owners[copy], 0, __ATOMIC_ACQUIRE) >= 0)
        copy++;
    fill_pool(&p, &f->g, f, first, end);
    EACH_VECTOR(v, &p) { p.end[v] = last_clock(f, p.clock[v]); }
    for (int32_t round = 1; p.count; round++) {
        take_steps(&p, &f->g, &out);
        find_cells(f, &w, &p, &out, &s);
        if (copy < f->copies)
            add_samples(f, (int_quad *)(f->partial + copy * f->copy_words), &s);
        else
            add_shared_samples(f, &s);
        if (round >= f->steps)
            suspend_chains(f, &p);
    }
    if (copy < f->copies)
        __atomic_store_n(&f->owners[copy], -1, __ATOMIC_RELEASE);
}

void RG_ENTRY(rg_fold_flame_copies)(void *data, int64_t first, int64_t end) {
    const film *f = data;
    uint64_t *sums = f->sums;
    for (int32_t copy = 0; copy < f->copies; copy++) {
        const uint32_t *partial = f->partial + copy * f->copy_words;
        for (int64_t i = first * 4; i < end * 4; i++)
            sums[i] += partial[i];
    }
}
