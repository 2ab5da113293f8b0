/* An 8-wide bounding volume hierarchy over any kind of primitive. */
#ifndef RG_ACCEL_TREE_H
#define RG_ACCEL_TREE_H

#include "accel/box.h"
#include "base/status.h"

enum { RG_WIDTH = 8, RG_POINTS_PER_LEAF = 16 };

/* Coordinates beyond this would overflow the float32 products of the builder and the search. */
#define RG_MAX_COORDINATE 1e18
#define RG_MAX_PRIMITIVES (INT64_C(1) << 28)

/* A child reference is a tag in the low three bits under a payload: a byte offset into the tree
 * in units of 64, or an item's id. Bit 0 means leaf and bit 1 neither leaf nor node. */
enum { RG_TAG_NODE = 0, RG_TAG_LEAF = 1, RG_TAG_ITEM = 2, RG_TAG_MARKER = 6, RG_TAG_MASK = 7 };

typedef struct rg_node {
    float bounds[6][RG_WIDTH]; /* low x, high x, low y...; unused slots hold empty boxes */
    uint32_t child[RG_WIDTH];  /* nodes, then leaves or items, then RG_TAG_MARKER */
    uint32_t order[RG_WIDTH];  /* by ray octant: the slots from far to near, four bits each */
} rg_node;

static inline size_t rg_child_offset(uint32_t child) { return (size_t)(child >> 3) * 64; }

static inline void rg_set_slot(rg_node *node, int slot, rg_box box) {
    for (ptrdiff_t axis = 0; axis < 3; axis++) {
        node->bounds[2 * axis][slot] = box.low[axis];
        node->bounds[2 * axis + 1][slot] = box.high[axis];
    }
}

/* One block: the nodes in depth-first order, root first, then the leaves. */
typedef struct rg_tree {
    char *memory;
    size_t bytes;
    int64_t primitive_count, node_count, leaf_count;
    int stack_need; /* the most entries that a traversal can have waiting */
    rg_box bounds;
    double built_cost, cost; /* area of all boxes over that of the primitives' own */
    double visits;           /* the boxes that a random line through it meets, on average */
} rg_tree;

/* A box for the builder: `high` is negated, so that a union is one minimum over eight floats.
 * A primitive's has its id in the spare lane, as a normal float so that arithmetic stays fast. */
typedef struct rg_item {
    _Alignas(32) rg_quad low;
    rg_quad negated_high;
} rg_item;

/* A point's item is just this half. */
static inline rg_quad rg_with_id(rg_quad point, int32_t id) {
    rg_int_quad bits = (rg_int_quad)point;
    bits[3] = id | 0x40000000;
    return (rg_quad)bits;
}

static inline int32_t rg_id_of(rg_quad point) { return ((rg_int_quad)point)[3] & 0x3fffffff; }

static inline rg_item rg_make_item(rg_box box, int32_t id) {
    return (rg_item){rg_with_id(box.low, id), -box.high};
}

typedef struct rg_primitives {
    int64_t count;
    /* A leaf holds up to rg_leaf_width primitives, and ends with their ids, padded with -1.
     * With a size of 0 there are no leaves: each primitive is a child, tagged RG_TAG_ITEM. */
    size_t leaf_bytes;
    const void *data;
    /* Writes items[begin] to items[end - 1]. */
    void (*list)(const void *data, int64_t begin, int64_t end, rg_item *items);
    /* Brings up to date the `count` leaves or items in a node's slots from `first` on, and sets
     * their bounds. Returns the sum of their primitives' areas. Leaves are stored in the order of
     * their nodes and slots, and there are `ahead` more after these. */
    float (*refit)(const void *data, char *tree, rg_node *node, int first, int count,
                   int64_t ahead);
    /* Points have no area to split by. Their items are one quad each, `refit` is NULL, and the tree
     * has children and ids but no boxes. */
    bool are_points;
    /* Optional: lists these points again in coordinates of their own, as float32 has run out. */
    void (*magnify)(const void *data, rg_quad *items, int64_t count);
} rg_primitives;

static inline int rg_leaf_width(const rg_primitives *primitives) {
    return primitives->are_points ? RG_POINTS_PER_LEAF : primitives->leaf_bytes ? RG_WIDTH : 1;
}

/* Replaces the tree, which must be zeroed or built. On failure it is unchanged. */
rg_status rg_tree_build(rg_tree *tree, const rg_primitives *primitives);

/* Follows primitives that have moved, keeping the topology. */
void rg_tree_refit(rg_tree *tree, const rg_primitives *primitives);

/* Whether refits have made searches slow enough for a rebuild to pay. */
static inline bool rg_tree_has_decayed(const rg_tree *tree) {
    return tree->cost > 1.4 * tree->built_cost;
}

/* Refits, or else builds if the tree is unbuilt, decayed or of another number of primitives. */
rg_status rg_tree_update(rg_tree *tree, const rg_primitives *primitives);

void rg_tree_release(rg_tree *tree);

#endif
