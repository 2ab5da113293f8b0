/* The operation nearest_to_faces: for each face, the nearest point of an index. */
#include "accel/closest.h"
#include "backend/items.h"
#include "backend/task.h"
#include "points/forest_nodes.h"

enum { VERTICES, FACES, POINTS, OFFSETS, DIST2, INDEX, VALID };
enum { OFFSETS_PORT = FACES + 1, INDEX_PORT };

typedef struct face_search {
    rg_items items;
    const scalar *vertices;
    const int32_t *faces;
    int32_t *nearest;
    rg_forest forest;                   /* a device's */
    const struct rg_point_index *index; /* the host's */
} face_search;

typedef struct face_probe {
    vec3 corners[3], low, high;
    scalar least, limit; /* squared: the distance so far, and that of boxes that may still win */
    int32_t nearest;
} face_probe;

RG_KERNEL face_probe start_probe(const face_search *s, int64_t face) {
    face_probe p;
    bool finite = true;
    for (int k = 0; k < 3; k++) {
        p.corners[k] = from_array(s->vertices + 3 * (int64_t)s->faces[3 * face + k]);
        finite &= is_finite3(p.corners[k]) != 0;
    }
    p.low = smaller3(smaller3(p.corners[0], p.corners[1]), p.corners[2]);
    p.high = larger3(larger3(p.corners[0], p.corners[1]), p.corners[2]);
    p.least = INFINITY;
    p.limit = finite ? RG_SCALAR_MAX : -1;
    p.nearest = -1;
    return p;
}

RG_KERNEL scalar gap_between_boxes(const face_probe *p, vec3 low, vec3 high) {
    return squared_length(larger3(larger3(sub(low, p->high), sub(p->low, high)), zero3()));
}

/* The limit allows for the rounding of this test, so that any tree gives the same point. */
RG_KERNEL void try_point(face_probe *p, vec3 point, int32_t id) {
    if (!is_finite(point.x) || gap_between_boxes(p, point, point) > p->limit)
        return;
    scalar squared =
        squared_length(gap_to_triangle(point, p->corners, nearest_weights(point, p->corners)));
    if (!precedes(squared, id, p->least, p->nearest))
        return;
    scalar reach = root(squared);
    reach += (reach + largest_component(sub(p->high, p->low))) * (scalar)(32 * RG_EPSILON);
    p->least = squared;
    p->limit = smaller(reach * reach, RG_SCALAR_MAX);
    p->nearest = id;
}

RG_KERNEL scalar gap_to_node(const face_probe *p, const item_tree *t, uint32_t node) {
    return gap_between_boxes(p, from_array(t->boxes[node].low), from_array(t->boxes[node].high));
}

RG_KERNEL void search_forest_for_face(const face_search *s, int64_t face) {
    face_probe p = start_probe(s, face);
    item_tree t = tree_of_item(&s->forest, rg_item_of(s->items.offsets, s->items.count, face));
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
    s->nearest[face] = p.nearest;
}

RG_TASK(search_forest_for_face, face_search)

#if RG_HOST
#include "points/point_tree.h"

static void visit_leaf(face_probe *p, const point_tree *t, leaf_row *leaf) {
    for (int i = 0; i < LEAF; i++)
        try_point(p, splat_column(&leaf[0][i], LEAF), ids_of(t, leaf)[i]);
}

/* NOLINTNEXTLINE(misc-no-recursion): the tree is balanced, and so at most ten levels deep. */
static void visit_node(face_probe *p, const point_tree *t, const point_node *node) {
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
    const face_search *s = data;
    for (int64_t face = begin; face < end; face++) {
        const rg_point_tree *tree =
            &s->index->trees[rg_item_of(s->items.offsets, s->items.count, face)];
        face_probe p = start_probe(s, face);
        if (tree->point_count) {
            point_tree t = view_tree(s->index, tree);
            visit_node(&p, &t, t.nodes);
        }
        s->nearest[face] = p.nearest;
    }
}

rg_procedure RG_ENTRY(rg_search_from_faces);
rg_status RG_ENTRY(rg_search_from_faces)(const rg_job *job, rg_arena *arena) {
    const rg_point_index *index = job->object;
    face_search s = {rg_items_of(job, OFFSETS_PORT, job->rows),
                     job->ports[VERTICES].value,
                     job->ports[FACES].value,
                     job->ports[INDEX_PORT].value,
                     index->forest,
                     index};
    if (arena->queue)
        return rg_launch_rows(arena, &RG_TASK_OF(search_forest_for_face), job, &s);
    return arena->measuring ? RG_OK : rg_for_each(job->rows, 256, search_trees, &s, &job->watch);
}
#endif

#if RG_HOST && !RG_DOUBLE
#include "backend/cpu/simd.h"
#include "raygrad/losses.h"

RG_ROW_BUILDS(rg_face_gap_kernel);
RG_REAL_PROCEDURE(search_from_faces)

static rg_status match_index(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'D') != 3)
        return RG_FAIL(RG_INVALID_ARGUMENT, "the index's points must have three columns");
    return rg_count_items(&call->arrays[OFFSETS], "face_offsets", plan);
}

static rg_status check_items(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_items(&call->arrays[OFFSETS], "face_offsets", rg_dim(&plan->dims, 'F'), arena);
}

const rg_op rg_op_nearest_to_faces = {
    .name = "nearest_to_faces",
    .holder = &rg_point_index_holder,
    .arrays = {{"vertices", "V,3", RG_DIFFERENTIABLE},
               {"faces", "F,3", 0, RG_INDEX, 'V'},
               {"reference", "R,3", RG_DIFFERENTIABLE},
               {"face_offsets", "O", RG_OPTIONAL, RG_INDEX},
               {"dist2", "F", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"index", "F", RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE, RG_INDEX, 'R'},
               {"valid", "F", RG_OUTPUT, RG_FLAG}},
    .resolve = match_index,
    .check = check_items,
    .stages = {{.procedure = search_from_faces,
                .rows = 'F',
                .ports = {{RG_READS, VERTICES},
                          {RG_READS, FACES},
                          {RG_READS, OFFSETS},
                          {RG_WRITES, INDEX}}},
               {.kernel = &rg_face_gap_kernel,
                .rows = 'F',
                .ports = {{RG_READS, VERTICES, 3},
                          {RG_READS, FACES},
                          {RG_READS, POINTS, 1},
                          {RG_READS, INDEX},
                          {RG_WRITES, DIST2},
                          {RG_WRITES, VALID}}}}};

RG_TYPED_METHODS(rg_points_nearest_to_faces, nearest_to_faces, rg_point_index, rg_nearest_to_faces)
#endif
