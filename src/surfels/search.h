/* Finds the surfels that rays hit. */
#ifndef RG_SURFELS_SEARCH_H
#define RG_SURFELS_SEARCH_H

#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "surfels/cloud.h"

/* The hits to blend along a ray are its layers. One walk of the host's tree finds the next
 * RG_PASS of them, in a list with room for those that nearer ones will push out. */
enum { RG_PASS = 96, RG_LIST_LENGTH = 128 };

/* A thread of a CUDA device holds only this many. So sums over layers that cannot simply go on
 * from one such span to the next are cut there, on the host too. */
enum { RG_SPAN = 16 };

_Static_assert(RG_PASS % RG_SPAN == 0, "a walk finds whole spans");

RG_KERNEL int32_t rg_most_layers(const rg_surfel_cloud *cloud) {
    return cloud->options.max_candidate_hits ? cloud->options.max_candidate_hits : INT32_MAX;
}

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

/* The outputs of those that stop at one hit. */
enum { FOUND_FLAG = RAY_PORTS, FOUND_ID, FOUND_T };

RG_KERNEL rg_ray_batch rg_rays_in_cloud(const rg_job *job, const rg_surfel_cloud *cloud) {
    const rg_port_data *p = job->ports;
    rg_ray_batch rays = {&cloud->world, job->precision, p[RAY_ORIGINS], p[RAY_DIRECTIONS],
                         p[RAY_TMIN],   p[RAY_TMAX],    p[RAY_ACTIVE]};
    return rays;
}

/* A stage's search on a CUDA device. With RG_LAYERS it only counts them, into `counts`. */
void rg_launch_surfel_search(const rg_job *job, rg_surfel_goal goal, int32_t *counts,
                             rg_arena *arena);

/* The rest is for the host. */
rg_surfel_search rg_start_surfel_search(const rg_job *job, rg_surfel_goal goal);

/* Searches the rows [begin, end), under 2^31 of them, on the calling thread. */
void rg_search_surfels(void *search, int64_t begin, int64_t end);

#ifdef RG_BUILD
/* Sorts by t, then id. */
void RG_ENTRY(rg_sort_layers)(rg_layer_list *list, int count);
#endif

#endif
