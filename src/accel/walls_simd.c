/* Settles the rays that need no tree: those that can meet nothing but walls, and in a search for
 * any hit those that a wall surely blocks. Float32 bounds choose the walls, and the exact test
 * decides. */
#include "accel/ray.h"
#include "backend/cpu/simd.h"

/* In units of what one wall costs one ray. Without credit, some groups go untried. */
enum { SEARCH_COST = 48, LOAD_COST = 10, EXACT_COST = 8, MOST_CREDIT = 4096, PAUSE = 64 };

/* A ray whose direction is scaled by a power of two to about 1, so that nothing overflows. */
typedef struct probe {
    vec3 origin, direction;
    real scale, speed, tmin, tmax;
    real error; /* several times the rounding of its distance from any wall's plane */
} probe;

RG_KERNEL real rough_dot(const float *a, vec3 b, real sum) {
    sum = rough_multiply_add(splat(a[0]), b.x, sum);
    sum = rough_multiply_add(splat(a[1]), b.y, sum);
    return rough_multiply_add(splat(a[2]), b.z, sum);
}

/* With u = 2^-24 and `reach` bounding the way to any wall, a hit's t is off by under
 * 12 u reach / |normal . direction|. A segment's ends must also be clear of the plane. */
RG_KERNEL probe make_probe(const rg_ray_batch *batch, const ray *r, const real *end_sizes) {
    vec3 low = splat3((const float *)&batch->world->bounds.low);
    vec3 high = splat3((const float *)&batch->world->bounds.high), ones = make3(R(1), R(1), R(1));
    real reach = dot(larger3(sub(r->origin, low), sub(high, r->origin)), ones);
    if (batch->segments)
        reach += larger(end_sizes[0], end_sizes[1]) + dot(larger3(negate(low), high), ones);
    real to_unit = unit_scale(largest_component(absolute3(r->direction))),
         back = unit_scale(to_unit);
    vec3 direction = scale(r->direction, to_unit);
    return (probe){r->origin,
                   direction,
                   to_unit,
                   dot(absolute3(direction), ones),
                   r->tmin * back,
                   r->tmax * back,
                   reach * R(0x1p-19) + R(FLT_MIN)};
}

/* If the ray hits a wall, then at a t from `least` to `most`, where its smallest barycentric weight
 * is within `blur` of `inside`. Any of them may be NaN, which must decide nothing. */
typedef struct estimate {
    vec3 from;
    real t, slack, least, most, inside, blur;
} estimate;

RG_KERNEL estimate reach_plane(const rg_wall *wall, const probe *p) {
    estimate e = {sub(p->origin, splat3(wall->corner))};
    real facing = rough_dot(wall->normal, p->direction, R(-0.0));
    real per_t = R(1) / larger_magnitude(facing, R(0x1p-24));
    e.t = rough_dot(wall->normal, e.from, R(-0.0)) * with_sign_of(per_t, -facing);
    e.slack = p->error * per_t;
    e.least = e.t - e.slack;
    e.most = e.t + e.slack;
    return e;
}

RG_KERNEL void weigh(const rg_wall *wall, const probe *p, estimate *e) {
    vec3 point = make3(rough_multiply_add(p->direction.x, e->t, e->from.x),
                       rough_multiply_add(p->direction.y, e->t, e->from.y),
                       rough_multiply_add(p->direction.z, e->t, e->from.z));
    real u = rough_dot(wall->gradients[0], point, R(-0.0));
    real v = rough_dot(wall->gradients[1], point, R(-0.0));
    e->inside = smaller(smaller(u, v), R(1) - u - v);
    e->blur = rough_multiply_add(e->slack * p->speed, splat(wall->steepness), R(0x1p-20));
}

/* False where both ends are on one side, or one is so near the plane that the exact test spares it.
 * That allows 8 u of the wall's size and of the end's; a height here is off by 3 u and 4 u. */
RG_KERNEL mask may_straddle(const rg_wall *wall, const ray *r, const real *end_sizes) {
    real a = rough_dot(wall->normal, r->origin, splat(-wall->offset));
    real b = rough_dot(wall->normal, r->aim, splat(-wall->offset));
    real near = splat(wall->size * 0x1p-22F);
    return ((to_bits(a) ^ to_bits(b)) < 0) &
           (absolute(a) >= rough_multiply_add(end_sizes[0], R(0x1.8p-23), near)) &
           (absolute(b) >= rough_multiply_add(end_sizes[1], R(0x1.8p-23), near));
}

/* The walls that any of the lanes need to look at. */
RG_KERNEL uint64_t walls_in_question(const rg_ray_batch *batch, const ray *r, mask live,
                                     const real *end_sizes) {
    const rg_walls *walls = batch->world->walls;
    if (!batch->segments)
        return (UINT64_C(1) << walls->count) - 1;
    uint64_t found = 0;
    for (int k = 0; k < walls->count; k++)
        found |= (uint64_t)any_of(live & may_straddle(&walls->planes[k], r, end_sizes)) << k;
    return found;
}

RG_KERNEL mask surely_hits(const rg_walls *walls, uint64_t chosen, const probe *p, mask live) {
    unsigned open = mask_bits(live);
    for (; chosen && open; chosen &= chosen - 1) {
        const rg_wall *wall = &walls->planes[__builtin_ctzll(chosen)];
        estimate e = reach_plane(wall, p);
        unsigned in_range = mask_bits(e.least > p->tmin) & mask_bits(e.most < p->tmax) & open;
        weigh(wall, p, &e);
        open &= ~(in_range & mask_bits(e.inside > e.blur));
    }
    return live & invert(lanes_among(open));
}

/* The walls that some lane may hit, and a bound under each lane's t there, or infinity. */
typedef struct suspects {
    real least[RG_MAX_WALL_FACES];
    uint64_t walls;
} suspects;

RG_KERNEL void list_suspects(const rg_walls *walls, uint64_t chosen, const probe *p, suspects *s) {
    uint64_t walls_found = 0;
    for (; chosen; chosen &= chosen - 1) {
        int k = __builtin_ctzll(chosen);
        estimate e = reach_plane(&walls->planes[k], p);
        if (all_of(e.most < p->tmin))
            continue;
        weigh(&walls->planes[k], p, &e);
        real least = smaller(larger(e.least, R(0)) * p->scale, R(FLT_MAX));
        least = pick(e.inside < -e.blur, R(INFINITY), pick(e.most < p->tmin, R(INFINITY), least));
        s->least[k] = least;
        walls_found |= (uint64_t)any_of(least < R(INFINITY)) << k;
    }
    s->walls = walls_found;
}

RG_KERNEL real test_exactly(const rg_ray_batch *batch, const ray *r, ints wall) {
    dominant_axis axis = find_dominant_axis(r->direction);
    real values[12];
    gather_rows(values, batch->world->walls->corners[0], wall, 12);
    vec3 corners[3];
#pragma GCC unroll 3
    for (ptrdiff_t k = 0; k < 3; k++)
        corners[k] = dominant_last(axis, from_array(values + 4 * k));
    vec3 origin = dominant_last(axis, r->origin), aim = dominant_last(axis, r->aim);
    if (!batch->segments)
        return hit_distance(origin, aim, r->tmin, R(0), corners);
    segment line = segment_in_world(batch->segments, origin, aim);
    return crossing_share(batch->segments, &line, R(0), corners);
}

/* Each lane takes its suspects from near to far. Returns the number of rounds. */
RG_KERNEL int find_hits(const rg_ray_batch *batch, ray_rows rows, ray *r, mask open, suspects *s,
                        ints *id) {
    ints tested = splat_int(-1);
    for (int rounds = 0;; rounds++) {
        real least = R(INFINITY);
        ints wall = splat_int(0), ids;
        for (uint64_t left = s->walls; left; left &= left - 1) {
            int k = __builtin_ctzll(left);
            s->least[k] = pick(tested == k, R(INFINITY), s->least[k]);
            wall = pick_int(s->least[k] < least, splat_int(k), wall);
            least = smaller(s->least[k], least);
        }
        open &= (least < R(INFINITY)) & (least <= r->tmax);
        if (!any_of(open))
            return rounds;
        tested = wall;
        gather_int_rows(&ids, batch->world->walls->ids, wall, 1);
        real t = test_exactly(batch, r, wall);
        mask better =
            open & improves(batch, rows, t, pick_int(open, ids, splat_int(-1)), r->tmax, *id);
        r->tmax = pick(better, t, r->tmax);
        *id = pick_int(better, ids, *id);
        if (batch->blocked)
            open &= invert(better);
    }
}

/* Finds the hits of the rays that can meet only walls, if that pays. Returns the other lanes. */
RG_KERNEL mask finish_among_walls(const rg_ray_batch *batch, ray_rows rows, ray *r, const probe *p,
                                  uint64_t chosen, mask open, ints *id, int *credit) {
    const rg_walls *walls = batch->world->walls;
    vec3 inverse = invert_direction(r->direction);
    open &= enter_box(&batch->world->bounds, r, inverse) < R(INFINITY);
    mask busy = splat_int(0);
    if (walls->rest.low[0] <= walls->rest.high[0])
        busy = open & (enter_box(&walls->rest, r, inverse) < R(INFINITY));
    mask alone = open & invert(busy);
    int count = __builtin_popcount(mask_bits(alone));
    *credit -= any_of(busy) ? RG_LANES * LOAD_COST : 0;
    if (chosen && (!count || (4 * count <= RG_LANES && any_of(busy))))
        return open;
    *credit += SEARCH_COST * count;
    if (chosen) {
        suspects s;
        list_suspects(walls, chosen, p, &s);
        int rounds = find_hits(batch, rows, r, alone, &s, id);
        *credit -= RG_LANES * (__builtin_popcountll(chosen) + EXACT_COST * rounds);
    }
    return busy;
}

/* Stores results for all these rows, and returns those that still need a search. */
RG_KERNEL unsigned settle(const rg_ray_batch *batch, ray_rows rows, int *credit) {
    ray r;
    ints id;
    mask open = load_usable_rays(batch, rows, &r, &id);
    real sizes[2] = {R(0), R(0)};
    for (int end = 0; end < 2 && batch->segments; end++)
        sizes[end] = size_in_world(batch->segments, end ? r.aim : r.origin);
    uint64_t chosen = any_of(open) ? walls_in_question(batch, &r, open, sizes) : 0;
    probe p = make_probe(batch, &r, sizes);
    if (batch->blocked && !(batch->segments && batch->segments->ignored.ids)) {
        mask blocked = surely_hits(batch->world->walls, chosen, &p, open);
        id = pick_int(blocked, splat_int(0), id);
        open &= invert(blocked);
        *credit += SEARCH_COST * __builtin_popcount(mask_bits(blocked)) -
                   RG_LANES * __builtin_popcountll(chosen);
    }
    if (any_of(open))
        open = finish_among_walls(batch, rows, &r, &p, chosen, open, &id, credit);
    store_ray_results(batch, rows, id, r.tmax);
    return mask_bits(open);
}

void RG_ENTRY(rg_trace_walls)(const rg_ray_batch *batch, rg_ray_groups *groups) {
    int credit = 0;
    for (int32_t i = 0; i < groups->count; i++) {
        rg_ray_group *group = &groups->items[i];
        unsigned pending = 0;
        for (int lane = 0; lane < RG_PACKET; lane += RG_LANES) {
            ray_rows rows = rows_of_group(groups, group, lane);
            if (rows.count > 0)
                pending |= settle(batch, rows, &credit) << lane;
        }
        group->pending = (uint16_t)pending;
        credit = RG_MIN(credit, MOST_CREDIT);
        if (credit < -MOST_CREDIT / 8) {
            credit = 0;
            i += PAUSE;
        }
    }
}
