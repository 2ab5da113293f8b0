/* Traces rays that have nothing in common: each tests eight boxes or triangles at a time. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/ray.h"
#include "accel/stack.h"
#include "accel/triangle_leaf.h"
#include "backend/cpu/simd.h"

enum { WALKERS = 48, QUEUE = 64, RECORD_WORDS = 16 };

/* One ray, made in lanes and transposed into this. */
typedef struct record {
    _Alignas(64) float origin[3];
    float inverse[3];
    float tmin, best;
    float aim[3]; /* with the dominant axis last */
    float shear[2];
    steering steering;
    int32_t row; /* from the start of the groups */
} record;

_Static_assert(sizeof(record) == RECORD_WORDS * sizeof(float), "make_records fills every word");

typedef struct walker {
    record ray;
    cursor cursor;
    int32_t id, id_offset;
    float floor;
    float sizes[2][3]; /* of a segment in an instance */
    record outside;    /* the world ray, while in an instance */
} walker;

/* Rays are prepared some dozens at a time, which drops those that need no search. */
typedef struct queue {
    record records[QUEUE];
    int32_t order[QUEUE + RG_LANES];
    int next, count, wall_credit;
    int32_t next_group;
} queue;

typedef struct search {
    const rg_ray_batch *batch;
    const rg_ray_groups *groups;
    const rg_segment_rules *segments;
    queue *queue;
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
    real columns[RECORD_WORDS] = {r->origin.x,
                                  r->origin.y,
                                  r->origin.z,
                                  inverse.x,
                                  inverse.y,
                                  inverse.z,
                                  r->tmin,
                                  r->tmax,
                                  aim.x,
                                  aim.y,
                                  aim.z,
                                  d.x * per_z,
                                  d.y * per_z,
                                  from_bits(words[0]),
                                  from_bits(words[1]),
                                  from_bits(rows)};
    store_rows((float *)records, columns, RECORD_WORDS);
}

static __attribute__((noinline)) bool fill_queue(const rg_ray_batch *batch,
                                                 const rg_ray_groups *groups, queue *q) {
    int made = 0, count = 0;
    for (; made < QUEUE && q->next_group < groups->count; q->next_group++) {
        if (!groups->pending[q->next_group])
            continue;
        int64_t start = rg_group_start(groups, q->next_group);
        for (int lane = 0; lane < RG_PACKET; lane += RG_LANES, made += RG_LANES) {
            ray_rows rows = rows_of_group(groups, start, lane);
            if (rows.count <= 0)
                break;
            ray r;
            vec3 inverse;
            ints id, numbers = lane_numbers() / RG_RUN_LENGTH * rows.line +
                               lane_numbers() % RG_RUN_LENGTH;
            mask live = admit_rays(batch, rows, &q->wall_credit, &r, &inverse, &id);
            store_ray_results(batch, rows, id, R(INFINITY));
            make_records(&r, inverse, numbers + (int32_t)(rows.first - groups->begin),
                         q->records + made);
            store_selected(q->order + count, lane_numbers() + made, mask_bits(live));
            count += count_bits(mask_bits(live));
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

/* Orders hits by t, then id. A positive float's bits order as it does, and no hit sorts first. */
RG_KERNEL uint64_t rank(float t, int32_t id) {
    uint32_t bits;
    memcpy(&bits, &t, sizeof bits);
    return (uint64_t)bits << 32 | ((uint32_t)id + 1);
}

RG_KERNEL void measure_candidates(const search *s, const walker *w, unsigned candidates,
                                  float distances[RG_WIDTH]) {
    const record *r = &w->ray;
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        if (RG_LANES < RG_WIDTH && !(candidates >> first & ((1U << RG_LANES) - 1)))
            continue;
        vec3 corners[3];
        load_corners(w->cursor.at, &r->steering, first, false, corners);
        store_lanes(distances + first,
                    hit_distance(steered_origin(r), splat3(r->aim), splat(r->tmin),
                                 s->two_levels ? splat(w->floor) : R(0), corners));
    }
}

RG_KERNEL int32_t id_in_slot(const search *s, const walker *w, int slot) {
    return ((const rg_triangle_leaf *)w->cursor.at)->ids[slot] +
           (s->two_levels ? w->id_offset : s->id_offset);
}

RG_KERNEL void measure_crossings(const search *s, const walker *w, unsigned candidates,
                                 float distances[RG_WIDTH]) {
    const record *r = &w->ray;
    segment line = segment_in_world(s->segments, steered_origin(r), splat3(r->aim));
    for (int end = 0; end < 2 && s->two_levels; end++)
        line.sizes[end] = steered3(w->sizes[end], &r->steering);
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        if (RG_LANES < RG_WIDTH && !(candidates >> first & ((1U << RG_LANES) - 1)))
            continue;
        vec3 corners[3];
        load_corners(w->cursor.at, &r->steering, first, false, corners);
        real floor = s->two_levels ? splat(w->floor) : R(0);
        store_lanes(distances + first, crossing_share(s->segments, &line, floor, corners));
    }
}

/* One copy serves every kind of search. */
static __attribute__((noinline)) void measure_segments(search s, walker *const *walkers,
                                                       const uint8_t *candidates, size_t count,
                                                       float (*distances)[RG_WIDTH]) {
    for (size_t i = 0; i < count; i++)
        measure_crossings(&s, walkers[i], candidates[i], distances[i]);
    for (size_t i = 0; i < count && s.segments->ignored.ids; i++) {
        const walker *w = walkers[i];
        for (unsigned left = candidates[i]; left; left &= left - 1) {
            int slot = __builtin_ctz(left);
            if (distances[i][slot] < INFINITY &&
                is_ignored(&s.segments->ignored, s.groups->begin + w->ray.row,
                           id_in_slot(&s, w, slot)))
                distances[i][slot] = INFINITY;
        }
    }
}

/* Leaves come roughly from near to far, so most hits go to the end of their list. Once that has
 * overflowed, nothing beyond its last hit matters. */
RG_KERNEL void list_hit(const rg_hit_lists *lists, int64_t row, walker *w, float t, int32_t id) {
    int32_t *ids = lists->ids + row * lists->capacity;
    float *ts = lists->t + row * lists->capacity;
    int32_t place = w->id = RG_MIN(w->id + 1, lists->capacity);
    for (; place > 0 && rank(t, id) < rank(ts[place - 1], ids[place - 1]); place--)
        if (place < lists->capacity) {
            ts[place] = ts[place - 1];
            ids[place] = ids[place - 1];
        }
    if (place < lists->capacity) {
        ts[place] = t;
        ids[place] = id;
    }
    if (w->id == lists->capacity) {
        w->ray.best = lists->capacity ? ts[lists->capacity - 1] : 0;
        cull_stack(&w->cursor, w->ray.best);
    }
}

RG_KERNEL void list_hits(const search *s, walker *w, unsigned candidates,
                         const float distances[RG_WIDTH]) {
    do {
        int slot = __builtin_ctz(candidates);
        if (distances[slot] <= w->ray.best)
            list_hit(s->segments->lists, s->groups->begin + w->ray.row, w, distances[slot],
                     id_in_slot(s, w, slot));
    } while (candidates &= candidates - 1);
}

RG_KERNEL void keep_best(const search *s, walker *w, unsigned candidates,
                         const float distances[RG_WIDTH]) {
    uint64_t best = rank(w->ray.best, w->id);
    do {
        int slot = __builtin_ctz(candidates);
        uint64_t candidate = rank(distances[slot], id_in_slot(s, w, slot));
        best = RG_MIN(best, candidate);
    } while (candidates &= candidates - 1);
    uint32_t bits = (uint32_t)(best >> 32);
    memcpy(&w->ray.best, &bits, sizeof bits);
    w->id = (int32_t)(uint32_t)best - 1;
}

/* Separate loops let the long double-precision chains of several rays overlap. */
RG_KERNEL void step_leaves(search *s, walker **walkers, int count) {
    walker *close[WALKERS + 1];
    uint8_t candidates[WALKERS + 1];
    _Alignas(32) float distances[WALKERS][RG_WIDTH];
    size_t close_count = 0;
    for (int i = 0; i < count; i++) {
        unsigned found = find_candidates(walkers[i]);
        close[close_count] = walkers[i];
        candidates[close_count] = (uint8_t)found;
        close_count += found != 0;
    }
    if (s->segments)
        measure_segments(*s, close, candidates, close_count, distances);
    else
        for (size_t i = 0; i < close_count; i++)
            measure_candidates(s, close[i], candidates[i], distances[i]);
    if (!s->any_hit && s->segments && s->segments->lists) {
        for (size_t i = 0; i < close_count; i++)
            list_hits(s, close[i], candidates[i], distances[i]);
        return;
    }
    for (size_t i = 0; i < close_count; i++) {
        cursor *c = &close[i]->cursor;
        keep_best(s, close[i], candidates[i], distances[i]);
        if (s->any_hit)
            c->top -= (c->top - c->bottom - 1) & -(ptrdiff_t)(close[i]->id >= 0);
        else
            cull_stack(c, close[i]->ray.best);
    }
}

RG_KERNEL real enter_as_segment(const search *s, walker *w, const rg_instance *instance, ray *r) {
    segment moved;
    real floor = segment_enters_instance(s->segments, instance, r, splat3(w->ray.inverse), &moved);
    for (int end = 0; end < 2; end++) {
        w->sizes[end][0] = LANE(moved.sizes[end].x, 0);
        w->sizes[end][1] = LANE(moved.sizes[end].y, 0);
        w->sizes[end][2] = LANE(moved.sizes[end].z, 0);
    }
    return floor;
}

RG_KERNEL bool enter(search *s, walker *w, const rg_instance *instance) {
    const record *world = &w->ray;
    float aim[3];
    for (int k = 0; k < 3; k++)
        aim[world->steering.axes[k] / 4] = world->aim[k];
    ray r = {splat3(world->origin), zero3(), splat(world->tmin), splat(world->best), splat3(aim)};
    real floor = s->segments ? enter_as_segment(s, w, instance, &r)
                             : enter_instance(instance, &r, splat3(world->inverse));
    if (!(LANE(floor, 0) < INFINITY))
        return false;
    record records[RG_LANES];
    make_records(&r, invert_direction(r.direction), splat_int(world->row), records);
    w->outside = *world;
    w->ray = records[0];
    w->floor = LANE(floor, 0);
    w->id_offset = instance->id_offset;
    return true;
}

RG_KERNEL void leave(search *s, walker *w) {
    (void)s;
    float best = w->ray.best;
    w->ray = w->outside;
    w->ray.best = best;
}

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
    q.wall_credit = initial_wall_credit(batch);
    search s = {.batch = batch,
                .groups = groups,
                .segments = batch->segments,
                .queue = &q,
                .id_offset = batch->world->id_offset,
                .blocked = batch->blocked ? batch->blocked + groups->begin : NULL,
                .id = batch->id ? batch->id + groups->begin : NULL,
                .t = batch->t ? batch->t + groups->begin : NULL};
    if (batch->world->instances)
        (batch->blocked ? trace_any_instanced : trace_closest_instanced)(s);
    else
        (batch->blocked ? trace_any : trace_closest)(s);
}
