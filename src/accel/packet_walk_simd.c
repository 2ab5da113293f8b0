/* Takes packets through the tree. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/packet.h"
#include "accel/ray.h"
#include "accel/stack.h"
#include "accel/triangle_leaf.h"

enum { WALKERS = RG_PACKETS_IN_FLIGHT };

typedef rg_packet_source search;

typedef struct walker {
    rg_packet packet;
    cursor cursor;
    int32_t budget;
    bool fell_apart; /* on entering an instance */
    rg_beam outside; /* the world's, while in an instance */
} walker;

RG_KERNEL bool start_query(search *s, walker *w) {
    /* It counts nodes, leaves and triangles, and is about what the rays would cost singly. */
    w->budget = RG_PACKET * (int32_t)RG_MIN(4 + 2 * s->batch->world->visits, 1000);
    w->fell_apart = false;
    return RG_ENTRY(rg_packet_start)(s, &w->packet);
}

RG_KERNEL void finish_query(search *s, walker *w) {
    if (w->fell_apart) /* which says little about its neighbors */
        s->failures++;
    else if (w->budget < 0)
        rg_note_failed_packet(s);
    else
        RG_ENTRY(rg_packet_finish)(s, &w->packet);
}

RG_KERNEL void spend(walker *w, int cost) {
    w->budget -= cost;
    if (__builtin_expect(w->budget < 0, 0))
        drop_stack(&w->cursor);
}

RG_KERNEL void test_boxes(const walker *w, const void *bounds, slots *entry, slots *exit) {
    const rg_beam *b = &w->packet.beam;
#pragma GCC unroll 8
    for (int p = 0; p < RG_WIDTH / RG_LANES; p++) {
        vec3 near = plane_distances(load_planes(bounds, &b->steering, false, p * RG_LANES),
                                    splat3(b->near_origin), splat3(b->near_inverse));
        vec3 far = plane_distances(load_planes(bounds, &b->steering, true, p * RG_LANES),
                                   splat3(b->far_origin), splat3(b->far_inverse));
        entry->parts[p] = box_entry(near, splat(b->tmin));
        exit->parts[p] = box_exit(far, splat(w->packet.best));
    }
}

RG_KERNEL void step_node(search *s, walker *w) {
    (void)s;
    slots entry, exit;
    test_boxes(w, w->cursor.at, &entry, &exit);
    push_far_to_near(&w->cursor, &entry, &exit, w->packet.beam.steering.octant);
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

RG_KERNEL void step_leaves(search *s, walker **walkers, int count) {
    rg_packet_visit visits[WALKERS];
    int32_t triangles[(WALKERS + 1) * RG_WIDTH];
    int triangle_count = 0;
    for (int i = 0; i < count; i++) {
        walker *w = walkers[i]; /* NOLINT(clang-analyzer-core.*): as in wave.h */
        visits[i] = (rg_packet_visit){&w->packet, w->cursor.at};
        unsigned in_beam = triangles_in_beam(w);
        for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
            unsigned selected = in_beam >> first & ((1U << RG_LANES) - 1);
            store_selected(triangles + triangle_count, lane_numbers() + (i * RG_WIDTH + first),
                           selected);
            triangle_count += count_bits(selected);
        }
        spend(w, 1 + count_bits(in_beam));
    }
    RG_ENTRY(rg_packet_test)(s, visits, count, triangles, triangle_count);
    for (int i = 0; i < count; i++)
        cull_stack(&walkers[i]->cursor, walkers[i]->packet.best);
}

RG_KERNEL bool enter(search *s, walker *w, const rg_instance *instance) {
    w->outside = w->packet.beam;
    rg_packet_entry entry = RG_ENTRY(rg_packet_enter)(s, &w->packet, instance);
    w->fell_apart = entry == RG_FALLS_APART;
    spend(w, w->fell_apart ? w->budget + 1 : 2);
    return entry == RG_ENTERS && w->budget >= 0;
}

RG_KERNEL void leave(search *s, walker *w) {
    RG_ENTRY(rg_packet_settle)(s, &w->packet);
    w->packet.beam = w->outside;
}

#include "accel/wave.h"

void RG_ENTRY(rg_trace_packets)(const rg_ray_batch *batch, rg_ray_groups *groups) {
    const rg_ray_group *last = &groups->items[groups->count - 1];
    bool cut_short =
        last->line == RG_RUN_LENGTH && groups->begin + last->start + RG_PACKET > groups->end;
    search s = {.batch = batch, .groups = groups, .group_count = groups->count - cut_short};
    run_wave(&s, batch->world, true);
}
