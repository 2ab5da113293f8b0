/* The one builder of edge topology: sorts every face's three sides by their ends, and numbers the
 * distinct ones. Side 3 f + k of a mesh is the one opposite corner k of face f. */
#ifndef RG_MESH_SIDES_H
#define RG_MESH_SIDES_H

#include "base/memory.h"

typedef struct rg_sides {
    const int32_t *faces;
    int64_t count;
    int vertex_bits;
    /* In sorted order: the ends, the side, and the number of edges up to and including it. */
    uint64_t *keys;
    int32_t *side, *edges_so_far;
} rg_sides;

/* Works on the arena's device. The arrays stay in the arena, which may be measuring. */
rg_sides rg_sort_sides(const int32_t *faces, int64_t face_count, rg_arena *arena);

RG_INLINE bool rg_starts_edge(const rg_sides *s, int64_t i) {
    return i == 0 || s->keys[i] != s->keys[i - 1];
}
RG_INLINE int32_t rg_low_end(const rg_sides *s, int64_t i) {
    return (int32_t)(s->keys[i] >> s->vertex_bits);
}
RG_INLINE int32_t rg_high_end(const rg_sides *s, int64_t i) {
    return (int32_t)(s->keys[i] & ((UINT64_C(1) << s->vertex_bits) - 1));
}

/* Whether the face's winding takes the side from its low end to its high one. */
RG_INLINE bool rg_runs_upward(const rg_sides *s, int64_t i) {
    int32_t side = s->side[i];
    return s->faces[side - side % 3 + (side + 1) % 3] == rg_low_end(s, i);
}

/* Where the sides of the edge that starts at i end. */
RG_INLINE int64_t rg_end_of_edge(const rg_sides *s, int64_t i) {
    while (++i < s->count && !rg_starts_edge(s, i)) {
    }
    return i;
}

#endif
