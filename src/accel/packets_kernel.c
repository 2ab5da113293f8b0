/* Traces neighboring rays that run alike as one packet: boxes are tested against bounds on all of
 * its rays (Boulos, Wald and Shirley, 2006), triangles against each. A packet that turns out wide
 * for the geometry is given up and left to the single rays, which find the same hits. */
#include "accel/ray.h"
#include "accel/stack.h"
#include "accel/triangle_leaf.h"
#include "backend/cpu/simd.h"

enum {
    WALKERS = 16,
    PARTS = RG_PACKET / RG_LANES,
    BUDGET = 6 * RG_PACKET, /* nodes, leaves and triangles: about what its rays would cost singly */
    MOST_SKIPPED = 64
};

/* For each axis, the extremes that reach a near plane soonest and a far plane latest. */
typedef struct beam {
    float near_origin[3], near_inverse[3], far_origin[3], far_inverse[3];
    float tmin;
    steering steering;
} beam;

/* RG_LANES rays of a packet, with the dominant axis last. A finished ray has best = -1. */
typedef struct part {
    vec3 origin, direction;
    real shear_x, shear_y, tmin, floor, best;
    ints id;
} part;

typedef struct walker {
    cursor cursor;
    beam beam, outside;
    float best; /* the largest of its rays' */
    int32_t id_offset, group, budget;
    part parts[PARTS];
} walker;

typedef struct search {
    const rg_ray_batch *batch;
    rg_ray_groups *groups;
    int32_t next_group, group_count;
    int32_t skip; /* groups to pass over at the next failure; doubles while they keep failing */
    int wall_credit;
} search;

RG_KERNEL float largest_best(const walker *w) {
    real best = w->parts[0].best;
    for (int p = 1; p < PARTS; p++)
        best = larger(best, w->parts[p].best);
    best = least_of_lanes(-best);
    return -LANE(best, 0);
}

/* Bounds the rays that are `live`, at least one. False if they differ in octant or axis. */
RG_KERNEL bool aim(walker *w, const ray *rays, const vec3 *inverses, const mask *live) {
    /* The lanes keep least values: of the six quantities and tmin, then of their negatives. */
    real least[16];
    for (int k = 0; k < 16; k++)
        least[k] = R(INFINITY);
    int32_t words[2][RG_PACKET];
    unsigned live_bits = 0;
    for (int p = 0; p < PARTS; p++) {
        const ray *r = &rays[p];
        dominant_axis axis = find_dominant_axis(r->direction);
        part *own = &w->parts[p];
        own->origin = dominant_last(axis, r->origin);
        own->direction = dominant_last(axis, r->direction);
        real per_z = dominant_last(axis, inverses[p]).z;
        own->shear_x = own->direction.x * per_z;
        own->shear_y = own->direction.y * per_z;
        own->tmin = pick(live[p], r->tmin, R(INFINITY));
        ints steered_words[2];
        steer(inverses[p], axis, steered_words);
        for (int k = 0; k < 2; k++)
            store_int_lanes(words[k] + (ptrdiff_t)p * RG_LANES, steered_words[k]);
        live_bits |= mask_bits(live[p]) << p * RG_LANES;
        real values[7] = {r->origin.x,   r->origin.y,   r->origin.z, inverses[p].x,
                          inverses[p].y, inverses[p].z, r->tmin};
#pragma GCC unroll 7
        for (int k = 0; k < 7; k++) {
            least[k] = smaller(least[k], pick(live[p], values[k], R(INFINITY)));
            least[8 + k] = smaller(least[8 + k], pick(live[p], -values[k], R(INFINITY)));
        }
    }
    int leader = __builtin_ctz(live_bits);
    int32_t shared[2] = {words[0][leader], words[1][leader]};
    for (int p = 0; p < PARTS; p++)
        if (any(live[p] & ((load_int_lanes(words[0] + (ptrdiff_t)p * RG_LANES) != shared[0]) |
                           (load_int_lanes(words[1] + (ptrdiff_t)p * RG_LANES) != shared[1]))))
            return false;

    float low[8], negated_high[8];
    least_of_eight(low, least);
    least_of_eight(negated_high, least + 8);
    beam *b = &w->beam;
    memcpy(&b->steering, shared, sizeof shared);
    for (int k = 0; k < 3; k++) {
        float origins[2] = {low[k], -negated_high[k]};
        float inverse[2] = {low[3 + k], -negated_high[3 + k]};
        int backward = b->steering.octant >> k & 1;
        b->near_origin[k] = origins[!backward];
        b->far_origin[k] = origins[backward];
        b->near_inverse[k] = inverse[backward];
        b->far_inverse[k] = inverse[!backward];
    }
    b->tmin = low[6];
    return true;
}

RG_KERNEL int64_t first_row(const search *s, const walker *w, int index) {
    return s->groups->begin + (int64_t)w->group * RG_PACKET + (int64_t)index * RG_LANES;
}

RG_KERNEL void store_packet(search *s, const walker *w) {
    for (int p = 0; p < PARTS; p++)
        store_ray_results(s->batch, first_row(s, w, p), RG_LANES, w->parts[p].id, w->parts[p].best);
    s->groups->pending[w->group] = 0;
}

RG_KERNEL void note_failure(search *s) {
    s->next_group += s->skip / 4;
    s->skip = RG_MIN(2 * s->skip + 1, 4 * MOST_SKIPPED);
}

static bool start_query(search *s, walker *w) {
    while (s->next_group < s->group_count) {
        w->group = s->next_group++;
        ray rays[PARTS];
        vec3 inverses[PARTS];
        mask live[PARTS];
        bool any_live = false;
        for (int p = 0; p < PARTS; p++) {
            live[p] = admit_rays(s->batch, first_row(s, w, p), RG_LANES, &s->wall_credit, &rays[p],
                                 &inverses[p], &w->parts[p].id);
            any_live |= any(live[p]);
            w->parts[p].best = pick(live[p], rays[p].tmax, R(-1));
            w->parts[p].floor = R(0);
        }
        if (!any_live) {
            store_packet(s, w);
        } else if (aim(w, rays, inverses, live)) {
            w->best = largest_best(w);
            w->id_offset = s->batch->world->id_offset;
            w->budget = BUDGET;
            return true;
        } else {
            note_failure(s);
        }
    }
    return false;
}

RG_KERNEL void finish_query(search *s, const walker *w) {
    if (w->budget < 0) {
        note_failure(s);
        return;
    }
    s->skip /= 2;
    store_packet(s, w);
}

RG_KERNEL void spend(walker *w, int cost) {
    w->budget -= cost;
    if (__builtin_expect(w->budget < 0, 0))
        drop_stack(&w->cursor);
}

RG_KERNEL void test_boxes(const walker *w, const void *bounds, slots *entry, slots *exit) {
    const beam *b = &w->beam;
#pragma GCC unroll 8
    for (int p = 0; p < RG_WIDTH / RG_LANES; p++) {
        vec3 near = plane_distances(load_planes(bounds, &b->steering, false, p * RG_LANES),
                                    splat3(b->near_origin), splat3(b->near_inverse));
        vec3 far = plane_distances(load_planes(bounds, &b->steering, true, p * RG_LANES),
                                   splat3(b->far_origin), splat3(b->far_inverse));
        entry->parts[p] = box_entry(near, splat(b->tmin));
        exit->parts[p] = box_exit(far, splat(w->best));
    }
}

RG_KERNEL void step_node(search *s, walker *w) {
    (void)s;
    slots entry, exit;
    test_boxes(w, w->cursor.at, &entry, &exit);
    push_far_to_near(&w->cursor, &entry, &exit, w->beam.steering.octant);
    spend(w, 1);
}

/* The triangles of a leaf whose own padded boxes the beam meets. */
RG_KERNEL unsigned triangles_in_beam(const walker *w) {
    const rg_triangle_leaf *leaf = (const rg_triangle_leaf *)w->cursor.at;
    _Alignas(32) float bounds[6][RG_WIDTH];
    unsigned solid = 0;
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        real low[3], high[3];
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            real a = load_lanes(leaf->corners[0][axis] + first);
            real b = load_lanes(leaf->corners[1][axis] + first);
            real c = load_lanes(leaf->corners[2][axis] + first);
            low[axis] = smaller(smaller(a, b), c);
            high[axis] = larger(larger(a, b), c);
        }
        pad_boxes(low, high);
#pragma GCC unroll 3
        for (ptrdiff_t axis = 0; axis < 3; axis++) {
            store_lanes(bounds[2 * axis] + first, low[axis]);
            store_lanes(bounds[2 * axis + 1] + first, high[axis]);
        }
        solid |= mask_bits(low[0] <= high[0]) << first;
    }
    slots entry, exit;
    test_boxes(w, bounds, &entry, &exit);
    return slots_not_after(&entry, &exit) & solid;
}

RG_KERNEL void test_part(const search *s, walker *w, int slot, part *p) {
    vec3 corners[3];
    load_corners(w->cursor.at, &w->beam.steering, slot, true, corners);
    real t = hit_distance(p->origin, p->direction, p->tmin, p->floor, corners);
    ints id = splat_int(((const rg_triangle_leaf *)w->cursor.at)->ids[slot] + w->id_offset);
    mask better = (t < p->best) | ((t == p->best) & (id < p->id));
    p->best = pick(better, s->batch->blocked ? R(-1) : t, p->best);
    p->id = pick_int(better, id, p->id);
}

/* Work is listed as (walker * RG_WIDTH + slot) * PARTS + part, so that each loop runs long. */
RG_KERNEL void step_leaves(search *s, walker **walkers, int count) {
    int32_t triangles[(WALKERS + 1) * RG_WIDTH], close[WALKERS * RG_WIDTH * PARTS + 1];
    int triangle_count = 0, close_count = 0;
    for (int i = 0; i < count; i++) {
        unsigned in_beam = triangles_in_beam(walkers[i]);
        for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
            unsigned selected = in_beam >> first & ((1U << RG_LANES) - 1);
            store_selected(triangles + triangle_count, lane_numbers() + (i * RG_WIDTH + first),
                           selected);
            triangle_count += count_bits(selected);
        }
        spend(walkers[i], 1 + count_bits(in_beam));
    }
    for (int i = 0; i < triangle_count; i++) {
        const walker *w = walkers[(unsigned)triangles[i] / RG_WIDTH];
        vec3 corners[3];
        load_corners(w->cursor.at, &w->beam.steering, triangles[i] & (RG_WIDTH - 1), true, corners);
#pragma GCC unroll 2
        for (int k = 0; k < PARTS; k++) {
            const part *p = &w->parts[k];
            close[close_count] = triangles[i] * PARTS + k;
            close_count += any(may_cross_triangle(p->origin, p->shear_x, p->shear_y, corners));
        }
    }
    for (int i = 0; i < close_count; i++) {
        unsigned work = (unsigned)close[i];
        walker *w = walkers[work / PARTS / RG_WIDTH];
        test_part(s, w, (int)(work / PARTS % RG_WIDTH), &w->parts[work % PARTS]);
    }
    for (int i = 0; i < count; i++) {
        walkers[i]->best = largest_best(walkers[i]);
        cull_stack(&walkers[i]->cursor, walkers[i]->best);
    }
}

static bool enter(search *s, walker *w, const rg_instance *instance) {
    ray rays[PARTS];
    vec3 inverses[PARTS];
    mask live[PARTS];
    bool any_live = false;
    for (int p = 0; p < PARTS; p++) {
        part *own = &w->parts[p];
        (void)load_ray(s->batch, first_row(s, w, p), RG_LANES, &rays[p]);
        rays[p].tmax = own->best;
        own->floor = enter_instance(instance, &rays[p], invert_direction(rays[p].direction));
        inverses[p] = invert_direction(rays[p].direction);
        live[p] = (own->floor < R(INFINITY)) & (own->best > R(0));
        any_live |= any(live[p]);
    }
    w->outside = w->beam;
    w->id_offset = instance->id_offset;
    bool alike = !any_live || aim(w, rays, inverses, live);
    spend(w, alike ? 2 : BUDGET + 1);
    return any_live && w->budget >= 0;
}

RG_KERNEL void leave(search *s, walker *w) {
    (void)s;
    w->beam = w->outside;
}

#include "accel/wave.h"

void RG_ENTRY(rg_trace_packets)(const rg_ray_batch *batch, rg_ray_groups *groups) {
    search s = {.batch = batch,
                .groups = groups,
                .wall_credit = initial_wall_credit(batch),
                .group_count = (int32_t)((groups->end - groups->begin) / RG_PACKET)};
    run_wave(&s, batch->world, true);
}
