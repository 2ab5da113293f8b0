/* Traces rays that have nothing in common: each tests eight boxes or triangles at a time. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/ray_instance.h"
#include "accel/stack.h"
#include "accel/triangle_leaf.h"
#include "backend/cpu/simd.h"

enum { WALKERS = 48, QUEUE = 64, RECORD_WORDS = 16 };

/* One ray, made in lanes and transposed into this. */
typedef struct record {
    _Alignas(64) float origin[3];
    float tmin;
    float inverse[3], best;
    float shear[2];
    steering steering;
    float aim[3]; /* with the dominant axis last */
    int32_t row;  /* from the start of the groups */
} record;

_Static_assert(sizeof(record) == RECORD_WORDS * sizeof(float), "make_records fills every word");

typedef struct walker {
    record ray;
    cursor cursor;
    int32_t id, id_offset;
    float inside[8]; /* an instance: the floor of t, and the sizes of a segment's ends */
    record outside;  /* the world ray, while in an instance */
} walker;

/* Rays are prepared some dozens at a time, which drops those that need no search. */
typedef struct queue {
    record records[QUEUE];
    int32_t order[QUEUE + RG_LANES];
    int next, count;
    int32_t next_group;
} queue;

/* The rays that have come to an instance in this round. */
typedef struct arrivals {
    walker *walkers[WALKERS + RG_LANES];
    const rg_instance *instances[WALKERS + RG_LANES];
    int count;
} arrivals;

typedef struct search {
    const rg_ray_batch *batch;
    const rg_ray_groups *groups;
    const rg_segment_rules *segments;
    queue *queue;
    arrivals *arrivals;
    bool any_hit, two_levels;
    int32_t id_offset;
    uint8_t *blocked; /* the outputs, from the start of the groups */
    int32_t *id;
    float *t;
} search;

RG_KERNEL void make_records(const ray *r, vec3 inverse, ints rows, record *records) {
    dominant_axis axis = find_dominant_axis(r->direction);
    vec3 d = dominant_last(axis, r->direction), aim = dominant_last(axis, r->aim);
    real per_z = dominant_last(axis, inverse).z;
    ints words[2];
    steer(inverse, axis, &words[0], &words[1]);
    /* clang-format off */
    real columns[RECORD_WORDS] = {r->origin.x, r->origin.y, r->origin.z, r->tmin,
                                  inverse.x, inverse.y, inverse.z, r->tmax,
                                  d.x * per_z, d.y * per_z, from_bits(words[0]), from_bits(words[1]),
                                  aim.x, aim.y, aim.z, from_bits(rows)};
    /* clang-format on */
    store_rows((float *)records, columns, RECORD_WORDS);
}

static __attribute__((noinline)) bool fill_queue(const rg_ray_batch *batch,
                                                 const rg_ray_groups *groups, queue *q) {
    int made = 0, count = 0;
    for (; made + RG_PACKET <= QUEUE && q->next_group < groups->count; q->next_group++) {
        const rg_ray_group *group = &groups->items[q->next_group];
        for (int lane = 0; group->pending >> lane; lane += RG_LANES) {
            ray_rows rows = rows_of_group(groups, group, lane);
            if (rows.count <= 0 || !(group->pending >> lane & ((1U << RG_LANES) - 1)))
                continue;
            ray r;
            vec3 inverse;
            ints id, numbers = lane_numbers() / RG_RUN_LENGTH * rows.line +
                               lane_numbers() % RG_RUN_LENGTH;
            unsigned live = group->pending >> lane & ((1U << RG_LANES) - 1);
            if (group->pending == RG_WHOLE_GROUP) {
                live = mask_bits(admit_rays(batch, rows, &r, &inverse, &id));
                store_ray_results(batch, rows, id, R(INFINITY));
            } else {
                (void)load_ray(batch, rows, &r);
                inverse = invert_direction(r.direction);
            }
            make_records(&r, inverse, numbers + (int32_t)(rows.first - groups->begin),
                         q->records + made);
            store_selected(q->order + count, lane_numbers() + made, live);
            count += count_bits(live);
            made += RG_LANES;
        }
    }
    q->next = 0;
    q->count = count;
    return made > 0;
}

RG_KERNEL bool start_query(search *s, walker *w) {
    queue *q = s->queue;
    while (q->next == q->count)
        if (!fill_queue(s->batch, s->groups, q))
            return false;
    w->ray = q->records[q->order[q->next++]];
    w->id = -1;
    return true;
}

RG_KERNEL void finish_query(search *s, const walker *w) {
    if (s->any_hit) {
        s->blocked[w->ray.row] = w->id >= 0;
        return;
    }
    s->id[w->ray.row] = w->id;
    if (s->t) {
        uint32_t bits;
        memcpy(&bits, &w->ray.best, sizeof bits);
        bits = RG_MAX(bits, (uint32_t)(w->id >> 31) & 0x7f800000); /* infinity for a miss */
        memcpy(&s->t[w->ray.row], &bits, sizeof bits);
    }
}

RG_KERNEL void step_node(search *s, walker *w) {
    const record *r = &w->ray;
    vec3 origin = splat3(r->origin), inverse = splat3(r->inverse);
    slots entry, exit;
#pragma GCC unroll 8
    for (int part = 0; part < RG_WIDTH / RG_LANES; part++) {
        vec3 near = load_planes(w->cursor.at, &r->steering, false, part * RG_LANES);
        vec3 far = load_planes(w->cursor.at, &r->steering, true, part * RG_LANES);
        entry.parts[part] = box_entry(plane_distances(near, origin, inverse), splat(r->tmin));
        exit.parts[part] = box_exit(plane_distances(far, origin, inverse), splat(r->best));
    }
    if (s->any_hit)
        push_in_any_order(&w->cursor, &entry, &exit);
    else
        push_far_to_near(&w->cursor, &entry, &exit, r->steering.octant);
}

RG_KERNEL vec3 steered3(const float *v, const steering *s) {
    return make3(splat(*steered(v, s, 0, 1)), splat(*steered(v, s, 1, 1)),
                 splat(*steered(v, s, 2, 1)));
}

RG_KERNEL vec3 steered_origin(const record *r) { return steered3(r->origin, &r->steering); }

RG_KERNEL unsigned find_candidates(const walker *w) {
    const record *r = &w->ray;
    unsigned candidates = 0;
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        vec3 corners[3];
        load_corners(w->cursor.at, &r->steering, first, false, corners);
        mask may =
            may_cross_triangle(steered_origin(r), splat(r->shear[0]), splat(r->shear[1]), corners);
        candidates |= mask_bits(may) << first;
    }
    return candidates;
}

RG_KERNEL real read_each(const float *const *rows, size_t index) {
    real values = R(0);
#pragma GCC unroll 8
    for (int lane = 0; lane < RG_LANES; lane++)
        LANE(values, lane) = rows[lane][index];
    return values;
}

/* Four consecutive words of each lane's walker. */
RG_KERNEL void read_four(real *out, walker *const *walkers, size_t offset) {
    const float *rows[RG_LANES];
#pragma GCC unroll 8
    for (int lane = 0; lane < RG_LANES; lane++)
        rows[lane] = (const float *)((const char *)walkers[lane] + offset);
    gather_fours(out, rows);
}

/* A ray and a triangle that passed the filter. A leaf seldom has two, so the exact test takes its
 * lanes from different rays. */
typedef struct contacts {
    walker **walkers;
    int count;
    int32_t items[(WALKERS + 1) * RG_WIDTH]; /* index in `walkers` * RG_WIDTH + slot */
    float t[(WALKERS + 1) * RG_WIDTH];
} contacts;

RG_KERNEL walker *walker_of(const contacts *c, int i) {
    return c->walkers[(uint32_t)c->items[i] / RG_WIDTH];
}

RG_KERNEL const float *corners_of(const contacts *c, int i) {
    return (const float *)walker_of(c, i)->cursor.at + (c->items[i] & (RG_WIDTH - 1));
}

RG_KERNEL int32_t id_of(const search *s, const contacts *c, int i) {
    const walker *w = walker_of(c, i);
    return ((const rg_triangle_leaf *)w->cursor.at)->ids[c->items[i] & (RG_WIDTH - 1)] +
           (s->two_levels ? w->id_offset : s->id_offset);
}

RG_KERNEL void measure_lanes(const rg_segment_rules *segments, bool two_levels, contacts *c,
                             int first) {
    walker *rays[RG_LANES];
    const float *triangles[RG_LANES];
#pragma GCC unroll 8
    for (int lane = 0; lane < RG_LANES; lane++) {
        rays[lane] = walker_of(c, first + lane);
        triangles[lane] = corners_of(c, first + lane);
    }
    real start[4], aim[4], extra[4] = {R(0)};
    read_four(start, rays, offsetof(walker, ray.origin));
    read_four(aim, rays, offsetof(walker, ray.steering.axes));
    if (two_levels)
        read_four(extra, rays, offsetof(walker, inside));
    dominant_axis axis = steered_axis(to_bits(aim[0]));
    vec3 origin = dominant_last(axis, from_array(start)), corners[3];
#pragma GCC unroll 3
    for (size_t k = 0; k < 3; k++)
        corners[k] = dominant_last(axis, make3(read_each(triangles, (3 * k) * RG_WIDTH),
                                               read_each(triangles, (3 * k + 1) * RG_WIDTH),
                                               read_each(triangles, (3 * k + 2) * RG_WIDTH)));
    if (!segments) {
        store_lanes(c->t + first,
                    hit_distance(origin, from_array(aim + 1), start[3], extra[0], corners));
        return;
    }
    segment line = segment_in_world(segments, origin, from_array(aim + 1));
    if (two_levels) {
        line.sizes[0] = dominant_last(axis, from_array(extra + 1));
        read_four(start, rays, offsetof(walker, inside[4]));
        line.sizes[1] = dominant_last(axis, from_array(start));
    }
    store_lanes(c->t + first, crossing_share(segments, &line, extra[0], corners));
}

/* One copy serves every kind of search. */
static __attribute__((noinline)) void measure_contacts(const search *s, contacts *c) {
    store_int_lanes(c->items + c->count, splat_int(c->items[0]));
    for (int first = 0; first < c->count; first += RG_LANES)
        measure_lanes(s->segments, s->two_levels, c, first);
    for (int i = 0; s->segments && s->segments->ignored.ids && i < c->count; i++)
        if (c->t[i] < INFINITY &&
            is_ignored(&s->segments->ignored, s->groups->begin + walker_of(c, i)->ray.row,
                       id_of(s, c, i)))
            c->t[i] = INFINITY;
}

RG_KERNEL void keep_best(const search *s, walker *w, float t, int32_t id) {
    cursor *c = &w->cursor;
    if (s->any_hit) {
        int32_t hits = -(t < w->ray.best);
        w->id &= ~hits;
        c->top -= (c->top - c->bottom - 1) & hits;
        return;
    }
    uint64_t before = rank(w->ray.best, w->id), candidate = rank(t, id);
    uint64_t best = RG_MIN(before, candidate);
    uint32_t bits = (uint32_t)(best >> 32);
    memcpy(&w->ray.best, &bits, sizeof bits);
    w->id = (int32_t)(uint32_t)best - 1;
    cull_stack(c, w->ray.best);
}

RG_KERNEL void step_leaves(search *s, walker **walkers, int count) {
    contacts c;
    int found = 0;
    for (int i = 0; i < count; i++) {
        unsigned candidates = find_candidates(walkers[i]);
        for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
            unsigned selected = candidates >> first & ((1U << RG_LANES) - 1);
            store_selected(c.items + found, lane_numbers() + (i * RG_WIDTH + first), selected);
            found += count_bits(selected);
        }
    }
    if (!found)
        return;
    c.walkers = walkers;
    c.count = found;
    search copy = *s; /* so that the original can stay in registers */
    measure_contacts(&copy, &c);
    if (!s->any_hit && s->segments && s->segments->lists_hits) {
        for (int i = 0; i < found; i++) {
            walker *w = walker_of(&c, i);
            if (c.t[i] <= w->ray.best &&
                add_to_hit_list(&s->segments->lists, s->groups->begin + w->ray.row, c.t[i],
                                id_of(s, &c, i), &w->id, &w->ray.best))
                cull_stack(&w->cursor, w->ray.best);
        }
        return;
    }
    for (int i = 0; i < found; i++)
        keep_best(s, walker_of(&c, i), c.t[i], id_of(s, &c, i));
}

/* The move waits for the end of the round, when it is made for many rays at once. */
RG_KERNEL bool enter(search *s, walker *w, const rg_instance *instance) {
    arrivals *a = s->arrivals;
    a->walkers[a->count] = w;
    a->instances[a->count++] = instance;
    w->outside = w->ray;
    w->id_offset = instance->id_offset;
    return true;
}

/* A ray that turns out to stay outside goes on with an infinite floor, and so finds nothing. */
static __attribute__((noinline)) void move_in(const rg_segment_rules *rules, walker *const *walkers,
                                              const rg_instance *const *instances) {
    real words[RECORD_WORDS];
#pragma GCC unroll 4
    for (size_t k = 0; k < RECORD_WORDS; k += 4)
        read_four(words + k, walkers, offsetof(walker, outside) + k * sizeof(float));
    vec3 aim = dominant_restored(steered_axis(to_bits(words[11])), from_array(words + 12));
    ray r = {from_array(words), zero3(), words[3], words[7], aim};
    frame f;
    load_frame(instances, 1, &f);
    segment moved = {0};
    real floor = rules ? segment_enters_instance(rules, &f, &r, from_array(words + 4), &moved)
                       : enter_instance(&f, &r, from_array(words + 4));
    mask enters = floor < R(INFINITY);
    r.tmin = pick(enters, r.tmin, R(INFINITY));
    r.origin = keep3(enters, r.origin);
    r.direction = pick3(enters, r.direction, make3(R(1), R(1), R(1)));
    record records[RG_LANES];
    make_records(&r, invert_direction(r.direction), to_bits(words[15]), records);
    const vec3 *sizes = moved.sizes;
    real columns[8] = {floor,      sizes[0].x, sizes[0].y, sizes[0].z,
                       sizes[1].x, sizes[1].y, sizes[1].z};
    RG_LIKE_LANES float inside[RG_LANES][8];
    store_rows(inside[0], columns, 8);
#pragma GCC unroll 8
    for (int lane = 0; lane < RG_LANES; lane++) {
        walkers[lane]->ray = records[lane];
        memcpy(walkers[lane]->inside, inside[lane], sizeof inside[lane]);
    }
}

RG_KERNEL void finish_entering(search *s) {
    arrivals *a = s->arrivals;
    for (int lane = 0; lane < RG_LANES && a->count; lane++) {
        a->walkers[a->count + lane] = a->walkers[0];
        a->instances[a->count + lane] = a->instances[0];
    }
    for (int first = 0; first < a->count; first += RG_LANES)
        move_in(s->segments, a->walkers + first, a->instances + first);
    a->count = 0;
}

RG_KERNEL void leave(search *s, walker *w) {
    (void)s;
    float best = w->ray.best;
    w->ray = w->outside;
    w->ray.best = best;
}

#define WAVE_ENTERS_IN_BATCHES
#include "accel/wave.h"

#define TRACE(name, is_any_hit, has_two_levels)                                                    \
    static __attribute__((noinline)) void name(search s) {                                         \
        s.any_hit = is_any_hit;                                                                    \
        s.two_levels = has_two_levels;                                                             \
        run_wave(&s, s.batch->world, has_two_levels);                                              \
    }

TRACE(trace_closest, false, false)
TRACE(trace_any, true, false)
TRACE(trace_closest_instanced, false, true)
TRACE(trace_any_instanced, true, true)

void RG_ENTRY(rg_trace_singly)(const rg_ray_batch *batch, rg_ray_groups *groups) {
    queue q;
    q.next = q.count = 0;
    q.next_group = 0;
    arrivals a;
    a.count = 0;
    search s = {.batch = batch,
                .groups = groups,
                .segments = batch->segments,
                .queue = &q,
                .arrivals = &a,
                .id_offset = batch->world->id_offset,
                .blocked = batch->blocked ? batch->blocked + groups->begin : NULL,
                .id = batch->id ? batch->id + groups->begin : NULL,
                .t = batch->t ? batch->t + groups->begin : NULL};
    if (batch->world->instances)
        (batch->blocked ? trace_any_instanced : trace_closest_instanced)(s);
    else
        (batch->blocked ? trace_any : trace_closest)(s);
}
