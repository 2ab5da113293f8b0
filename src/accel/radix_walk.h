/* One query's walk through radix trees, nearer child first. For a struct type NAME, define
 *
 *   bool NAME_meets(const NAME *, const rg_radix_node *, int side, float *distance)
 *   bool NAME_leaf(NAME *, const void *leaf)              false ends the walk
 *
 * and RG_WALK(NAME) gives walk_NAME(NAME *, const char *tree). With
 *
 *   bool NAME_enter(NAME *, const rg_instance *)          false to pass it by
 *   void NAME_leave(NAME *)
 *
 * too, RG_WALK_WORLD(NAME) gives walk_NAME(NAME *, const char *tree, const rg_instance *), where
 * the instances are NULL unless the tree is one of those. */
#ifndef RG_ACCEL_RADIX_WALK_H
#define RG_ACCEL_RADIX_WALK_H

#include "accel/radix_tree.h"
#include "accel/ray_box.h"
#include "accel/ray_search.h"

enum { WALK_DONE = INT32_MIN, WALK_LEAVE };

typedef struct rg_instance_leaf {
    _Alignas(16) int32_t unused[3];
    int32_t id;
} rg_instance_leaf;

RG_KERNEL const void *leaf_of(const char *tree, int32_t child) {
    return tree + (size_t)~child * 16;
}

/* Where a ray enters a child's box, if it does before `limit`. */
RG_KERNEL bool ray_meets_child(const rg_radix_node *node, int side, vec3 origin, vec3 inverse,
                               float tmin, float limit, float *entry) {
    const float *b = node->bounds[side];
    bool x = inverse.x < 0, y = inverse.y < 0, z = inverse.z < 0;
    vec3 near = make3(x ? b[3] : b[0], y ? b[4] : b[1], z ? b[5] : b[2]);
    vec3 far = make3(x ? b[0] : b[3], y ? b[1] : b[4], z ? b[2] : b[5]);
    *entry = box_entry(plane_distances(near, origin, inverse), tmin);
    return *entry <= box_exit(plane_distances(far, origin, inverse), limit);
}

/* Goes down to the next leaf or marker. Threads of a warp leave this loop together, and so test
 * their leaves together (Aila and Laine, 2009). */
#define RG_DESCEND(name)                                                                           \
    RG_KERNEL int32_t descend_##name(const name *query, const char *tree, int32_t at,              \
                                     int32_t *stack, int *height) {                                \
        while (at >= 0) {                                                                          \
            const rg_radix_node node = ((const rg_radix_node *)tree)[at];                          \
            float distances[2];                                                                    \
            bool first = name##_meets(query, &node, 0, &distances[0]) & (node.child[0] != 0);      \
            bool second = name##_meets(query, &node, 1, &distances[1]) & (node.child[1] != 0);     \
            bool swaps = (!first) | (second & (distances[1] < distances[0]));                      \
            if (first & second)                                                                    \
                stack[(*height)++] = swaps ? node.child[0] : node.child[1];                        \
            at = !(first | second) ? stack[--*height] : swaps ? node.child[1] : node.child[0];     \
        }                                                                                          \
        return at;                                                                                 \
    }

#define RG_WALK(name)                                                                              \
    RG_DESCEND(name)                                                                               \
    RG_KERNEL void walk_##name(name *query, const char *tree) {                                    \
        int32_t stack[RG_RADIX_DEPTH + 1];                                                         \
        int height = 1;                                                                            \
        stack[0] = WALK_DONE;                                                                      \
        for (int32_t at = 0;; at = stack[--height]) {                                              \
            at = descend_##name(query, tree, at, stack, &height);                                  \
            if (at == WALK_DONE || !name##_leaf(query, leaf_of(tree, at)))                         \
                return;                                                                            \
        }                                                                                          \
    }

#define RG_WALK_WORLD(name)                                                                        \
    RG_DESCEND(name)                                                                               \
    RG_KERNEL void walk_##name(name *query, const char *top, const rg_instance *instances) {       \
        int32_t stack[2 * RG_RADIX_DEPTH + 3];                                                     \
        int height = 1;                                                                            \
        stack[0] = WALK_DONE;                                                                      \
        const char *tree = top;                                                                    \
        for (int32_t at = 0;; at = stack[--height]) {                                              \
            at = descend_##name(query, tree, at, stack, &height);                                  \
            if (at == WALK_DONE)                                                                   \
                return;                                                                            \
            if (instances && at == WALK_LEAVE) {                                                   \
                tree = top;                                                                        \
                name##_leave(query);                                                               \
            } else if (instances && tree == top) {                                                 \
                const rg_instance *instance =                                                      \
                    &instances[((const rg_instance_leaf *)leaf_of(tree, at))->id];                 \
                if (!name##_enter(query, instance))                                                \
                    continue;                                                                      \
                tree = instance->tree;                                                             \
                stack[height++] = WALK_LEAVE;                                                      \
                stack[height++] = 0;                                                               \
            } else if (!name##_leaf(query, leaf_of(tree, at))) {                                   \
                return;                                                                            \
            }                                                                                      \
        }                                                                                          \
    }

#endif
