/* Finds the surfels that rays hit. */
#ifndef RG_SURFELS_SEARCH_H
#define RG_SURFELS_SEARCH_H

#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "surfels/cloud.h"

/* The hits to blend along a ray are its layers. One walk of the tree finds the next RG_PASS of
 * them, in a list with room for those that nearer ones will push out. */
enum { RG_PASS = 96, RG_LIST_LENGTH = 128 };

typedef struct rg_layer_list {
    _Alignas(64) float t[RG_LIST_LENGTH];
    float alpha[RG_LIST_LENGTH];
    int32_t ids[RG_LIST_LENGTH];
} rg_layer_list;

/* What one walk found, in order. Every ray has at least one, and those of a ray come in turn. */
typedef struct rg_layers {
    int64_t row;
    int32_t before, count; /* the ray's layers in earlier walks, and in this one */
    bool last;
    const rg_layer_list *list;
    double carried[8]; /* the taker's own, from one walk of a ray to the next */
} rg_layers;

typedef enum rg_surfel_goal { RG_NEAREST, RG_ANY, RG_ANY_BETWEEN, RG_LAYERS } rg_surfel_goal;

/* For RG_ANY_BETWEEN, the rays' `directions` are the far ends and `blocked` gets "visible". */
typedef struct rg_surfel_search {
    const rg_surfel_cloud *cloud;
    rg_surfel_goal goal;
    rg_ray_batch rays;
    uint8_t *valid; /* RG_NEAREST only, and optional like its other outputs */

    const int32_t *limits; /* by row, the most layers to find; NULL for the cloud's own limit */
    int32_t known_layers;  /* rows with no higher limit than this find none */
    void (*take)(void *taker, rg_layers *layers);
    void *taker;
} rg_surfel_search;

/* The first ports of every stage that searches. */
enum { RAY_ORIGINS, RAY_DIRECTIONS, RAY_TMIN, RAY_TMAX, RAY_ACTIVE, RAY_PORTS };

rg_surfel_search rg_start_surfel_search(const rg_job *job, rg_surfel_goal goal);

/* Searches the rows [begin, end), under 2^31 of them, on the calling thread. */
void rg_search_surfels(void *search, int64_t begin, int64_t end);

#ifdef RG_BUILD
/* Sorts by t, then id. */
void RG_ENTRY(rg_sort_layers)(rg_layer_list *list, int count);
#endif

#endif
