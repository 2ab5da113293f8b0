/* Builds and refits the tree over one cloud. */
#define RG_EIGHT_LANES_AT_MOST

#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "points/point_tree.h"

/* The builder's coordinates stay within this, and points that are not finite gather there. */
#define FAR_OFF 1e30F

typedef struct cloud {
    const scalar *points;
    int columns;
    int32_t first_id;
    const rg_tree *tree;
    point_tree view;
} cloud;

RG_KERNEL bool first_three(const cloud *c, int32_t id, scalar point[3]) {
    return copy_point(point, 1, c->points + (int64_t)id * c->columns, RG_MIN(c->columns, 3));
}

/* Fits the last 30 octaves into one. Clamping would pile distinct points up in a few corners, whose
 * leaves would then all overlap. */
RG_KERNEL rg_quad squeezed(rg_quad point) {
    enum { KNEE = (127 + 98) << 23 };
    rg_int_quad bits = (rg_int_quad)point, size = bits & INT32_MAX;
    rg_int_quad beyond = (size - KNEE) & (size > KNEE);
    return (rg_quad)(bits - beyond + (beyond >> 5));
}

static void list_points(const void *data, int64_t begin, int64_t end, rg_item *items) {
    const cloud c = *(const cloud *)data;
    for (int64_t i = begin; i < end; i++) {
        scalar p[3];
        bool finite = first_three(&c, c.first_id + (int32_t)i, p);
        rg_quad point = finite ? squeezed((rg_quad){(float)p[0], (float)p[1], (float)p[2], 0})
                               : rg_quad_of(FAR_OFF);
        ((rg_quad *)items)[i] = rg_with_id(point, c.first_id + (int32_t)i);
    }
}

/* Offsets from one of the points, scaled to at most 1. */
static void magnify(const void *data, rg_quad *items, int64_t count) {
    scalar pivot[3], p[3], reach = RG_DOUBLE ? DBL_MIN : FLT_MIN;
    for (int64_t i = 0;
         i < count && !first_three(data, rg_id_of(items[(i + count / 2) % count]), pivot); i++)
        ;
    for (int64_t i = 0; i < count; i++)
        for (int k = first_three(data, rg_id_of(items[i]), p) ? 0 : 3; k < 3; k++)
            reach = RG_MAX(reach, (scalar)fabs((double)p[k] / 2 - pivot[k] / 2));
    for (int64_t i = 0; i < count; i++)
        for (int k = first_three(data, rg_id_of(items[i]), p) ? 0 : 3; k < 3; k++)
            items[i][k] = (float)((p[k] / 2 - pivot[k] / 2) / reach);
}

static void clear_slot(point_node *node, int slot) {
    for (int k = 0; k < 3; k++) {
        node->low[k][slot] = INFINITY;
        node->high[k][slot] = -INFINITY;
    }
    node->least_id[slot] = INT32_MAX;
    node->count[slot] = 0;
}

/* `lows` and `highs` have three rows of `width`, in which NaN is skipped. */
RG_KERNEL void bound_slot(point_node *node, int slot, const scalar *lows, const scalar *highs,
                          int width) {
    for (ptrdiff_t k = 0; k < 3; k++) {
        real low = R(INFINITY), negated_high = low;
        for (int first = 0; first < width; first += RG_LANES) {
            low = smaller(load_lanes(lows + k * width + first), low);
            negated_high = smaller(-load_lanes(highs + k * width + first), negated_high);
        }
        low = least_of_lanes(low);
        negated_high = least_of_lanes(negated_high);
        node->low[k][slot] = LANE(low, 0);
        node->high[k][slot] = -LANE(negated_high, 0);
    }
}

RG_KERNEL void fill_leaf(const cloud *c, int columns, point_node *node, int slot) {
    leaf_row *leaf = leaf_at(&c->view, ~node->child[slot]);
    const int32_t *ids = ids_of(&c->view, leaf);
    const int32_t *later = ids_of(
        &c->view, leaf_at(&c->view, RG_MIN(~node->child[slot] + 2, c->tree->leaf_count - 1)));
    int32_t count = 0, least_id = INT32_MAX;
    for (int i = 0; i < LEAF; i++) {
        __builtin_prefetch(c->points + (int64_t)RG_MAX(later[i], 0) * columns);
        if (ids[i] >= 0 &&
            copy_point(&leaf[0][i], LEAF, c->points + (int64_t)ids[i] * columns, columns)) {
            least_id = RG_MIN(least_id, ids[i]);
            count++;
            continue;
        }
        for (int k = 0; k < c->view.columns; k++)
            leaf[k][i] = NAN;
    }
    node->count[slot] = count;
    node->least_id[slot] = least_id;
    bound_slot(node, slot, leaf[0], leaf[0], LEAF);
}

static void fill_leaves(void *data, int64_t begin, int64_t end) {
    const cloud c = *(const cloud *)data;
    for (int64_t number = begin; number < end; number++)
        for (int slot = 0; slot < RG_WIDTH; slot++) {
            point_node *node = &c.view.nodes[number];
            uint32_t child = ((const rg_node *)c.tree->memory)[number].child[slot];
            size_t offset = rg_child_offset(child);
            node->child[slot] = (int32_t)(offset / sizeof(rg_node));
            clear_slot(node, slot);
            if (!(child & RG_TAG_LEAF))
                continue;
            node->child[slot] =
                ~(int32_t)((size_t)(c.tree->memory + offset - c.view.leaves) / c.view.leaf_bytes);
            if (c.columns == 3)
                fill_leaf(&c, 3, node, slot);
            else
                fill_leaf(&c, c.columns, node, slot);
        }
}

RG_KERNEL double girth(const point_node *node, int slot) {
    double sum = 0;
    for (int k = 0; k < 3; k++)
        sum += ((double)node->high[k][slot] - node->low[k][slot]) / 4;
    return sum;
}

/* Returns how large boxes are beside their parents, on average over the points. That has no unit,
 * ignores outliers, and nears 1 as a tree is spoiled. */
static double refit(cloud *c, const rg_point_index *index, const rg_point_tree *tree) {
    c->tree = &tree->tree;
    c->view = view_tree(index, tree);
    (void)rg_for_each(tree->tree.node_count, 64, fill_leaves, c, NULL);
    double shares = 0, weights = 1;
    for (point_node *node = c->view.nodes + tree->tree.node_count; node-- > c->view.nodes;)
        for (int slot = 0; slot < RG_WIDTH && node->child[slot] > 0; slot++) {
            const point_node *below = &c->view.nodes[node->child[slot]];
            bound_slot(node, slot, below->low[0], below->high[0], RG_WIDTH);
            double sizes = 0, size = girth(node, slot);
            for (int i = 0; i < RG_WIDTH; i++) {
                node->count[slot] += below->count[i];
                node->least_id[slot] = RG_MIN(node->least_id[slot], below->least_id[i]);
                sizes += below->count[i] ? below->count[i] * girth(below, i) : 0;
            }
            shares += size > 0 ? sizes / size : 0;
            weights += node->count[slot];
        }
    return shares / weights;
}

rg_status RG_ENTRY(rg_fit_point_tree)(const rg_point_index *index, rg_point_tree *tree,
                                      const void *points) {
    cloud c = {points, index->columns, tree->first_point};
    bool usable = tree->nodes != NULL;
    tree->was_built = false;
    if (usable && refit(&c, index, tree) <= 1.25 * tree->built_overlap)
        return RG_OK;
    rg_primitives primitives = {
        tree->point_count, index->leaf_bytes,  &c,
        list_points,       .are_points = true, .magnify = RG_DOUBLE ? magnify : NULL};
    rg_tree built = {0};
    void *nodes = rg_tree_build(&built, &primitives) == RG_OK
                      ? rg_allocate((size_t)built.node_count * sizeof(point_node))
                      : NULL;
    rg_tree_release(nodes ? &tree->tree : &built);
    if (!nodes) /* a spoiled tree is slow, but still right */
        return usable ? RG_OK : RG_OUT_OF_MEMORY;
    rg_free(tree->nodes);
    tree->tree = built;
    tree->nodes = nodes;
    tree->node_bytes = (size_t)built.node_count * sizeof(point_node);
    tree->built_overlap = refit(&c, index, tree);
    tree->was_built = true;
    return RG_OK;
}
