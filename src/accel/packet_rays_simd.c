/* The rays of a packet: loading them, bounding them, and testing them against triangles. */
#include "accel/packet.h"
#include "accel/ray_instance.h"
#include "accel/segment_filter.h"
#include "accel/triangle_leaf.h"

enum { PARTS = RG_PACKET / RG_LANES, LEAST_RAYS = 4, MOST_STRAYS = 2 };

/* RG_LANES rays, with the dominant axis last. A ray that is finished has best = -1.
 *
 * A packet can cull nothing until all its rays have a hit. So a triangle that passes the filter
 * waits in its ray's lane, and the exact test runs for many at once. */
typedef struct part {
    vec3 origin, aim;
    real shear_x, shear_y, tmin, floor, best;
    ints id, waiting_id; /* -1 for none */
    vec3 waiting[3];
    vec3 sizes[2]; /* of segments in an instance */
} part;

_Static_assert(sizeof(part) * PARTS == sizeof((rg_packet *)0)->rays, "RG_PACKET_FIELDS is wrong");

RG_KERNEL part *parts_of(rg_packet *packet) { return (part *)packet->rays; }

RG_KERNEL ray_rows rows_of(const rg_packet_source *source, const rg_packet *packet, int index) {
    ray_rows rows = rows_of_group(source->groups, packet->group, index * RG_LANES);
    rows.count = RG_LANES; /* so that the compiler knows */
    return rows;
}

RG_KERNEL void update_best(rg_packet *packet) {
    real best = parts_of(packet)->best;
    for (int p = 1; p < PARTS; p++)
        best = larger(best, parts_of(packet)[p].best);
    best = least_of_lanes(-best);
    packet->best = -LANE(best, 0);
}

/* Bounds the rays that are `live`, at least one. False if they differ in octant or axis. */
RG_KERNEL bool aim(rg_packet *packet, const ray *rays, const vec3 *inverses, const mask *live) {
    real least[16]; /* of origins, inverses and tmin, then of their negatives */
#pragma GCC unroll 16
    for (int k = 0; k < 16; k++)
        least[k] = R(INFINITY);
    ints words[2][PARTS];
    unsigned live_bits = 0;
    for (int p = 0; p < PARTS; p++) {
        const ray *r = &rays[p];
        dominant_axis axis = find_dominant_axis(r->direction);
        part *own = &parts_of(packet)[p];
        own->origin = dominant_last(axis, r->origin);
        own->aim = dominant_last(axis, r->aim);
        vec3 direction = dominant_last(axis, r->direction);
        real per_z = dominant_last(axis, inverses[p]).z;
        own->shear_x = direction.x * per_z;
        own->shear_y = direction.y * per_z;
        own->tmin = pick(live[p], r->tmin, R(INFINITY));
        steer(inverses[p], axis, &words[0][p], &words[1][p]);
        live_bits |= mask_bits(live[p]) << p * RG_LANES;
        real values[7] = {r->origin.x,   r->origin.y,   r->origin.z, inverses[p].x,
                          inverses[p].y, inverses[p].z, r->tmin};
#pragma GCC unroll 7
        for (int k = 0; k < 7; k++) {
            least[k] = smaller(pick(live[p], values[k], R(INFINITY)), least[k]);
            least[8 + k] = smaller(pick(live[p], -values[k], R(INFINITY)), least[8 + k]);
        }
    }
    int leader = __builtin_ctz(live_bits);
    int32_t shared[2] = {((int32_t *)words[0])[leader], ((int32_t *)words[1])[leader]};
    for (int p = 0; p < PARTS; p++)
        if (any_of(live[p] & ((words[0][p] != shared[0]) | (words[1][p] != shared[1]))))
            return false;

    float low[8], negated_high[8];
    least_of_eight(low, least);
    least_of_eight(negated_high, least + 8);
    rg_beam *b = &packet->beam;
    memcpy(&b->steering, shared, sizeof shared);
    for (int k = 0; k < 3; k++) {
        bool backward = b->steering.octant >> k & 1;
        b->near_origin[k] = backward ? low[k] : -negated_high[k];
        b->far_origin[k] = backward ? -negated_high[k] : low[k];
        b->near_inverse[k] = backward ? -negated_high[3 + k] : low[3 + k];
        b->far_inverse[k] = backward ? low[3 + k] : -negated_high[3 + k];
    }
    b->tmin = low[6];
    return true;
}

static void store_packet(rg_packet_source *source, rg_packet *packet) {
    const rg_ray_batch *batch = source->batch;
    packet->group->pending &= (uint16_t)~packet->taken;
    for (int p = 0; p < PARTS; p++) {
        const part *own = &parts_of(packet)[p];
        ray_rows rows = rows_of(source, packet, p);
        if (packet->taken == RG_WHOLE_GROUP) {
            store_ray_results(batch, rows, own->id, own->best);
            continue;
        }
        for (unsigned hits = mask_bits(own->id >= 0) & packet->taken >> p * RG_LANES; hits;
             hits &= hits - 1) {
            int lane = __builtin_ctz(hits);
            int64_t row = rows.first + row_offset(rows.line, lane);
            if (batch->blocked)
                batch->blocked[row] = true;
            else
                batch->id[row] = LANE(own->id, lane);
            if (batch->t)
                batch->t[row] = LANE(own->best, lane);
        }
    }
}

/* Succeeds if nearly all of the rays that are `live` run as the first or the last of them does. */
static __attribute__((noinline)) bool split_group(rg_packet_source *source, rg_packet *packet) {
    ints words[2][PARTS], ids[PARTS];
    unsigned live = 0, halves[2] = {0, 0};
    for (int p = 0; p < PARTS; p++) {
        ray r;
        vec3 inverse;
        live |=
            mask_bits(admit_rays(source->batch, rows_of(source, packet, p), &r, &inverse, ids + p))
            << p * RG_LANES;
        steer(inverse, find_dominant_axis(r.direction), &words[0][p], &words[1][p]);
    }
    live &= packet->taken;
    for (int half = 0; half < 2; half++) {
        int leader = half ? 31 - __builtin_clz(live) : __builtin_ctz(live);
        for (int p = 0; p < PARTS; p++)
            halves[half] |= mask_bits((words[0][p] == ((int32_t *)words[0])[leader]) &
                                      (words[1][p] == ((int32_t *)words[1])[leader]))
                            << p * RG_LANES;
        halves[half] &= live;
        live &= ~halves[half];
    }
    if (__builtin_popcount(live) > MOST_STRAYS)
        return false;
    for (int p = 0; packet->taken == RG_WHOLE_GROUP && p < PARTS; p++)
        store_ray_results(source->batch, rows_of(source, packet, p), ids[p], R(INFINITY));
    packet->group->pending = (uint16_t)(live | halves[0] | halves[1]);
    source->split = source->next_group - 1;
    source->halves = halves[0] | halves[1] << RG_PACKET;
    return true;
}

bool RG_ENTRY(rg_packet_start)(rg_packet_source *source, rg_packet *packet) {
    while (source->halves || source->next_group < source->group_count) {
        packet->group =
            &source->groups->items[source->halves ? source->split : source->next_group++];
        packet->taken = source->halves ? source->halves & RG_WHOLE_GROUP : packet->group->pending;
        source->halves >>= RG_PACKET;
        if (__builtin_popcount(packet->taken) < LEAST_RAYS)
            continue;
        ray rays[PARTS];
        vec3 inverses[PARTS];
        mask live[PARTS];
        bool any_live = false;
        for (int p = 0; p < PARTS; p++) {
            part *own = &parts_of(packet)[p];
            live[p] = admit_rays(source->batch, rows_of(source, packet, p), &rays[p], &inverses[p],
                                 &own->id) &
                      lanes_among(packet->taken >> p * RG_LANES);
            any_live |= any_of(live[p]);
            own->best = pick(live[p], rays[p].tmax, R(-1));
            own->floor = R(0);
            own->waiting_id = splat_int(-1);
            own->waiting[0] = own->waiting[1] = own->waiting[2] = zero3();
        }
        if (!any_live) {
            store_packet(source, packet);
        } else if (aim(packet, rays, inverses, live)) {
            update_best(packet);
            packet->id_offset = source->batch->world->id_offset;
            return true;
        } else if (!split_group(source, packet)) {
            rg_note_failed_packet(source);
        }
    }
    return false;
}

static __attribute__((noinline)) real cross_waiting(const rg_ray_batch *batch, const part *p) {
    segment line = segment_in_world(batch->segments, p->origin, p->aim);
    for (int end = 0; end < 2 && batch->world->instances; end++)
        line.sizes[end] = p->sizes[end];
    real t = crossing_share(batch->segments, &line, p->floor, p->waiting);
    return pick(p->tmin == R(0), t, R(INFINITY)); /* the others stayed out of this instance */
}

/* In a search for any hit, any t in range will do. */
RG_KERNEL real foretell_waiting(const rg_ray_batch *batch, const part *p) {
    if (!can_foretell(batch))
        return cross_waiting(batch, p);
    segment line = segment_in_world(batch->segments, p->origin, p->aim);
    mask crossed;
    bool sure = foretell_crossing(&line, p->shear_x, p->shear_y, p->waiting,
                                  (p->waiting_id >= 0) & (p->best > R(0)), &crossed);
    return sure && (batch->blocked || !any_of(crossed)) ? pick(crossed, R(0.5), R(INFINITY))
                                                        : cross_waiting(batch, p);
}

static void test_waiting(const rg_packet_source *source, rg_packet *packet, part *p) {
    real t = source->batch->segments
                 ? foretell_waiting(source->batch, p)
                 : hit_distance(p->origin, p->aim, p->tmin, p->floor, p->waiting);
    ray_rows rows = rows_of(source, packet, (int)(p - parts_of(packet)));
    mask better = improves(source->batch, rows, t, p->waiting_id, p->best, p->id);
    p->best = pick(better, source->batch->blocked ? R(-1) : t, p->best);
    p->id = pick_int(better, p->waiting_id, p->id);
    p->waiting_id = splat_int(-1);
}

void RG_ENTRY(rg_packet_settle)(const rg_packet_source *source, rg_packet *packet) {
    for (int p = 0; p < PARTS; p++)
        if (any_of(parts_of(packet)[p].waiting_id >= 0))
            test_waiting(source, packet, &parts_of(packet)[p]);
    update_best(packet);
}

void RG_ENTRY(rg_packet_finish)(rg_packet_source *source, rg_packet *packet) {
    RG_ENTRY(rg_packet_settle)(source, packet);
    store_packet(source, packet);
    source->failures /= 2;
}

/* A part of a packet at a leaf. Each ray has a bit for each triangle that passed its filter. */
typedef struct contact {
    ints candidates;
    part *part;
    const rg_packet_visit *visit;
} contact;

RG_KERNEL void filter_triangle(const rg_packet_visit *visit, int slot, contact *contacts) {
    vec3 corners[3];
    load_corners(visit->leaf, &visit->packet->beam.steering, slot, true, corners);
#pragma GCC unroll 2
    for (int k = 0; k < PARTS; k++) {
        const part *p = &parts_of(visit->packet)[k];
        mask may = may_cross_triangle(p->origin, p->shear_x, p->shear_y, corners);
        contacts[k].candidates |= pick_int(may, splat_int(1 << slot), splat_int(0));
    }
}

RG_KERNEL real from_slots(const void *row, ints slots) {
#if RG_LANES == 16
    return _mm512_permutexvar_ps((__m512i)slots, _mm512_castps256_ps512(_mm256_loadu_ps(row)));
#elif RG_LANES == 8
    return _mm256_permutevar8x32_ps(load_lanes(row), (__m256i)slots);
#else
    real values;
    gather_rows(&values, row, slots, 1);
    return values;
#endif
}

/* Moves each ray's highest candidate into its lane, where nothing may be waiting. */
RG_KERNEL void take_candidates(contact *c) {
    const rg_triangle_leaf *leaf = (const rg_triangle_leaf *)c->visit->leaf;
    const rg_packet *packet = c->visit->packet;
    mask some = c->candidates != 0;
    ints highest = to_bits(RG_CONVERT(c->candidates, real)) & 0x7f800000;
    ints slots = ((highest >> 23) + 1) & 7; /* the exponent's bias is 127 */
    c->candidates -= RG_CONVERT(from_bits(highest), ints);
    part *p = c->part;
    p->waiting_id =
        pick_int(some, to_bits(from_slots(leaf->ids, slots)) + packet->id_offset, p->waiting_id);
#pragma GCC unroll 3
    for (int corner = 0; corner < 3; corner++) {
        real v[3];
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++)
            v[k] = from_slots(steered(leaf->corners[corner], &packet->beam.steering, k, RG_WIDTH),
                              slots);
        p->waiting[corner] = pick3(some, from_array(v), p->waiting[corner]);
    }
}

/* As in wave.h, each step is a loop over a list that the step before made without branching. */
void RG_ENTRY(rg_packet_test)(const rg_packet_source *source, const rg_packet_visit *visits,
                              int count, const int32_t *triangles, int triangle_count) {
    contact contacts[RG_PACKETS_IN_FLIGHT * PARTS], *open[RG_PACKETS_IN_FLIGHT * PARTS + 1];
    contact *crowded[RG_PACKETS_IN_FLIGHT * PARTS + 1];
    for (int i = 0; i < count * PARTS; i++)
        contacts[i] = (contact){splat_int(0), parts_of(visits[i / PARTS].packet) + i % PARTS,
                                &visits[i / PARTS]};
    for (int i = 0; i < triangle_count; i++) {
        size_t visit = (size_t)triangles[i] / RG_WIDTH;
        filter_triangle(&visits[visit], triangles[i] & (RG_WIDTH - 1), contacts + visit * PARTS);
    }
    size_t open_count = 0;
    for (int i = 0; i < count * PARTS; i++) {
        contact *c = open[open_count] = &contacts[i];
        c->candidates = pick_int(c->part->best > R(0), c->candidates, splat_int(0));
        open_count += any_of(c->candidates != 0);
    }
    while (open_count) {
        size_t crowded_count = 0, still_open = 0;
        for (size_t i = 0; i < open_count; i++) {
            crowded[crowded_count] = open[i];
            crowded_count += any_of((open[i]->candidates != 0) & (open[i]->part->waiting_id >= 0));
        }
        for (size_t i = 0; i < crowded_count; i++)
            test_waiting(source, crowded[i]->visit->packet, crowded[i]->part);
        for (size_t i = 0; i < open_count; i++) {
            contact *c = open[i];
            take_candidates(c);
            open[still_open] = c;
            still_open += any_of(c->candidates != 0);
        }
        open_count = still_open;
    }

    rg_packet *ready[RG_PACKETS_IN_FLIGHT + 1];
    size_t ready_count = 0;
    for (int i = 0; i < count; i++) {
        mask waiting = splat_int(0), empty_handed = waiting;
        for (int k = 0; k < PARTS; k++) {
            const part *p = &parts_of(visits[i].packet)[k];
            waiting |= p->waiting_id >= 0;
            empty_handed |= (p->best > R(0)) & ((p->waiting_id & p->id) < 0);
        }
        ready[ready_count] = visits[i].packet;
        ready_count += any_of(waiting) & !any_of(empty_handed);
    }
    for (size_t i = 0; i < ready_count; i++)
        RG_ENTRY(rg_packet_settle)(source, ready[i]);
}

RG_KERNEL real enter_part(const rg_segment_rules *rules, const rg_instance *instance, ray *r,
                          part *own) {
    frame f;
    load_frame(&instance, 0, &f);
    vec3 inverse = invert_direction(r->direction);
    if (!rules)
        return enter_instance(&f, r, inverse);
    segment moved;
    real floor = segment_enters_instance(rules, &f, r, inverse, &moved);
    for (int end = 0; end < 2; end++)
        own->sizes[end] = dominant_last(find_dominant_axis(r->direction), moved.sizes[end]);
    return floor;
}

rg_packet_entry RG_ENTRY(rg_packet_enter)(const rg_packet_source *source, rg_packet *packet,
                                          const rg_instance *instance) {
    ray rays[PARTS];
    vec3 inverses[PARTS];
    mask live[PARTS];
    bool any_live = false;
    for (int p = 0; p < PARTS; p++) {
        part *own = &parts_of(packet)[p];
        (void)load_ray(source->batch, rows_of(source, packet, p), &rays[p]);
        rays[p].tmax = own->best;
        own->floor = enter_part(source->batch->segments, instance, &rays[p], own);
        inverses[p] = invert_direction(rays[p].direction);
        live[p] = (own->floor < R(INFINITY)) & (own->best > R(0));
        any_live |= any_of(live[p]);
    }
    packet->id_offset = instance->id_offset;
    return !any_live                           ? RG_PASSES_BY
           : aim(packet, rays, inverses, live) ? RG_ENTERS
                                               : RG_FALLS_APART;
}
