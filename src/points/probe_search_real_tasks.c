/* The search from probes, and the operation nearest_by_l1. */
#include "accel/closest.h"
#include "backend/items.h"
#include "backend/task.h"
#include "points/forest_nodes.h"
#include "points/probe_search.h"

typedef struct probe_search {
    rg_items items;
    const scalar *points;
    const int32_t *faces;
    int32_t *nearest;
    int columns;
    rg_forest forest;                   /* a device's */
    const struct rg_point_index *index; /* the host's */
} probe_search;

typedef struct near_probe {
    vec3 corners[3], low, high;
    scalar least; /* so far; a face's is squared */
    scalar limit; /* the squared gap of boxes that may still win */
    int32_t nearest;
    bool is_face;
} near_probe;

RG_KERNEL near_probe start_probe(const probe_search *s, int64_t number) {
    near_probe p;
    bool finite = true;
    p.is_face = s->faces;
    for (int k = 0; k < 3; k++) {
        int64_t row = p.is_face ? s->faces[3 * number + k] : number;
        scalar at[3];
        finite &= read_point(at, s->points + row * s->columns, s->columns);
        p.corners[k] = from_array(at);
    }
    p.low = smaller3(smaller3(p.corners[0], p.corners[1]), p.corners[2]);
    p.high = larger3(larger3(p.corners[0], p.corners[1]), p.corners[2]);
    p.least = INFINITY;
    p.limit = finite ? RG_SCALAR_MAX : -1;
    p.nearest = -1;
    return p;
}

RG_KERNEL scalar gap_between_boxes(const near_probe *p, vec3 low, vec3 high) {
    return squared_length(larger3(larger3(sub(low, p->high), sub(p->low, high)), zero3()));
}

/* The limit allows for the rounding of this test, so that any tree gives the same point. */
RG_KERNEL void try_point(near_probe *p, vec3 point, int32_t id) {
    if (!is_finite(point.x) || gap_between_boxes(p, point, point) > p->limit)
        return;
    vec3 apart = absolute3(sub(point, p->low));
    scalar measure =
        p->is_face
            ? squared_length(gap_to_triangle(point, p->corners, nearest_weights(point, p->corners)))
            : apart.x + apart.y + apart.z;
    if (!precedes(measure, id, p->least, p->nearest))
        return;
    scalar reach = p->is_face ? root(measure) : measure;
    reach += (reach + largest_component(sub(p->high, p->low))) * (scalar)(32 * RG_EPSILON);
    p->least = measure;
    p->limit = smaller(reach * reach, RG_SCALAR_MAX);
    p->nearest = id;
}

RG_KERNEL scalar gap_to_node(const near_probe *p, const item_tree *t, uint32_t node) {
    return gap_between_boxes(p, from_array(t->boxes[node].low), from_array(t->boxes[node].high));
}

RG_KERNEL void probe_forest(const probe_search *s, int64_t number) {
    near_probe p = start_probe(s, number);
    item_tree t = tree_of_item(&s->forest, rg_item_of(s->items.offsets, s->items.count, number));
    uint32_t waiting[32] = {1};
    for (int count = t.leaves > 0; count;) {
        uint32_t node = waiting[--count];
        if (gap_to_node(&p, &t, node) > p.limit)
            continue;
        if (node < t.leaves) {
            uint32_t near =
                2 * node + (gap_to_node(&p, &t, 2 * node + 1) < gap_to_node(&p, &t, 2 * node));
            waiting[count++] = near ^ 1;
            waiting[count++] = near;
            continue;
        }
        place_range range = places_in_leaf(&t, node);
        for (int32_t place = range.begin; place < range.end; place++)
            try_point(&p, from_array(point_at(&s->forest, place)->at),
                      point_at(&s->forest, place)->id);
    }
    s->nearest[number] = p.nearest;
}

RG_TASK(probe_forest, probe_search)

#if RG_HOST
#include "points/point_tree.h"

static void visit_leaf(near_probe *p, const point_tree *t, leaf_row *leaf) {
    for (int i = 0; i < LEAF; i++)
        try_point(p, splat_column(&leaf[0][i], LEAF), ids_of(t, leaf)[i]);
}

/* NOLINTNEXTLINE(misc-no-recursion): the tree is balanced, and so at most ten levels deep. */
static void visit_node(near_probe *p, const point_tree *t, const point_node *node) {
    scalar gaps[RG_WIDTH];
    for (int slot = 0; slot < RG_WIDTH; slot++)
        gaps[slot] = gap_between_boxes(p, splat_column(&node->low[0][slot], RG_WIDTH),
                                       splat_column(&node->high[0][slot], RG_WIDTH));
    for (;;) {
        int near = 0;
        for (int slot = 1; slot < RG_WIDTH; slot++)
            near = gaps[slot] < gaps[near] ? slot : near;
        if (!(gaps[near] <= p->limit))
            return;
        gaps[near] = INFINITY;
        if (node->child[near] < 0)
            visit_leaf(p, t, leaf_at(t, ~node->child[near]));
        else
            visit_node(p, t, &t->nodes[node->child[near]]);
    }
}

static void search_trees(void *data, int64_t begin, int64_t end) {
    const probe_search *s = data;
    for (int64_t number = begin; number < end; number++) {
        const rg_point_tree *tree =
            &s->index->trees[rg_item_of(s->items.offsets, s->items.count, number)];
        near_probe p = start_probe(s, number);
        if (tree->point_count) {
            point_tree t = view_tree(s->index, tree);
            visit_node(&p, &t, t.nodes);
        }
        s->nearest[number] = p.nearest;
    }
}

rg_procedure RG_ENTRY(rg_probe_trees);
rg_status RG_ENTRY(rg_probe_trees)(const rg_job *job, rg_arena *arena) {
    const rg_point_index *index = job->object;
    const rg_port_data *p = job->ports;
    probe_search s = {rg_items_of(job, PROBE_OFFSETS, job->rows),
                      p[PROBE_POINTS].value,
                      p[PROBE_FACES].value,
                      p[PROBE_NEAREST].value,
                      index->columns,
                      index->forest,
                      index};
    if (arena->queue)
        return rg_launch_rows(arena, &RG_TASK_OF(probe_forest), job, &s);
    return arena->measuring ? RG_OK : rg_for_each(job->rows, 256, search_trees, &s, &job->watch);
}
#endif

#if RG_HOST && !RG_DOUBLE
#include "raygrad/losses.h"

RG_REAL_PROCEDURE(probe_trees)

rg_status rg_search_from_probes(const rg_job *job, rg_arena *arena) {
    return probe_trees(job, arena);
}

static rg_status match_index(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'D') > 3)
        return RG_FAIL(RG_INVALID_ARGUMENT, "the L1 norm is for points of up to three columns");
    return rg_count_items(&call->arrays[PROBE_OFFSETS], "query_offsets", plan);
}

static rg_status check_items(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_items(&call->arrays[PROBE_OFFSETS], "query_offsets", rg_dim(&plan->dims, 'P'),
                          arena);
}

const rg_op rg_op_nearest_by_l1 = {.name = "nearest_by_l1",
                                   .holder = &rg_point_index_holder,
                                   .arrays = {{"query", "P,D"},
                                              {"query_offsets", "O", RG_OPTIONAL, RG_INDEX},
                                              {"index", "P,1", RG_OUTPUT, RG_INDEX}},
                                   .resolve = match_index,
                                   .check = check_items,
                                   .stages = {{.procedure = probe_trees,
                                               .rows = 'P',
                                               .ports = {{RG_READS, PROBE_POINTS},
                                                         {RG_READS, PROBE_OFFSETS},
                                                         {RG_WRITES, PROBE_NEAREST}}}}};

RG_TYPED_QUERY(rg_points_nearest_by_l1, nearest_by_l1, rg_point_index, rg_nearest_by_l1)
#endif
