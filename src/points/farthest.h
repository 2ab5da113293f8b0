/* Farthest-point sampling. Each slot of the tree remembers its farthest point, so a new sample
 * visits only the boxes that it comes nearer to than that. */
#ifndef RG_POINTS_FARTHEST_H
#define RG_POINTS_FARTHEST_H

#include "points/forest.h"

typedef struct rg_sampling {
    const struct rg_point_index *index;
    const int32_t *start;
    int32_t *chosen;
    int64_t k;
    /* The host's scratch, for the slots of every leaf and node: squared distances from the samples,
     * and where in the leaves each node slot's farthest point is. */
    void *point_distances, *slot_distances;
    int32_t *slot_places;
} rg_sampling;

typedef void rg_forest_sample_function(const rg_forest *forest, const rg_sampling *job,
                                       rg_arena *arena);

#endif
