/* Finds neighbors in a forest, with a thread for each query. Queries are taken in the order of
 * their homes, so that a warp's go much the same way. */
#include "accel/heap.h"
#include "backend/task.h"
#include "points/forest_nodes.h"
#include "points/neighbor_batch.h"

enum { FEW_RESULTS = 8, SOME_RESULTS = 16, LEAST_ROWS_TO_SORT = 4096 };

typedef struct forest_search {
    rg_forest forest;
    rg_neighbor_batch batch;
} forest_search;

typedef struct query {
    item_tree tree;
    probe from;
    int32_t row;
    scalar limit; /* squared distances must be less; 0 if nothing can match */
} query;

RG_KERNEL query load_query(const forest_search *s, int32_t row) {
    const rg_forest *f = &s->forest;
    const scalar *columns = (const scalar *)s->batch.queries + (int64_t)row * f->columns;
    scalar at[3], radius = (scalar)s->batch.radius;
    bool finite = read_point(at, columns, f->columns);
    item_tree tree = tree_of_item(f, rg_item_of(s->batch.query_offsets, f->item_count, row));
    query q = {tree,
               {from_array(at), columns + RG_MIN(f->columns, 3)},
               row,
               finite && tree.leaves ? radius * radius : 0};
    return q;
}

RG_KERNEL query query_at(const forest_search *s, int64_t position) {
    return load_query(s, s->batch.rows ? s->batch.rows[position] : (int32_t)position);
}

RG_KERNEL void find_forest_homes(const forest_search *s, int64_t row) {
    query q = load_query(s, (int32_t)row);
    uint32_t node = 1;
    while (node < q.tree.leaves) {
        node *= 2;
        node +=
            gap_to_box(&q.from, &q.tree.boxes[node + 1]) < gap_to_box(&q.from, &q.tree.boxes[node]);
    }
    s->batch.homes[row] = q.tree.leaves ? (uint32_t)q.tree.first_leaf + node - q.tree.leaves : 0;
    s->batch.rows[row] = (int32_t)row;
}

RG_TASK(find_forest_homes, forest_search)

/* A walk needs no stack: bit n of `waiting` is for the sibling of the ancestor n levels up. */
typedef struct walk {
    uint32_t node, waiting;
} walk;

RG_KERNEL void go_down(walk *w, bool to_second, bool other_waits) {
    w->node = 2 * w->node + to_second;
    w->waiting = 2 * w->waiting + other_waits;
}

/* Leaves node 0 when nothing waits. */
RG_KERNEL void go_on(walk *w) {
    int up = w->waiting ? rg_lowest_bit(w->waiting) : 0;
    w->node = w->waiting ? (w->node >> up) ^ 1 : 0;
    w->waiting = (w->waiting >> up) ^ 1;
}

RG_KERNEL bool is_in_ball(const rg_forest *f, const query *q, int32_t place) {
    forest_point point = *point_at(f, place);
    return distance_to_place(f, &q->from, &point, place, q->limit) < q->limit;
}

/* Whether the ball cuts through the box. One that lies inside counts as a whole. */
RG_KERNEL bool cuts_box(const rg_forest *f, const query *q, uint32_t node, int32_t *count) {
    forest_box box = q->tree.boxes[node];
    bool inside = f->columns <= 3 &&
                  squared_gap(from_array(box.high), from_array(box.low), q->from.at) < q->limit;
    *count += inside ? box.count : 0;
    return !inside && gap_to_box(&q->from, &box) < q->limit;
}

RG_KERNEL void count_in_forest(const forest_search *s, int64_t position) {
    const rg_forest *f = &s->forest;
    query q = query_at(s, position);
    int32_t count = 0;
    for (walk w = {q.limit > 0, 0}; w.node; go_on(&w)) {
        bool open = cuts_box(f, &q, w.node, &count);
        for (; open && w.node < q.tree.leaves; open = cuts_box(f, &q, w.node, &count))
            go_down(&w, false, true);
        if (!open)
            continue;
        place_range range = places_in_leaf(&q.tree, w.node);
        for (int32_t place = range.begin; place < range.end; place++)
            count += is_in_ball(f, &q, place);
    }
    int32_t own = q.row - q.tree.first_point;
    if (s->batch.skip_self && own >= 0 && own < q.tree.point_count)
        count -= is_in_ball(f, &q, f->places[q.row]);
    s->batch.counts[q.row] = count;
}

RG_TASK(count_in_forest, forest_search)

/* The results so far, and what a candidate has to beat. */
typedef struct ranking {
    heap kept;
    scalar worst;
    int32_t worst_id;
} ranking;

RG_KERNEL bool could_rank(const ranking *r, const query *q, scalar distance, int32_t id) {
    if (r->kept.by_id)
        return (distance < q->limit) & ((uint32_t)id < (uint32_t)r->worst_id);
    return precedes(distance, id, r->worst, r->worst_id);
}

/* `length` is a constant, so that the sorted list can live in registers; or 0 for a heap. */
RG_KERNEL void admit(ranking *r, int length, scalar distance, int32_t id) {
    heap h = r->kept;
    if (!length)
        replace_top(h, distance, id);
    for (int i = 0; i < length; i++) {
        bool yields = is_worse(h, i, distance, id);
        scalar listed = h.distances[i];
        int32_t listed_id = h.ids[i];
        h.distances[i] = yields ? distance : listed;
        h.ids[i] = yields ? id : listed_id;
        distance = yields ? listed : distance;
        id = yields ? listed_id : id;
    }
    r->worst = h.distances[length ? length - 1 : 0];
    r->worst_id = h.ids[length ? length - 1 : 0];
}

/* Goes down by the better child. False if it comes to a node where neither could rank. */
RG_KERNEL bool reach_leaf(walk *w, const ranking *r, const query *q) {
    const forest_box *boxes = q->tree.boxes;
    forest_box top = boxes[w->node];
    bool open = could_rank(r, q, gap_to_box(&q->from, &top), top.least_id);
    while (open && w->node < q->tree.leaves) {
        forest_box a = boxes[(size_t)2 * w->node], b = boxes[(size_t)2 * w->node + 1];
        scalar to_a = gap_to_box(&q->from, &a), to_b = gap_to_box(&q->from, &b);
        bool first = could_rank(r, q, to_a, a.least_id),
             second = could_rank(r, q, to_b, b.least_id);
        bool swaps =
            r->kept.by_id ? b.least_id < a.least_id : precedes(to_b, b.least_id, to_a, a.least_id);
        go_down(w, (!first) | (second & swaps), first & second);
        open = first | second;
    }
    return open;
}

RG_KERNEL void rank_neighbors(const forest_search *s, const query *q, heap kept, int length) {
    const rg_forest *f = &s->forest;
    ranking r = {kept, q->limit, -1};
    int32_t skipped = s->batch.skip_self ? q->row : -1;
    for (walk w = {q->limit > 0, 0}; w.node; go_on(&w)) {
        if (!reach_leaf(&w, &r, q))
            continue;
        place_range range = places_in_leaf(&q->tree, w.node);
        for (int32_t place = range.begin; place < range.end; place++) {
            forest_point point = *point_at(f, place);
            scalar distance =
                distance_to_place(f, &q->from, &point, place, kept.by_id ? q->limit : r.worst);
            if (point.id != skipped && could_rank(&r, q, distance, point.id))
                admit(&r, length, distance, point.id);
        }
    }
}

/* The k results end the list. The places before them hold what no candidate can beat. */
RG_KERNEL void list_neighbors(const forest_search *s, int64_t position, heap list) {
    const rg_neighbor_batch *batch = &s->batch;
    query q = query_at(s, position);
    int unused = list.size - (int)batch->k;
    for (int i = 0; i < list.size; i++) {
        list.distances[i] = i < unused ? -1 : q.limit;
        list.ids[i] = i < unused ? 0 : -1;
    }
    rank_neighbors(s, &q, list, list.size);
    for (int i = 0; i < list.size; i++) {
        int64_t slot = q.row * batch->k + i - unused;
        if (i >= unused && batch->ids)
            batch->ids[slot] = list.ids[i];
        bool is_last = i + 1 == list.size;
        if (batch->distances && (batch->ends_only ? i == unused || is_last : i >= unused))
            ((scalar *)batch->distances)[batch->ends_only ? (int64_t)2 * q.row + is_last : slot] =
                list.ids[i] < 0 ? (scalar)INFINITY : list.distances[i];
    }
}

#define LISTING_TASK(name, length)                                                                 \
    RG_KERNEL void name(const forest_search *s, int64_t position) {                                \
        scalar distances[length];                                                                  \
        int32_t ids[length];                                                                       \
        heap list = {distances, ids, length, s->batch.by_id};                                      \
        list_neighbors(s, position, list);                                                         \
    }                                                                                              \
    RG_TASK(name, forest_search)

LISTING_TASK(list_few_neighbors, FEW_RESULTS)
LISTING_TASK(list_some_neighbors, SOME_RESULTS)
LISTING_TASK(list_more_neighbors, RG_MOST_IN_REGISTERS)

RG_KERNEL void heap_many_neighbors(const forest_search *s, int64_t position) {
    const rg_neighbor_batch *batch = &s->batch;
    query q = query_at(s, position);
    int64_t first = batch->starts ? batch->starts[q.row] : q.row * batch->k;
    heap h = {(scalar *)batch->distances + first, batch->ids + first,
              (int32_t)(batch->starts ? batch->starts[q.row + 1] - first : batch->k), batch->by_id};
    if (!h.size)
        return;
    clear_results(h.ids, h.distances, h.size, q.limit);
    rank_neighbors(s, &q, h, 0);
    sort_heap(h);
}

RG_TASK(heap_many_neighbors, forest_search)

#if RG_HOST
void RG_ENTRY(rg_search_forest)(const rg_forest *forest, const rg_neighbor_batch *batch,
                                int64_t rows, rg_arena *arena) {
    forest_search s = {*forest, *batch};
    if (rows >= LEAST_ROWS_TO_SORT && forest->most_points > RG_FOREST_LEAF_POINTS) {
        s.batch.homes = rg_arena_take(arena, (size_t)rows * sizeof *s.batch.homes);
        s.batch.rows = rg_arena_take(arena, (size_t)rows * sizeof *s.batch.rows);
        launch_find_forest_homes(arena, rows, &s);
        rg_sort(s.batch.homes, s.batch.rows, rows,
                64 - rg_leading_zeros((uint64_t)forest->leaf_count - 1), arena);
    }
    if (batch->counts)
        launch_count_in_forest(arena, rows, &s);
    if (!batch->ids && !batch->distances)
        return;
    if (batch->starts || batch->k > RG_MOST_IN_REGISTERS)
        launch_heap_many_neighbors(arena, rows, &s);
    else if (batch->k > SOME_RESULTS)
        launch_list_more_neighbors(arena, rows, &s);
    else if (batch->k > FEW_RESULTS)
        launch_list_some_neighbors(arena, rows, &s);
    else
        launch_list_few_neighbors(arena, rows, &s);
}
#endif
