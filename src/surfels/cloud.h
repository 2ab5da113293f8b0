/* A cloud of surfels, and its tree. */
#ifndef RG_SURFELS_CLOUD_H
#define RG_SURFELS_CLOUD_H

#include "accel/ray_search.h"
#include "base/operation.h"
#include "raygrad/surfels.h"

/* The arrays that a cloud holds, in the order of rg_surfels; as sources they count from 1. */
enum { RG_CENTERS, RG_TANGENT_U, RG_TANGENT_V, RG_OPACITY, RG_SURFEL_ARRAYS };

/* Tasks get a copy; what it points to is on its device. */
struct rg_surfel_cloud {
    rg_dtype precision;
    int32_t device;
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

/* The same for a radix tree. */
typedef struct rg_lone_surfel {
    _Alignas(16) float vectors[3][3];
    float reach_squared, opacity;
    int32_t id;
} rg_lone_surfel;

/* The `fit` of a cloud as rg_primitives. */
void rg_fit_lone_surfels(const void *data, const struct rg_radix_tree *tree, rg_arena *arena);

/* Work on a new cloud: fills its opacities with 1, or sets its world's origin. */
rg_status rg_make_surfels_opaque(void *data, rg_arena *arena);
rg_status rg_choose_surfel_origin(void *data, rg_arena *arena);

#endif
