/* A bounding volume hierarchy over any kind of primitive. The host's is 8-wide, as laid out here;
 * for a CUDA device's see radix_tree.h. */
#ifndef RG_ACCEL_TREE_H
#define RG_ACCEL_TREE_H

#include "accel/box.h"
#include "base/memory.h"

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

RG_INLINE size_t rg_child_offset(uint32_t child) { return (size_t)(child >> 3) * 64; }

/* One block: the nodes in depth-first order, root first, then the leaves. */
typedef struct rg_tree {
    char *memory;
    size_t bytes;
    int64_t primitive_count, node_count, leaf_count;
    int stack_need; /* the most entries that a traversal can have waiting */
    rg_box bounds;
    double built_cost, cost; /* area of all boxes over that of the primitives' own */
    double visits;           /* the boxes that a random line through it meets, on average */
    int32_t device;
} rg_tree;

/* A box for the builder: `high` is negated, so that a union is one minimum over eight floats.
 * A primitive's has its id in the spare lane, as a normal float so that arithmetic stays fast. */
typedef struct rg_item {
    _Alignas(32) rg_quad low;
    rg_quad negated_high;
} rg_item;

#if RG_HOST
static inline void rg_set_slot(rg_node *node, int slot, rg_box box) {
    for (ptrdiff_t axis = 0; axis < 3; axis++) {
        node->bounds[2 * axis][slot] = box.low[axis];
        node->bounds[2 * axis + 1][slot] = box.high[axis];
    }
}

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
#endif

/* Consecutive ids, the first of them being that of the tree's primitive number `before`. */
typedef struct rg_id_run {
    int64_t before, first_id;
} rg_id_run;

struct rg_radix_tree;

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

    /* For a CUDA device, which has no use for the last four. `fit` launches a task for each leaf,
     * which fills it and ends with rg_fit_upward. Ids count from 0 unless there are `runs`, of
     * which a last one has the count as `before`. */
    int32_t device;
    void (*fit)(const void *data, const struct rg_radix_tree *tree, rg_arena *arena);
    const rg_id_run *runs;
} rg_primitives;

static inline int rg_leaf_width(const rg_primitives *primitives) {
    return primitives->are_points ? RG_POINTS_PER_LEAF : primitives->leaf_bytes ? RG_WIDTH : 1;
}

/* Replaces the tree, which must be zeroed or built. On failure it is unchanged. */
rg_status rg_tree_build(rg_tree *tree, const rg_primitives *primitives);

/* Follows primitives that have moved, keeping the topology. */
rg_status rg_tree_refit(rg_tree *tree, const rg_primitives *primitives);

/* Whether refits have made searches slow enough for a rebuild to pay. */
static inline bool rg_tree_has_decayed(const rg_tree *tree) {
    return tree->cost > 1.4 * tree->built_cost;
}

/* Refits, or else builds if the tree is unbuilt, decayed or of another number of primitives. */
rg_status rg_tree_update(rg_tree *tree, const rg_primitives *primitives);

void rg_tree_release(rg_tree *tree);

#endif
