/* The host's search: takes rays through a cloud's tree, eight boxes or surfels at a time.
 *
 * For layers, a ray lists its hits unsorted. Once they would stop it or fill its list, they are
 * sorted and cut, and the last one kept bounds the rest of the walk. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/stack.h"
#include "surfels/probe.h"
#include "surfels/rays.h"

enum { WALKERS = 24, QUEUE = 64, RECORD_WORDS = 16 };

/* One ray, made in lanes and transposed into this. */
typedef struct record {
    _Alignas(64) float origin[3];
    float inverse[3];
    float tmin, best;
    steering steering;
    float direction[3], speed, tmax;
    int32_t row; /* from the start of the range */
} record;

_Static_assert(sizeof(record) == RECORD_WORDS * sizeof(float), "fill_queue fills every word");

/* In the order of (t, id), hits lie after (tmin, after_id) and before (best, best_id). */
typedef struct walker {
    record ray;
    cursor cursor;
    int32_t after_id, best_id;
    double origin[3], direction[3], speed;

    int32_t count, sorted; /* of the list */
    int32_t left;          /* the layers that the ray may still have */
    float entering;        /* the transmittance before the list */
    float leaving;         /* after it; exact only while it is sorted */
    int32_t cut_at_count;
    float cut_at_leaving;
    rg_layers layers;
    rg_layer_list list;
} walker;

typedef struct queue {
    record records[QUEUE];
    int32_t order[QUEUE + RG_LANES];
    int next, count;
    int64_t next_row, end;
} queue;

typedef struct search {
    const rg_surfel_search *job;
    rg_surfel_goal goal;
    queue *queue;
    int64_t begin;
    float alpha_cap, transmittance_min;
    bool walks_again; /* the walker that has just finished */
} search;

/* Gives the rows that need no search their results. The others' are overwritten later. */
RG_KERNEL void settle(const rg_surfel_search *job, ray_rows rows, mask live, mask flags) {
    if (job->rays.blocked || job->valid)
        store_some_flags((job->valid ? job->valid : job->rays.blocked) + rows.first, flags,
                         rows.count);
    if (job->rays.id)
        store_some_ints(job->rays.id + rows.first, splat_int(-1), 1, rows.count);
    real never = R(INFINITY);
    if (job->rays.t)
        store_some_rows(job->rays.t + rows.first, &never, 1, rows.count);
    unsigned idle = job->take ? ~mask_bits(live) & ((1U << rows.count) - 1) : 0;
    for (rg_layer_list none; idle; idle &= idle - 1) {
        rg_layers layers = {rows.first + __builtin_ctz(idle), .last = true, .list = &none};
        job->take(job->taker, &layers);
    }
}

static __attribute__((noinline)) bool fill_queue(const rg_surfel_search *job, int64_t begin,
                                                 queue *q) {
    int made = 0;
    q->next = q->count = 0;
    for (; made < QUEUE && q->next_row < q->end; made += RG_LANES, q->next_row += RG_LANES) {
        int64_t left = RG_MAX(q->end - q->next_row, 1); /* for gcc, which loses sight of it */
        ray_rows rows = {q->next_row, RG_RUN_LENGTH, (int32_t)RG_MIN(RG_LANES, left)};
        ray r;
        mask flags, live = load_surfel_rays(&job->rays, rows, &r, &flags);
        vec3 o = r.origin, d = r.direction, inverse = invert_direction(d);
        live &= enter_box(&job->rays.world->bounds, &r, inverse) < R(INFINITY);
        if (job->limits)
            live &= load_some_ints(job->limits + rows.first, 1, rows.count) > job->known_layers;
        settle(job, rows, live, flags);

        ints words[2], numbers = lane_numbers() + (int32_t)(rows.first - begin);
        steer(inverse, find_dominant_axis(d), &words[0], &words[1]);
        /* clang-format off */
        real columns[RECORD_WORDS] = {
            o.x, o.y, o.z, inverse.x, inverse.y, inverse.z, r.tmin, r.tmax,
            from_bits(words[0]), from_bits(words[1]), d.x, d.y, d.z, largest_magnitude(d), r.tmax,
            from_bits(numbers)};
        /* clang-format on */
        store_rows((float *)(q->records + made), columns, RECORD_WORDS);
        store_selected(q->order + q->count, lane_numbers() + made, mask_bits(live));
        q->count += count_bits(mask_bits(live));
    }
    return made > 0;
}

RG_KERNEL bool take_next_ray(search *s, walker *w) {
    queue *q = s->queue;
    while (q->next == q->count)
        if (!fill_queue(s->job, s->begin, q))
            return false;
    w->ray = q->records[q->order[q->next++]];
    for (int axis = 0; axis < 3; axis++) {
        w->origin[axis] = w->ray.origin[axis];
        w->direction[axis] = w->ray.direction[axis];
    }
    w->speed = w->ray.speed;
    w->after_id = INT32_MAX;
    if (s->goal == RG_LAYERS) {
        w->layers.row = s->begin + w->ray.row;
        w->layers.before = 0;
        w->layers.list = &w->list;
        w->left = s->job->limits ? s->job->limits[w->layers.row] : rg_most_layers(s->job->cloud);
    }
    return true;
}

RG_KERNEL bool start_query(search *s, walker *w) {
    if (!s->walks_again && !take_next_ray(s, w))
        return false;
    w->best_id = -1;
    if (s->goal == RG_LAYERS) {
        w->count = w->sorted = 0;
        w->entering = w->leaving = s->walks_again ? w->leaving : 1;
        w->cut_at_count = RG_MIN(w->left, RG_PASS);
        w->cut_at_leaving = s->transmittance_min;
    }
    s->walks_again = false;
    return true;
}

static __attribute__((noinline)) void sort_and_cut(walker *w, float transmittance_min) {
    RG_ENTRY(rg_sort_layers)(&w->list, w->count);
    float leaving = w->entering;
    int32_t room = RG_MIN(w->left, RG_PASS);
    int32_t kept = cut_layers(w->list.alpha, RG_MIN(w->count, room), transmittance_min, &leaving);
    if (kept == room || leaving <= transmittance_min) {
        w->ray.best = w->list.t[kept - 1];
        w->best_id = w->list.ids[kept - 1];
    }
    w->count = w->sorted = kept;
    w->leaving = leaving;
    w->cut_at_leaving = leaving * 0.125F;
    w->cut_at_count = RG_MIN(2 * room, RG_LIST_LENGTH - RG_WIDTH);
}

RG_KERNEL void finish_layers(search *s, walker *w) {
    if (w->count != w->sorted)
        sort_and_cut(w, s->transmittance_min);
    w->left -= w->count;
    s->walks_again = w->count == RG_PASS && w->left && w->leaving > s->transmittance_min;
    w->layers.count = w->count;
    w->layers.last = !s->walks_again;
    s->job->take(s->job->taker, &w->layers);
    w->layers.before += w->count;
    w->ray.tmin = w->ray.best;
    w->ray.best = w->ray.tmax;
    w->after_id = w->best_id;
}

RG_KERNEL void finish_query(search *s, walker *w) {
    const rg_ray_batch *out = &s->job->rays;
    int64_t row = s->begin + w->ray.row;
    if (s->goal == RG_LAYERS) {
        finish_layers(s, w);
    } else if (s->goal != RG_NEAREST) {
        out->blocked[row] = (w->best_id >= 0) == (s->goal == RG_ANY);
    } else {
        const float t[2] = {INFINITY, w->ray.best};
        if (out->id)
            out->id[row] = w->best_id;
        if (out->t)
            out->t[row] = t[w->best_id >= 0];
        if (s->job->valid)
            s->job->valid[row] = w->best_id >= 0;
    }
}

RG_KERNEL void step_node(search *s, walker *w) {
    const record *r = &w->ray;
    slots entry, exit;
#pragma GCC unroll 8
    for (int part = 0; part < RG_WIDTH / RG_LANES; part++) {
        vec3 ends[2];
        for (int far = 0; far < 2; far++)
            ends[far] =
                plane_distances(load_planes(w->cursor.at, &r->steering, far, part * RG_LANES),
                                splat3(r->origin), splat3(r->inverse));
        entry.parts[part] = box_entry(ends[0], splat(r->tmin));
        exit.parts[part] = box_exit(ends[1], splat(r->best));
    }
    if (s->goal == RG_ANY || s->goal == RG_ANY_BETWEEN)
        push_in_any_order(&w->cursor, &entry, &exit);
    else
        push_far_to_near(&w->cursor, &entry, &exit, r->steering.octant);
}

/* Where a `wide` takes two registers, gcc would splat it through memory, a lane at a time. */
RG_KERNEL wide spread(double a) {
#if RG_LANES > 1 && RG_LANES * 8 > RG_VECTOR_BYTES
    typedef double half __attribute__((vector_size(RG_VECTOR_BYTES)));
    union {
        half halves[2];
        wide whole;
    } both = {{a - (half){0}, a - (half){0}}};
    return both.whole;
#else
    return splat_wide(a);
#endif
}

RG_KERNEL wide3 splat_wide3(const double *v) {
    return (wide3){spread(v[0]), spread(v[1]), spread(v[2])};
}

RG_KERNEL vec3 leaf_vector(const rg_surfel_leaf *leaf, int k, int first) {
    return make3(load_lanes(leaf->vectors[k][0] + first), load_lanes(leaf->vectors[k][1] + first),
                 load_lanes(leaf->vectors[k][2] + first));
}

/* The hits among a leaf's slots from `first` on. */
RG_KERNEL mask test_surfels(const search *s, const walker *w, int first, disc_crossing *c) {
    const rg_surfel_leaf *leaf = (const rg_surfel_leaf *)w->cursor.at;
    disc d = {leaf_vector(leaf, RG_CENTERS, first),
              {leaf_vector(leaf, RG_TANGENT_U, first), leaf_vector(leaf, RG_TANGENT_V, first)}};
    probe p = {splat_wide3(w->origin),
               splat_wide3(w->direction),
               spread(w->speed),
               largest_magnitude(splat3(w->ray.origin)),
               splat(w->ray.speed),
               splat(w->ray.tmin),
               splat(w->ray.best),
               w->after_id,
               w->best_id};
    return hits_disc(&p, s->goal, &d, load_lanes(leaf->reach_squared + first),
                     load_int_lanes(leaf->ids + first), c);
}

RG_KERNEL void keep_nearest(walker *w, mask hits, real t, ints ids) {
    enum { AS_NORMAL_FLOAT = 0x40000000 };
    real nearest = least_of_lanes(pick(hits, t, splat(w->ray.best)));
    real keys = from_bits(ids + AS_NORMAL_FLOAT);
    ints key = to_bits(least_of_lanes(pick(hits & (t == nearest), keys, R(INFINITY))));
    ints id = pick_int(key == to_bits(R(INFINITY)), splat_int(w->best_id), key - AS_NORMAL_FLOAT);
    w->ray.best = LANE(nearest, 0);
    w->best_id = LANE(id, 0);
}

RG_KERNEL float product_of_lanes(real v) {
#if RG_LANES > 1
    v *= RG_LANES > 4 ? RG_SHUFFLE(v, v, RG_ACROSS, 4) : R(1);
    v *= RG_SHUFFLE(v, v, RG_ACROSS, 2);
    v *= RG_SHUFFLE(v, v, RG_ACROSS, 1);
#endif
    return LANE(v, 0);
}

/* Some slots of a leaf, of which a ray hits at least one. */
typedef struct contact {
    disc_crossing crossing;
    mask hits;
    walker *walker;
    int first;
} contact;

RG_KERNEL void list_hits(const search *s, const contact *c, const rg_surfel_leaf *leaf, ints ids) {
    walker *w = c->walker;
    real alpha = capped_alpha(load_lanes(leaf->opacity + c->first), gaussian_weight(&c->crossing),
                              splat(s->alpha_cap));
    unsigned bits = mask_bits(c->hits);
    store_selected((int32_t *)w->list.t + w->count, to_bits(c->crossing.t), bits);
    store_selected((int32_t *)w->list.alpha + w->count, to_bits(alpha), bits);
    store_selected(w->list.ids + w->count, ids, bits);
    w->count += count_bits(bits);
    w->leaving *= product_of_lanes(R(1) - keep(c->hits, alpha));
}

/* Separate loops let the long chains of several rays overlap. */
RG_KERNEL void step_leaves(search *s, walker **walkers, int count) {
    contact contacts[WALKERS + 1];
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        contact *end = contacts;
        for (int i = 0; i < count; i++) {
            disc_crossing found;
            end->walker = walkers[i]; /* NOLINT(clang-analyzer-core.*): as in wave.h */
            end->hits = test_surfels(s, walkers[i], first, &found);
            end->crossing.t = found.t;
            end->crossing.radius_squared = found.radius_squared;
            end->first = first;
            end += any_of(end->hits);
        }
        for (const contact *c = contacts; c < end; c++) {
            walker *w = c->walker;
            const rg_surfel_leaf *leaf = (const rg_surfel_leaf *)w->cursor.at;
            ints ids = load_int_lanes(leaf->ids + first);
            if (s->goal == RG_LAYERS) {
                list_hits(s, c, leaf, ids);
            } else if (s->goal == RG_NEAREST) {
                keep_nearest(w, c->hits, c->crossing.t, ids);
                cull_stack(&w->cursor, w->ray.best);
            } else {
                w->best_id = 0;
                drop_stack(&w->cursor);
            }
        }
    }
    walker *due[WALKERS + 1];
    size_t due_count = 0;
    for (int i = 0; i < count && s->goal == RG_LAYERS; i++) {
        walker *w = due[due_count] = walkers[i];
        due_count += (w->count > w->sorted) &
                     ((w->count >= w->cut_at_count) | (w->leaving <= w->cut_at_leaving));
    }
    for (size_t i = 0; i < due_count; i++) {
        sort_and_cut(due[i], s->transmittance_min);
        cull_stack(&due[i]->cursor, due[i]->ray.best);
    }
}

#define WAVE_WITHOUT_INSTANCES
#define PREFETCH_LINES (sizeof(rg_surfel_leaf) / RG_CACHE_LINE)
#include "accel/wave.h"

#define TRACE(name, its_goal)                                                                      \
    static __attribute__((noinline)) void name(search s) {                                         \
        s.goal = its_goal;                                                                         \
        s.walks_again = false;                                                                     \
        run_wave(&s, s.job->rays.world, false);                                                    \
    }

TRACE(trace_nearest, RG_NEAREST)
TRACE(trace_any, RG_ANY)
TRACE(trace_segments, RG_ANY_BETWEEN)
TRACE(trace_layers, RG_LAYERS)

void RG_ENTRY(rg_trace_surfels)(void *data, int64_t begin, int64_t end) {
    static void (*const traces[])(search) = {trace_nearest, trace_any, trace_segments,
                                             trace_layers};
    const rg_surfel_search *job = data;
    const rg_surfel_options *options = &job->cloud->options;
    queue q;
    q.next = q.count = 0;
    q.next_row = begin;
    q.end = end;
    traces[job->goal]((search){job, job->goal, &q, begin, (float)options->alpha_cap,
                               (float)options->transmittance_min});
}
