/* The search: takes blocks of rays through each grid in turn, and keeps every ray's nearest hit. */
#include "sdf/march.h"
#include "sdf/walk.h"

#define PARALLEL 1e-7          /* along an axis with a smaller cosine, only the origin is tested */
#define DEFAULT_TOLERANCE 1e-3 /* of a cell's shortest side */
#define ROUNDING (RG_DOUBLE ? 4 * DBL_EPSILON : 4 * FLT_EPSILON)
#define NEARBY 16 /* in boxes; a longer segment does not blur its ends any further */

/* The pool runs dry at the end of each block, so blocks are long. */
enum { BLOCK = RG_DOUBLE ? 2048 : 4096 };

enum { CACHED_SAMPLES = 1 << 20 }; /* in a smaller grid, prefetching only costs */

typedef struct search {
    lattice lattice;
    pool flying, bracketed;
    scalar t[BLOCK];
    int32_t cell[BLOCK], steps[BLOCK];
    const rg_job *job;
    int64_t first, end;
    bool exact, segments;
} search;

typedef struct span {
    vec3 origin, direction; /* of unit length */
    real low, high;
    mask live;
} span;

/* Segments run from the end nearer the grid's center, since a distant light knows the grid only
 * roughly, or else from the lesser end. So the order of their ends does not matter. */
RG_KERNEL span load_span(const row *r, bool segments, vec3 center) {
    vec3 a = load3(r, GRID_ORIGINS), b = load3(r, GRID_DIRECTIONS);
    if (segments) {
        vec3 d = sub(b, a);
        real to_a = largest_component(absolute3(sub(a, center)));
        real to_b = largest_component(absolute3(sub(b, center)));
        real order = pick(d.x != R(0), d.x, pick(d.y != R(0), d.y, d.z));
        mask backward = (to_b < to_a) | ((to_b == to_a) & (order < R(0)));
        vec3 start = pick3(backward, b, a);
        b = sub(pick3(backward, a, b), start);
        a = start;
    }
    polar along = normalize(b);
    span s = {a, along.unit, segments ? R(0) : load_or(r, TRACE_TMIN, R(0)),
              segments ? along.length : load_or(r, TRACE_TMAX, R(INFINITY)),
              load_flag(r, TRACE_ACTIVE) & is_finite3(a) & is_finite3(b)};
    s.high = keep(along.length > R(0), s.high);
    return s;
}

RG_KERNEL void clip_to_slab(span *s, real origin, real direction, real cells, real spacing) {
    mask parallel = absolute(direction) * spacing <= R(PARALLEL);
    real inverse = R(1) / direction, near = -origin * inverse, far = (cells - origin) * inverse;
    s->live &= invert(parallel) | ((origin >= R(0)) & (origin <= cells));
    s->low = pick(parallel, s->low, larger(smaller(near, far), s->low));
    s->high = pick(parallel, s->high, smaller(larger(near, far), s->high));
}

/* How far a segment's end must move inward to be `band` off any surface that it lies on. The steps
 * double, since the segment may leave at a grazing angle. */
static real clearance(const lattice *l, ints first, vec3 end, vec3 inward, real band, real most,
                      mask on_surface) {
    real moved = R(0);
    while (any_of(on_surface)) {
        vec3 within;
        ints cell = first + locate(l, add_scaled(end, inward, moved), &within);
        real value = field_in(l, cell, within).value;
        on_surface &= (absolute(value) < band) & (moved <= most);
        moved = pick(on_surface, moved + moved + band, moved);
    }
    return moved;
}

/* Adds to the pool those of a vector of rays that enter the grid before their best hit. */
static void admit(search *s, int64_t first, int32_t grid) {
    const lattice *l = &s->lattice;
    row rays = start_row(s->job, RG_FORWARD, first, s->end), *r = &rays;
    ints grids = has(r, TRACE_ONLY_GRID) ? load_int(r, TRACE_ONLY_GRID) : splat_int(grid);
    mask known =
        lanes_in_use(r) & (grids >= 0) & (grids < (scalar_int)port_of(r, GRID_FRAMES)->length);
    grids = pick_int(known, grids, splat_int(0));
    frame f = gather_frame(r, grids);
    span ray = load_span(r, s->segments, f.center);
    ray.live &= known & (ray.low < ray.high);
    vec3 spacing = gather3(r, TRACE_SPACING, grids), from_center = sub(ray.origin, f.center);
    vec3 o = grid_coordinates(l, &f, from_center), d = dot_each(f.axes, ray.direction);
    real length = ray.high, best = load_lanes(s->t + (first - s->first));
    clip_to_slab(&ray, o.x, d.x, l->cells.x, spacing.x);
    clip_to_slab(&ray, o.y, d.y, l->cells.y, spacing.y);
    clip_to_slab(&ray, o.z, d.z, l->cells.z, spacing.z);
    ray.live &= (spacing.x > R(0)) & is_finite3(o) & (ray.low <= ray.high) & is_finite(ray.high);
    ray.live &= s->segments ? best == R(INFINITY) : ray.low < best;
    if (!any_of(ray.live))
        return;

    double eps_hit = s->job->options[TRACE_EPS_HIT];
    real shortest = smaller(smaller(spacing.x, spacing.y), spacing.z);
    real tolerance = eps_hit > 0 ? R(eps_hit) : shortest * R(DEFAULT_TOLERANCE);
    ints first_sample = grids * l->samples;
    if (s->segments) {
        vec3 start = add_scaled(o, d, ray.low), end = add_scaled(o, d, ray.high);
        real inside = ray.high - ray.low;
        real size = largest_component(spacing) * largest_component(l->cells);
        real reach = largest_component(absolute3(ray.origin)) + smaller(length, size * R(NEARBY));
        real band = tolerance * R(2) + reach * R(ROUNDING);
        ray.low += clearance(l, first_sample, start, d, band, inside, ray.live & (ray.low <= band));
        ray.high -= clearance(l, first_sample, end, negate(d), band, inside,
                              ray.live & (length - ray.high <= band));
        ray.live &= ray.low <= ray.high;
    }

    pool *p = &s->flying;
    slots at = {p, p->count};
    vec3 origin = grid_coordinates(l, &f, add_scaled(from_center, ray.direction, ray.low));
    put_int(at, RAY_ROW, lane_numbers() + (scalar_int)(first - s->first));
    put_int(at, RAY_FIRST, first_sample);
    put(at, RAY_ENTRY, ray.low);
    put3(at, RAY_ORIGIN, origin);
    put3(at, RAY_DIRECTION, d);
    put(at, RAY_LOW, R(0));
    put(at, RAY_HIGH, ray.high - ray.low);
    put(at, RAY_SIDE, R(0));
    put_int(at, RAY_STEPS, splat_int(0));
    if (s->exact)
        start_walk(l, at, origin);
    else
        start_march(at, tolerance);
    p->count += RG_LANES;
    for (uint64_t dead = mask_bits(invert(ray.live)); dead;)
        dead = remove_highest(p, at.first, dead);
}

/* Grids come in order, so a tie stays with the lower. */
RG_KERNEL void record_hit(search *s, const pool *p, int slot) {
    scalar_int at = p->integers[RAY_ROW][slot], cell = p->integers[RAY_CELL][slot];
    scalar t = p->reals[RAY_ENTRY][slot] + p->reals[RAY_LOW][slot];
    bool nearer = (cell >= 0) & (t < s->t[at]);
    s->t[at] = nearer ? t : s->t[at];
    s->cell[at] = nearer ? (int32_t)cell : s->cell[at];
}

static void find_roots(search *s) {
    pool *p = &s->bracketed;
    EACH_VECTOR(at, p) { find_root(&s->lattice, at); }
    for (; p->count; p->count--)
        record_hit(s, p, p->count - 1);
}

/* Steps every ray in flight, and retires those that end. Spare lanes step rays of earlier rounds,
 * which stay within their grids. */
RG_KERNEL void run_round(search *s, bool exact) {
    const lattice l = s->lattice;
    real relaxation = R(s->job->options[TRACE_RELAXATION]);
    ints max_steps = splat_int((scalar_int)s->job->options[TRACE_MAX_STEPS]);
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
        if (s->flying.count && s->exact)
            run_round(s, true);
        else if (s->flying.count)
            run_round(s, false);
    }
    find_roots(s);
}

static void emit_block(const search *s) {
    for (int64_t first = s->first; first < s->end; first += RG_LANES) {
        row rays = start_row(s->job, RG_FORWARD, first, s->end), *r = &rays;
        real t = load_lanes(s->t + (first - s->first));
        ints cell = load_int_lanes(s->cell + (first - s->first)), rest = cell;
        ints steps = load_int_lanes(s->steps + (first - s->first));
        r->live = all_lanes();
        emit_ints(r, TRACE_STEPS, &steps, 1);
        if (s->segments)
            emit_flag(r, TRACE_VISIBLE, load_span(r, true, zero3()).live & (cell < 0));
        r->live = cell >= 0;
        ints grid = divide(&rest, s->lattice.samples);
        emit(r, TRACE_FOUND_T, &t, 1);
        emit_flag(r, TRACE_VALID, r->live);
        emit_ints(r, TRACE_GRID_ID, &grid, 1);
        emit_ints(r, TRACE_CELL, &cell, 1);
    }
}

void RG_ENTRY(rg_grid_trace_kernel)(const rg_job *job, int64_t begin, int64_t end) {
    search s;
    s.lattice = lattice_of(job);
    s.job = job;
    s.exact = job->options[TRACE_EXACT] != 0;
    s.segments = job->wanted & RG_BIT(TRACE_VISIBLE);
    memset(&s.flying, 0, sizeof s.flying);
    memset(&s.bracketed, 0, sizeof s.bracketed);
    int64_t grids = job->ports[GRID_FRAMES].length;
    grids = job->ports[TRACE_ONLY_GRID].value ? RG_MIN(grids, 1) : grids;
    for (s.first = begin; s.first < end; s.first = s.end) {
        s.end = RG_MIN(s.first + BLOCK, end);
        for (int64_t at = 0; at < s.end - s.first; at += RG_LANES) {
            store_lanes(s.t + at, R(INFINITY));
            store_int_lanes(s.cell + at, splat_int(-1));
            store_int_lanes(s.steps + at, splat_int(0));
        }
        for (int32_t grid = 0; grid < grids; grid++)
            trace_grid(&s, grid);
        emit_block(&s);
    }
}
