/* The host's search: takes blocks of rays through each grid. Those in flight fill the first slots
 * without gaps, so every lane of a step has work, and a round's steps hide each other's loads. */
#include "sdf/search.h"

/* The pool runs dry at the end of each block, so blocks are long. */
enum { BLOCK = RG_DOUBLE ? 2048 : 4096 };

enum { CACHED_SAMPLES = 1 << 20 }; /* in a smaller grid, prefetching only costs */

typedef struct search {
    grid_search grids;
    pool flying, bracketed;
    scalar t[BLOCK];
    int32_t cell[BLOCK], steps[BLOCK];
    int64_t first, end;
} search;

RG_KERNEL void prefetch_cells(const lattice *l, const pool *p) {
    for (int slot = 0; slot < p->count; slot++)
#pragma GCC unroll 4
        for (int k = 0; k < 8; k += 2)
            __builtin_prefetch(l->values + p->integers[RAY_CELL][slot] + corner_offset(l, k));
}

#define EACH_VECTOR(s, pool)                                                                       \
    for (slots s = {pool, 0}; (s).first < (pool)->count; (s).first += RG_LANES)

RG_KERNEL void copy_slot(pool *to, int target, const pool *from, int source) {
#pragma GCC unroll 16
    for (int member = 0; member < RAY_MEMBERS; member++)
        to->integers[member][target] = from->integers[member][source];
}

/* Removes the highest slot in `bits`, which counts from slot `first`, and returns the rest. */
RG_KERNEL uint64_t remove_highest(pool *p, int first, uint64_t bits) {
    int highest = 63 - __builtin_clzll(bits);
    copy_slot(p, first + highest, p, --p->count);
    return bits ^ UINT64_C(1) << highest;
}

/* Adds to the pool those of a vector of rays that enter the grid before their best hit. */
static void admit(search *s, int64_t first, int32_t grid) {
    row rays = start_row(s->grids.job, RG_FORWARD, first, s->end);
    pool *p = &s->flying;
    slots at = {p, p->count};
    mask live = enter_grid(&s->grids, &rays, grid, load_lanes(s->t + (first - s->first)), at);
    if (!any_of(live))
        return;
    put_int(at, RAY_ROW, lane_numbers() + (scalar_int)(first - s->first));
    p->count += RG_LANES;
    for (uint64_t dead = mask_bits(invert(live)); dead;)
        dead = remove_highest(p, at.first, dead);
}

RG_KERNEL void record_hit(search *s, const pool *p, int slot) {
    scalar_int at = p->integers[RAY_ROW][slot];
    keep_nearer_hit(p, slot, &s->t[at], &s->cell[at]);
}

static void find_roots(search *s) {
    pool *p = &s->bracketed;
    EACH_VECTOR(at, p) { find_root(&s->grids.lattice, at); }
    for (; p->count; p->count--)
        record_hit(s, p, p->count - 1);
}

/* Steps every ray in flight, and retires those that end. Spare lanes step rays of earlier rounds,
 * which stay within their grids. */
RG_KERNEL void run_round(search *s, bool exact) {
    const lattice l = s->grids.lattice;
    real relaxation = R(s->grids.job->options[TRACE_RELAXATION]);
    ints max_steps = splat_int((scalar_int)s->grids.job->options[TRACE_MAX_STEPS]);
    pool *p = &s->flying;
    uint64_t ended = 0;
    EACH_VECTOR(at, p) { exact ? aim_walk(&l, at) : aim_march(&l, at); }
    if (!exact && l.samples > CACHED_SAMPLES)
        prefetch_cells(&l, p);
    if (!exact)
        EACH_VECTOR(at, p) { take_sample(&l, at); }
    EACH_VECTOR(at, p) {
        ended |= (uint64_t)mask_bits(exact ? walk(&l, at) : march(at, relaxation, max_steps))
                 << at.first;
    }
    for (ended &= UINT64_MAX >> (64 - p->count); ended; ended = remove_highest(p, 0, ended)) {
        int slot = 63 - __builtin_clzll(ended);
        s->steps[p->integers[RAY_ROW][slot]] += (int32_t)p->integers[RAY_STEPS][slot];
        if (!exact) {
            record_hit(s, p, slot);
        } else if (p->integers[RAY_CELL][slot] >= 0) {
            copy_slot(&s->bracketed, s->bracketed.count++, p, slot);
            if (s->bracketed.count == POOL_SLOTS)
                find_roots(s);
        }
    }
}

static void trace_grid(search *s, int32_t grid) {
    for (int64_t next = s->first; next < s->end || s->flying.count;) {
        for (; next < s->end && s->flying.count + RG_LANES <= POOL_SLOTS; next += RG_LANES)
            admit(s, next, grid);
        if (s->flying.count && s->grids.exact)
            run_round(s, true);
        else if (s->flying.count)
            run_round(s, false);
    }
    find_roots(s);
}

static void emit_block(const search *s) {
    for (int64_t first = s->first; first < s->end; first += RG_LANES) {
        row rays = start_row(s->grids.job, RG_FORWARD, first, s->end);
        int64_t at = first - s->first;
        emit_hits(&s->grids, &rays, load_lanes(s->t + at), load_int_lanes(s->cell + at),
                  load_int_lanes(s->steps + at));
    }
}

void RG_ENTRY(rg_grid_trace_kernel)(const rg_job *job, int64_t begin, int64_t end) {
    search s;
    s.grids = start_grid_search(job, job->options[TRACE_EXACT] != 0);
    memset(&s.flying, 0, sizeof s.flying);
    memset(&s.bracketed, 0, sizeof s.bracketed);
    for (s.first = begin; s.first < end; s.first = s.end) {
        s.end = RG_MIN(s.first + BLOCK, end);
        for (int64_t at = 0; at < s.end - s.first; at += RG_LANES) {
            store_lanes(s.t + at, R(INFINITY));
            store_int_lanes(s.cell + at, splat_int(-1));
            store_int_lanes(s.steps + at, splat_int(0));
        }
        for (int32_t grid = 0; grid < s.grids.visits; grid++)
            trace_grid(&s, grid);
        emit_block(&s);
    }
}
