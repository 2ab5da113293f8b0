/* A cloud of surfels, and its tree. */
#ifndef RG_SURFELS_CLOUD_H
#define RG_SURFELS_CLOUD_H

#include "accel/ray_search.h"
#include "base/operation.h"
#include "raygrad/surfels.h"

/* The arrays that a cloud holds, in the order of rg_surfels; as sources they count from 1. */
enum { RG_CENTERS, RG_TANGENT_U, RG_TANGENT_V, RG_OPACITY, RG_SURFEL_ARRAYS };

struct rg_surfel_cloud {
    rg_dtype precision;
    uint64_t version; /* no other cloud has it */
    int64_t count, refits;
    rg_surfel_options options;
    void *arrays[RG_SURFEL_ARRAYS];
    rg_tree tree;
    rg_world world;
};

extern const rg_holder rg_surfel_holder;

/* Centers are measured from the world's origin. A hit has a^2 + b^2 <= reach_squared, which is
 * negative in unused slots and for surfels too faint to hit. */
typedef struct rg_surfel_leaf {
    float vectors[3][3][RG_WIDTH]; /* center or tangent, axis, slot */
    float reach_squared[RG_WIDTH], opacity[RG_WIDTH];
    int32_t ids[RG_WIDTH];
} rg_surfel_leaf;

#endif
