/* Farthest-point sampling in a forest: a launch for each sample, with a thread for each leaf.
 *
 * Every fourth level of a tree remembers its nodes' farthest points. A node changes only if the
 * newest sample was that point, or comes nearer to its box than that. If so, the last of its parts'
 * threads to arrive renews it and goes on upward. If not, none of its parts has changed, and the
 * first one's thread goes on at once. */
#include "backend/atomic.h"
#include "backend/task.h"
#include "points/farthest.h"
#include "points/forest_nodes.h"

enum { LEVELS_PER_STEP = 4 };

/* Points that are chosen or not finite have a distance of -1, and no point at all an id of -1. */
typedef struct farthest {
    scalar distance;
    int32_t id;
} farthest;

typedef struct forest_sampling {
    rg_forest forest;
    const int32_t *start;
    int32_t *chosen;
    int64_t k, newest;     /* the number of the sample to measure from */
    scalar *distances;     /* by place: squared, to the nearest sample */
    farthest *farthest_in; /* like the boxes */
    int32_t *arrivals;     /* like the links */
} forest_sampling;

RG_KERNEL farthest farther_of(farthest a, scalar distance, int32_t id) {
    farthest b = {distance, id};
    return precedes(-distance, id, -a.distance, a.id) ? b : a;
}

RG_KERNEL farthest before_any_sample(const forest_box *box) {
    farthest f = {box->count ? (scalar)INFINITY : -1, box->count ? box->least_id : -1};
    return f;
}

RG_KERNEL void clear_samples(const forest_sampling *s, int64_t leaf) {
    uint32_t node;
    item_tree t = tree_of_leaf(&s->forest, leaf, &node);
    place_range range = places_in_leaf(&t, node);
    for (int32_t place = range.begin; place < range.end; place++)
        s->distances[place] = is_finite(point_at(&s->forest, place)->at[0]) ? INFINITY : -1;
    farthest *farthest_in = s->farthest_in + 2 * (int64_t)t.first_leaf;
    farthest_in[node] = before_any_sample(&t.boxes[node]);
    if (node > t.leaves)
        farthest_in[node - t.leaves] = before_any_sample(&t.boxes[node - t.leaves]);
    s->arrivals[leaf] = 0;
}

RG_TASK(clear_samples, forest_sampling)

RG_KERNEL void choose_first_samples(const forest_sampling *s, int64_t item) {
    const rg_forest *f = &s->forest;
    item_tree t = tree_of_item(f, item);
    int32_t start = s->start ? s->start[item] : -1;
    if (start < 0 || !is_finite(point_at(f, f->places[start])->at[0]))
        start = t.leaves ? before_any_sample(&t.boxes[1]).id : -1;
    s->chosen[item * s->k] = start;
}

RG_TASK(choose_first_samples, forest_sampling)

typedef struct sample {
    item_tree tree;
    farthest *farthest_in; /* by node */
    probe from;
    int32_t id;
} sample;

RG_KERNEL bool changes_node(const sample *newest, uint32_t node) {
    farthest known = newest->farthest_in[node];
    forest_box box = newest->tree.boxes[node];
    return (known.id == newest->id) | (gap_to_box(&newest->from, &box) < known.distance);
}

RG_KERNEL farthest renew_leaf(const forest_sampling *s, const sample *newest, uint32_t node) {
    farthest best = {-1, -1};
    place_range range = places_in_leaf(&newest->tree, node);
    for (int32_t place = range.begin; place < range.end; place++) {
        forest_point point = *point_at(&s->forest, place);
        scalar before = s->distances[place];
        scalar now = distance_to_place(&s->forest, &newest->from, &point, place, before);
        s->distances[place] = now = point.id == newest->id ? -1 : smaller(now, before);
        best = farther_of(best, now, point.id);
    }
    return best;
}

RG_KERNEL farthest farthest_of_parts(const volatile farthest *parts, uint32_t count) {
    farthest best = {-1, -1};
    for (uint32_t i = 0; i < count; i++)
        best = farther_of(best, parts[i].distance, parts[i].id);
    return best;
}

RG_KERNEL void choose_next_samples(const forest_sampling *s, int64_t leaf) {
    const rg_forest *f = &s->forest;
    int64_t item = rg_item_of(f->first_leaves, f->item_count, leaf);
    int32_t *chosen = s->chosen + item * s->k + s->newest;
    if (*chosen < 0)
        return;
    item_tree t = tree_of_item(f, item);
    int32_t place = f->places[*chosen];
    const sample newest = {t,
                           s->farthest_in + 2 * (int64_t)t.first_leaf,
                           {from_array(point_at(f, place)->at), further_columns_at(f, place)},
                           *chosen};
    uint32_t node = t.leaves + (uint32_t)(leaf - t.first_leaf);
    if (changes_node(&newest, node))
        newest.farthest_in[node] = renew_leaf(s, &newest, node);
    while (node > 1) {
        int up = RG_MIN(level_of(node), LEVELS_PER_STEP);
        uint32_t parts = RG_BIT(up), part = node & (parts - 1);
        node >>= up;
        bool changes = changes_node(&newest, node);
        if (changes)
            part = ((uint32_t)rg_arrive(&s->arrivals[t.first_leaf + node]) + 1) & (parts - 1);
        if (part)
            return;
        if (changes)
            newest.farthest_in[node] = farthest_of_parts(newest.farthest_in + (node << up), parts);
    }
    chosen[1] = newest.farthest_in[1].id;
}

RG_TASK(choose_next_samples, forest_sampling)

#if RG_HOST
void RG_ENTRY(rg_sample_forest)(const rg_forest *forest, const rg_sampling *job, rg_arena *arena) {
    forest_sampling s = {*forest, job->start, job->chosen, job->k};
    size_t leaves = (size_t)forest->leaf_count;
    s.distances = rg_arena_take(arena, (size_t)forest->point_count * sizeof *s.distances);
    s.farthest_in = rg_arena_take(arena, 2 * leaves * sizeof *s.farthest_in);
    s.arrivals = rg_arena_take(arena, leaves * sizeof *s.arrivals);
    if (!s.k || arena->measuring)
        return;
    rg_fill(arena, s.chosen, 0xff, (size_t)(forest->item_count * s.k) * sizeof *s.chosen);
    launch_clear_samples(arena, forest->leaf_count, &s);
    launch_choose_first_samples(arena, forest->item_count, &s);
    for (; s.newest + 1 < RG_MIN(s.k, forest->most_points); s.newest++)
        launch_choose_next_samples(arena, forest->leaf_count, &s);
}
#endif
