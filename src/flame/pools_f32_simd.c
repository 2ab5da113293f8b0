/* The game on the CPU. A pool's chains take each step together, one to a lane. Affine maps are
 * looked up by lane; resets, and each iterator that has a program, gather their own chains. */
#include "flame/cloud.h"
#include "flame/film.h"
#include "flame/pools.h"
#include "math/compress.h"

enum { POOL_VECTORS = POOL_CHAINS / RG_LANES, LIST_LENGTH = POOL_CHAINS + BATCH };

/* Any member of a pool, by chain. */
#define REAL_AT(member, slot) (((scalar *)(member))[slot])
#define INT_AT(member, slot) (((int32_t *)(member))[slot])

typedef real reals[POOL_VECTORS];
typedef ints integers[POOL_VECTORS];
typedef float quad __attribute__((vector_size(16)));
typedef int32_t int_quad __attribute__((vector_size(16)));
typedef uint32_t word_quad __attribute__((vector_size(16)));

/* Four numbers for each chain, side by side, so that one load fetches them. Within a vector, the
 * chains stand in the order that is quickest to transpose. */
typedef union fours {
    real vectors[POOL_VECTORS][4];
    quad quads[POOL_CHAINS + 1];
} fours;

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
    fours moved; /* where the step leads, and then the plotted copy */
    fours more;  /* the depth and the dice, if a program needs them */
    int32_t list[LIST_LENGTH];
    int16_t with_programs[RG_FLAME_MOST_ITERATORS], ends[RG_FLAME_MOST_ITERATORS];
    int count, vectors, program_count;
    bool uses_more;
    machine m;
} pool;

/* Every second sample's place in an array, from the `first` on. */
typedef struct targets {
    const char *array;
    int64_t stride;
    int first;
} targets;

/* What a step has plotted, without gaps. Memory is slower than the game, so `ahead` is fetched in
 * the course of the next step. */
typedef struct samples {
    int32_t place[LIST_LENGTH], shade[LIST_LENGTH];
    float fraction[LIST_LENGTH], weight[LIST_LENGTH];
    int count;
    targets ahead[2];
} samples;

#define EACH_VECTOR(v, p) for (int v = 0, end_##v = (p)->vectors; v < end_##v; v++)

RG_KERNEL ints slots_of(int v) { return lane_numbers() + v * RG_LANES; }
RG_KERNEL mask in_play(int v, int count) { return slots_of(v) < splat_int(count); }
RG_KERNEL vec3 point_of(const pool *p, int v) { return make3(p->x[v], p->y[v], p->z[v]); }

#if RG_AVX_FLOATS
#define QUAD_OF(slot)                                                                              \
    (((slot) & -RG_LANES) | ((slot)&3) * (RG_LANES / 4) | ((slot) & (RG_LANES - 1)) >> 2)
#else
#define QUAD_OF(slot) (slot)
#endif

RG_KERNEL void write_fours(real *vectors, const real *values) {
#if RG_AVX_FLOATS
    transpose_fours(values, vectors);
#else
    store_rows((float *)vectors, values, 4);
#endif
}

RG_KERNEL void put_moved(pool *p, int v, vec3 to) {
    write_fours(p->moved.vectors[v], (real[]){to.x, to.y, to.z, to.z});
}

RG_KERNEL vec3 moved_of(const pool *p, int v) {
    real values[4];
#if RG_AVX_FLOATS
    transpose_fours(p->moved.vectors[v], values);
#else
    load_rows(values, (const float *)p->moved.vectors[v], 4);
#endif
    return from_array(values);
}

RG_KERNEL void fetch_ahead(const samples *s, int v, int part) {
    const targets *t = &s->ahead[part];
    if (!t->array || v * RG_LANES >= s->count)
        return;
    const int32_t *places = s->place + (ptrdiff_t)v * RG_LANES + t->first;
#pragma GCC unroll 8
    for (int lane = 0; lane < RG_LANES; lane += 2)
        __builtin_prefetch(t->array + places[lane] * t->stride, 1);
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

RG_KERNEL bool uses_more(const game *g, int32_t k) {
    return (int)g->rows[k * TRAITS + TRAIT_FLAGS] & USES_DICE_OR_DEPTH;
}

static void fill_pool(pool *p, const game *g, const film *f, int64_t first, int64_t end) {
    memset(&p->m, 0, sizeof p->m);
    memset(p->members, 0, sizeof p->members);
    memset(p->list, 0, sizeof p->list);
    memset(&p->moved, 0, sizeof p->moved);
    memset(&p->more, 0, sizeof p->more);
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
    p->uses_more = false;
    for (int32_t k = 0; k < g->iterators; k++) {
        program own = program_of(g, k, false, 0);
        p->with_programs[p->program_count] = (int16_t)k;
        p->program_count += own.begin < own.end;
        p->uses_more |= uses_more(g, k);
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

static void choose_iterators(pool *p, const game *shared, const samples *earlier) {
    const game g = *shared;
    int resets = 0, count = p->count;
    EACH_VECTOR(v, p) {
        chain c = chain_of(p, v);
        dice d = dice_at(c.key, c.clock);
        unsigned bits = mask_bits(choose(&g, c.last, c.clock, d, &p->k[v]) & in_play(v, count));
        p->step_word[v] = RG_CONVERT(d.step, ints);
        if (bits) {
            store_selected(p->list + resets, slots_of(v), bits);
            resets += count_bits(bits);
        }
        fetch_ahead(earlier, v, 0);
    }
    for (int first = 0; first < resets; first += RG_LANES)
        reset_chains(p, shared, p->list + first, RG_MIN(resets - first, RG_LANES));
}

RG_KERNEL void gather_quads(real *out, const fours *f, const int32_t *list) {
    const float *rows[RG_LANES];
#pragma GCC unroll 16
    for (int lane = 0; lane < RG_LANES; lane++)
        rows[lane] = (const float *)&f->quads[list[lane]];
    gather_fours(out, rows);
}

/* Runs an iterator's program on up to a batch of its chains. The list is valid beyond them. */
static void run_batch(pool *p, const game *g, int32_t k, const int32_t *list, int count) {
    int vectors = (count + RG_LANES - 1) / RG_LANES;
    real values[4];
    for (ptrdiff_t v = 0; v < vectors; v++) {
        gather_quads(values, &p->moved, list + v * RG_LANES);
        put_point(&p->m, (int)v, from_array(values));
    }
    for (ptrdiff_t v = 0; v < vectors && uses_more(g, k); v++) {
        gather_quads(values, &p->more, list + v * RG_LANES);
        p->m.registers[RG_FLAME_DEPTH][v] = values[0];
        p->m.draws[v] =
            (dice){RG_CONVERT(to_bits(values[1]), words), RG_CONVERT(to_bits(values[2]), words)};
    }
    program own = program_of(g, k, false, DRAW_PROGRAM);
    run_program(&p->m, &own, count);
    for (int v = 0; v < vectors; v++) {
        vec3 to = point_at(&p->m, RG_FLAME_RESULT, v);
        int32_t homes[RG_LANES]; /* spare lanes go to the end of the pool */
        store_int_lanes(homes,
                        pick_int(in_play(v, count), load_int_lanes(list + (ptrdiff_t)v * RG_LANES),
                                 splat_int(POOL_CHAINS)));
        __asm__("" : "+m"(homes));
        union {
            real vectors[4];
            quad quads[RG_LANES];
        } turned;
        write_fours(turned.vectors, (real[]){to.x, to.y, to.z, to.z});
#pragma GCC unroll 16
        for (int lane = 0; lane < RG_LANES; lane++)
            p->moved.quads[homes[lane]] = turned.quads[QUAD_OF(lane)];
    }
}

/* Lists the chains by iterator, and ends[i] where those of the i-th with a program end. */
static void list_by_iterator(pool *p, const game *g) {
    int count = 0, in_pool = p->count;
    if (RG_AVX_FLOATS && p->program_count <= RG_LANES) {
        if (in_pool % RG_LANES)
            p->k[p->vectors - 1] |=
                invert(in_play(p->vectors - 1, in_pool)) & RG_FLAME_MOST_ITERATORS;
        for (int i = 0; i < p->program_count; i++) {
            ints k = splat_int(p->with_programs[i]), quads = QUAD_OF(lane_numbers());
            EACH_VECTOR(v, p) {
                unsigned bits = mask_bits(p->k[v] == k);
                store_selected(p->list + count, quads, bits);
                count += count_bits(bits);
                quads += RG_LANES;
            }
            p->ends[i] = (int16_t)count;
        }
        p->k[p->vectors - 1] &= ALIAS_MASK;
        return;
    }
    int32_t next[RG_FLAME_MOST_ITERATORS];
    memset(next, 0, sizeof *next * (size_t)g->iterators);
    for (int slot = 0; slot < in_pool; slot++)
        next[INT_AT(p->k, slot)]++;
    for (int k = 0, i = 0, last = in_pool; k < g->iterators; k++) {
        int own = next[k];
        bool has_program = i < p->program_count && p->with_programs[i] == k;
        next[k] = has_program ? count : (last -= own);
        if (has_program)
            p->ends[i++] = (int16_t)(count += own);
    }
    for (int slot = 0; slot < in_pool; slot++)
        p->list[next[INT_AT(p->k, slot)]++] = QUAD_OF(slot);
}

static void run_programs(pool *p, const game *g) {
    for (int v = 0; v < p->vectors && p->uses_more; v++) {
        real depth = RG_CONVERT(p->depth[v], real);
        write_fours(p->more.vectors[v],
                    (real[]){depth, from_bits(p->step_word[v]), from_bits(p->key[0][v]), depth});
    }
    list_by_iterator(p, g);
    for (int i = 0, first = 0; i < p->program_count; first = p->ends[i++])
        for (; first < p->ends[i]; first += BATCH)
            run_batch(p, g, p->with_programs[i], p->list + first,
                      RG_MIN(p->ends[i] - first, BATCH));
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

static void take_steps(pool *p, const game *shared, const samples *earlier, plots *out) {
    const game g = *shared;
    int count = p->count;
    choose_iterators(p, shared, earlier);
    EACH_VECTOR(v, p) { put_moved(p, v, apply_map(&g, p->k[v], point_of(p, v))); }
    if (p->program_count)
        run_programs(p, shared);
    EACH_VECTOR(v, p) {
        chain c = chain_of(p, v);
        real opacity;
        mask plotted = arrive(&g, &c, p->k[v], moved_of(p, v), &opacity) & in_play(v, count);
        put_chain(p, v, &c);
        out->color[v] = c.color;
        out->weight[v] = keep(plotted, opacity);
        fetch_ahead(earlier, v, 1);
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

/* `sources` has the samples' places in `moved`. */
static void write_points(const cloud *c, const pool *p, const samples *s, const int32_t *sources) {
    float *positions = c->positions, *colors = c->colors;
    const float *shades = c->g.shades;
    for (int i = 0, count = s->count; i < count; i++) {
        int64_t at = s->place[i];
        if (positions) {
            memcpy(positions + at * 3, &p->moved.quads[sources[i]], 3 * sizeof(float));
        }
        if (colors) {
            quad color = color_of(shades, s, i);
            color[3] = s->weight[i];
            memcpy(colors + at * 4, &color, sizeof color);
        }
    }
}

static void write_labels(const cloud *c, const pool *p, const plots *out) {
    for (int slot = 0; slot < p->count; slot++) {
        int32_t at = INT_AT(p->next, slot) - 1;
        if (c->shades && REAL_AT(out->weight, slot) != 0)
            c->shades[at] = REAL_AT(out->color, slot);
        if (c->iterators && REAL_AT(out->weight, slot) != 0)
            c->iterators[at] = INT_AT(p->k, slot);
    }
}

/* Returns a number of steps before whose end no other chain can be done. */
static int close_slices(const cloud *c, pool *p) {
    enum { AHEAD = 32 };
    bool nears_end = false;
    EACH_VECTOR(v, p) {
        mask soon =
            is_done(c, p->next[v], p->end[v] - AHEAD, p->clock[v] + AHEAD, p->plotted_at[v]);
        nears_end |= any_of(soon & in_play(v, p->count));
    }
    if (!nears_end)
        return AHEAD;
    for (int v = p->vectors - 1; v >= 0; v--) {
        mask done = is_done(c, p->next[v], p->end[v], p->clock[v], p->plotted_at[v]);
        for (uint64_t bits = mask_bits(done & in_play(v, p->count)); bits;) {
            int lane = 63 - rg_leading_zeros(bits), slot = v * RG_LANES + lane;
            close_slice(c, INT_AT(p->number, slot), INT_AT(p->next, slot), INT_AT(p->clock, slot));
            remove_chain(p, slot);
            bits ^= UINT64_C(1) << lane;
        }
    }
    return 1;
}

static void plot_pool(const cloud *c, int64_t first, int64_t end) {
    const game g = c->g;
    pool p;
    plots out;
    samples s = {0};
    fill_pool(&p, &c->g, NULL, first, end);
    for (int slot = 0; slot < p.count; slot++) {
        INT_AT(p.next, slot) = slice_start(c, first + slot);
        INT_AT(p.end, slot) = slice_start(c, first + slot + 1);
    }
    for (int round = 0, next_check = 0;; round++) {
        if (round == next_check)
            round = 0, next_check = close_slices(c, &p);
        if (!p.count)
            return;
        take_steps(&p, &c->g, &s, &out);
        int count = 0;
        EACH_VECTOR(v, &p) {
            mask plotted = out.weight[v] != R(0);
            store_selected(p.list + count, QUAD_OF(lane_numbers()) + v * RG_LANES,
                           mask_bits(plotted));
            list_samples(&s, &count, &g, plotted, p.next[v], out.color[v], out.weight[v]);
            p.next[v] += plotted & 1;
            p.plotted_at[v] = pick_int(plotted, p.clock[v], p.plotted_at[v]);
        }
        s.count = count;
        write_points(c, &p, &s, p.list);
        int turn = !s.ahead[0].first; /* a cache line lasts a chain for four steps or more */
        s.ahead[0] =
            (targets){c->positions ? (char *)c->positions + RG_CACHE_LINE : NULL, 12, turn};
        s.ahead[1] = (targets){c->colors ? (char *)c->colors + RG_CACHE_LINE : NULL, 16, turn};
        if (c->shades || c->iterators)
            write_labels(c, &p, &out);
    }
}

/* Only programs need a large pool. The lines that a small one writes to stay in the first cache. */
void RG_ENTRY(rg_plot_flame_pool)(void *data, int64_t first, int64_t end) {
    const cloud *c = data;
    int64_t size = POOL_CHAINS / 4;
    for (int32_t k = 0; k < c->g.iterators; k++) {
        program own = program_of(&c->g, k, false, 0);
        size = own.begin < own.end ? POOL_CHAINS : size;
    }
    for (; first < end; first += size)
        plot_pool(c, first, RG_MIN(first + size, end));
}

/* ---- Sums ---- */

__attribute__((noinline, cold)) static void carry(const film *f, word_quad *partial, int32_t cell) {
    for (int k = 0; k < 4; k++)
        rg_add_word(f->sums + (int64_t)cell * 4 + k, partial[cell][k]);
    partial[cell] = (word_quad){0};
}

/* A term is at most 2^30, and no color exceeds its weight by more than rounding does. So a partial
 * sum whose weight is carried on reaching 2^31 cannot overflow. */
static void add_to_copy(const film *f, word_quad *partial, const samples *s) {
    const float *shades = f->g.shades;
    for (int i = 0, count = s->count; i < count; i++) {
        int32_t cell = s->place[i];
        word_quad sum = (word_quad) __builtin_convertvector(
            color_of(shades, s, i) * s->weight[i] + 0.5F, int_quad);
        partial[cell] = sum += partial[cell];
        if (__builtin_expect(sum[3] >> 31, 0))
            carry(f, partial, cell);
    }
}

/* `partial` is NULL for a thread that has no copy of its own. */
static void add_samples(const film *f, word_quad *partial, const samples *s) {
    if (partial)
        add_to_copy(f, partial, s);
    for (int i = 0; i < s->count && !partial; i++)
        add_sample(f, s->place[i], s->shade[i] / 8, s->fraction[i], s->weight[i]);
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
    word_quad *partial = copy < f->copies ? (word_quad *)(f->partial + copy * f->copy_words) : NULL;
    for (int part = 0; part < 2; part++)
        s.ahead[part] =
            partial ? (targets){(char *)partial, 16, part} : (targets){(char *)f->sums, 32, part};
    for (int32_t round = 1; p.count; round++) {
        take_steps(&p, &f->g, &s, &out);
        add_samples(f, partial, &s);
        find_cells(f, &w, &p, &out, &s);
        if (round >= f->steps)
            suspend_chains(f, &p);
    }
    add_samples(f, partial, &s);
    if (partial)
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
