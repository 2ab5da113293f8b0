/* How a ray's search begins and ends. It visits each grid in turn, and keeps its nearest hit. */
#ifndef RG_SDF_SEARCH_H
#define RG_SDF_SEARCH_H

#include "sdf/march.h"
#include "sdf/walk.h"

#define PARALLEL 1e-7 /* along an axis with a smaller cosine, only the origin is tested */
#define ROUNDING (RG_DOUBLE ? 4 * DBL_EPSILON : 4 * FLT_EPSILON)
#define NEARBY 16 /* in boxes; a longer segment does not blur its ends any further */

typedef struct grid_search {
    struct lattice lattice;
    const rg_job *job;
    int32_t visits; /* the grids that a ray tries */
    bool exact, segments;
} grid_search;

RG_KERNEL grid_search start_grid_search(const rg_job *job, bool exact) {
    int32_t grids = (int32_t)job->ports[GRID_FRAMES].length;
    grid_search s = {lattice_of(job), job,
                     job->ports[TRACE_ONLY_GRID].value ? RG_MIN(grids, 1) : grids, exact,
                     (job->wanted & RG_BIT(TRACE_VISIBLE)) != 0};
    return s;
}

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
RG_INLINE real clearance(const lattice *l, ints first, vec3 end, vec3 inward, real band, real most,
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

/* Returns the rays that enter the grid before their best hit. If there are any, it fills `at`. */
RG_KERNEL mask enter_grid(const grid_search *s, const row *r, int32_t grid, real best, slots at) {
    const lattice *l = &s->lattice;
    ints grids = has(r, TRACE_ONLY_GRID) ? load_int(r, TRACE_ONLY_GRID) : splat_int(grid);
    mask known =
        lanes_in_use(r) & (grids >= 0) & (grids < (scalar_int)port_of(r, GRID_FRAMES)->length);
    grids = pick_int(known, grids, splat_int(0));
    frame f = gather_frame(r, grids);
    span ray = load_span(r, s->segments, f.center);
    ray.live &= known & (ray.low < ray.high);
    vec3 spacing = gather3(r, TRACE_SPACING, grids), from_center = sub(ray.origin, f.center);
    vec3 o = grid_coordinates(l, &f, from_center), d = dot_each(f.axes, ray.direction);
    real length = ray.high;
    clip_to_slab(&ray, o.x, d.x, l->cells.x, spacing.x);
    clip_to_slab(&ray, o.y, d.y, l->cells.y, spacing.y);
    clip_to_slab(&ray, o.z, d.z, l->cells.z, spacing.z);
    ray.live &= (spacing.x > R(0)) & is_finite3(o) & (ray.low <= ray.high) & is_finite(ray.high);
    ray.live &= s->segments ? best == R(INFINITY) : ray.low < best;
    if (!any_of(ray.live))
        return ray.live;

    double eps_hit = s->job->options[TRACE_EPS_HIT];
    real shortest = smaller(smaller(spacing.x, spacing.y), spacing.z);
    real tolerance = eps_hit > 0 ? R(eps_hit) : shortest * R(RG_SDF_TOLERANCE);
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

    vec3 origin = grid_coordinates(l, &f, add_scaled(from_center, ray.direction, ray.low));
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
    return ray.live;
}

/* Grids come in order, so a tie stays with the lower. */
RG_KERNEL void keep_nearer_hit(const pool *p, int slot, scalar *best, int32_t *best_cell) {
    scalar_int cell = p->integers[RAY_CELL][slot];
    scalar t = p->reals[RAY_ENTRY][slot] + p->reals[RAY_LOW][slot];
    bool nearer = (cell >= 0) & (t < *best);
    *best = nearer ? t : *best;
    *best_cell = nearer ? (int32_t)cell : *best_cell;
}

RG_KERNEL void emit_hits(const grid_search *s, row *r, real t, ints cell, ints steps) {
    r->live = all_lanes();
    emit_ints(r, TRACE_STEPS, &steps, 1);
    if (s->segments)
        emit_flag(r, TRACE_VISIBLE, load_span(r, true, zero3()).live & (cell < 0));
    r->live = cell >= 0;
    ints rest = cell, grid = divide(&rest, s->lattice.samples);
    emit(r, TRACE_FOUND_T, &t, 1);
    emit_flag(r, TRACE_VALID, r->live);
    emit_ints(r, TRACE_GRID_ID, &grid, 1);
    emit_ints(r, TRACE_CELL, &cell, 1);
}

#endif
