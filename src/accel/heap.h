/* Many best candidates of one query, kept in its result arrays with the worst on top. */
#ifndef RG_ACCEL_HEAP_H
#define RG_ACCEL_HEAP_H

#include "math/real.h"

/* Empty places have an id of -1, and a distance that candidates must stay under. */
typedef struct heap {
    scalar *distances;
    int32_t *ids;
    int32_t size;
    bool by_id; /* or else by distance and then id */
} heap;

/* Either array may be NULL. */
RG_KERNEL void clear_results(int32_t *ids, scalar *distances, int32_t count, scalar distance) {
    for (int32_t i = 0; i < count && ids; i++)
        ids[i] = -1;
    for (int32_t i = 0; i < count && distances; i++)
        distances[i] = distance;
}

RG_INLINE bool is_worse(heap h, int64_t place, scalar distance, int32_t id) {
    if (h.by_id)
        return (uint32_t)h.ids[place] > (uint32_t)id;
    return (h.distances[place] > distance) |
           ((h.distances[place] == distance) & (h.ids[place] > id));
}

RG_INLINE void replace_top(heap h, scalar distance, int32_t id) {
    int64_t place = 0;
    for (int64_t child = 1; child < h.size; place = child, child = 2 * child + 1) {
        child += child + 1 < h.size && is_worse(h, child + 1, h.distances[child], h.ids[child]);
        if (!is_worse(h, child, distance, id))
            break;
        h.distances[place] = h.distances[child];
        h.ids[place] = h.ids[child];
    }
    h.distances[place] = distance;
    h.ids[place] = id;
}

RG_INLINE void offer_to_heap(heap h, scalar distance, int32_t id) {
    if (is_worse(h, 0, distance, id))
        replace_top(h, distance, id);
}

/* Leaves the best first, and infinity in the empty places. */
RG_INLINE void sort_heap(heap h) {
    while (h.size--) {
        scalar top = h.distances[0];
        int32_t top_id = h.ids[0];
        replace_top(h, h.distances[h.size], h.ids[h.size]);
        h.distances[h.size] = top_id < 0 ? (scalar)INFINITY : top;
        h.ids[h.size] = top_id;
    }
}

#endif
