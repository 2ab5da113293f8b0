/* Farthest-point sampling. Each slot of the tree remembers its farthest point, so a new sample
 * visits only the boxes that it comes nearer to than that. */
#ifndef RG_POINTS_FARTHEST_H
#define RG_POINTS_FARTHEST_H

#include "points/point_index.h"

typedef struct rg_sampling {
    const rg_point_index *index;
    const int32_t *start;
    int32_t *chosen;
    int64_t k;
    /* Scratch, for the slots of every leaf and node: squared distances from the samples, and where
     * in the leaves each node slot's farthest point is. */
    void *point_distances, *slot_distances;
    int32_t *slot_places;
} rg_sampling;

#endif
