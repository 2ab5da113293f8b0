/* Copies the points to their places in a forest, and bounds them from the leaves up. */
#include "backend/atomic.h"
#include "backend/task.h"
#include "points/forest_nodes.h"

/* A tree of fewer leaves is quick to search however it has been spoiled. */
enum { LEAST_LEAVES_TO_DECAY = 32 };

typedef struct forest_fitting {
    rg_forest forest;
    const scalar *points;
    bool is_new;
} forest_fitting;

RG_KERNEL void fill_forest_places(const forest_fitting *fitting, int64_t place) {
    const rg_forest *f = &fitting->forest;
    forest_point point = {{0}, point_at(f, place)->id};
    const scalar *row = fitting->points + (int64_t)point.id * f->columns;
    if (!read_point(point.at, row, f->columns))
        point.at[0] = NAN;
    *point_at(f, place) = point;
    for (int k = 3; k < f->columns; k++)
        further_columns_at(f, place)[k - 3] = row[k];
}

RG_TASK(fill_forest_places, forest_fitting)

RG_KERNEL void include_box(forest_box *box, const forest_box *part) {
    for (int k = 0; k < 3; k++) {
        box->low[k] = smaller(box->low[k], part->low[k]);
        box->high[k] = larger(box->high[k], part->high[k]);
    }
    box->least_id = RG_MIN(box->least_id, part->least_id);
    box->count += part->count;
}

RG_KERNEL forest_box bound_places(const rg_forest *f, place_range range) {
    forest_box box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, INT32_MAX};
    for (int32_t place = range.begin; place < range.end; place++) {
        forest_point p = *point_at(f, place);
        forest_box own = {{p.at[0], p.at[1], p.at[2]}, {p.at[0], p.at[1], p.at[2]}, p.id, 1};
        if (is_finite(p.at[0]))
            include_box(&box, &own);
    }
    return box;
}

RG_KERNEL forest_box read_shared_box(const volatile forest_box *box) {
    forest_box copy = {{box->low[0], box->low[1], box->low[2]},
                       {box->high[0], box->high[1], box->high[2]},
                       box->least_id,
                       box->count};
    return copy;
}

RG_KERNEL scalar girth_of(const forest_box *box) {
    scalar sum = 0;
    for (int k = 0; k < 3; k++)
        sum += box->high[k] / 8 - box->low[k] / 8;
    return sum;
}

RG_KERNEL float share_in(const forest_box *parent, const forest_box *child) {
    scalar whole = girth_of(parent);
    return child->count && whole > 0 ? (float)child->count * (float)(girth_of(child) / whole) : 0;
}

/* `shares` sums, over points and levels, how large a box is beside its parent. What the average
 * lacks of 1 has no unit, ignores outliers, and nears 0 as a tree is spoiled. */
RG_KERNEL void judge_tree(const forest_fitting *fitting, const item_tree *t, float shares,
                          int32_t count) {
    float *when_built = &fitting->forest.links[t->first_leaf].shares[0];
    float shrinkage = 1 - shares / (1 + (float)count * (float)level_of(t->leaves));
    if (fitting->is_new)
        *when_built = shrinkage;
    else if (t->leaves >= LEAST_LEAVES_TO_DECAY && shrinkage < 0.85F * *when_built)
        (void)rg_exchange(fitting->forest.has_decayed, 1);
}

/* Of two siblings, the later one goes on upward. */
RG_KERNEL void fit_forest_leaves(const forest_fitting *fitting, int64_t leaf) {
    const rg_forest *f = &fitting->forest;
    uint32_t node;
    item_tree t = tree_of_leaf(f, leaf, &node);
    forest_box box = bound_places(f, places_in_leaf(&t, node));
    float shares = 0;
    for (; node > 1; node /= 2) {
        rg_forest_link *link = &f->links[t.first_leaf + node / 2];
        t.boxes[node] = box;
        link->shares[node % 2] = shares;
        if (rg_arrive(&link->arrivals) % 2 == 0)
            return;
        forest_box own = box, sibling = read_shared_box(&t.boxes[node ^ 1]);
        include_box(&box, &sibling);
        shares += *(volatile float *)&link->shares[(node ^ 1) % 2];
        shares += share_in(&box, &own) + share_in(&box, &sibling);
    }
    t.boxes[1] = box;
    judge_tree(fitting, &t, shares, box.count);
}

RG_TASK(fit_forest_leaves, forest_fitting)

#if RG_HOST
void RG_ENTRY(rg_fit_forest)(const rg_forest *forest, const void *points, bool is_new,
                             rg_arena *arena) {
    forest_fitting fitting = {*forest, points, is_new};
    if (is_new)
        rg_fill(arena, forest->links, 0, (size_t)forest->leaf_count * sizeof *forest->links);
    rg_fill(arena, forest->has_decayed, 0, sizeof *forest->has_decayed);
    launch_fill_forest_places(arena, forest->point_count, &fitting);
    launch_fit_forest_leaves(arena, forest->leaf_count, &fitting);
}
#endif
