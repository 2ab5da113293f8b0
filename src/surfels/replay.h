/* The host cuts a batch of a derivative pass into chunks, and lists their hits ray after ray. */
#ifndef RG_SURFELS_REPLAY_H
#define RG_SURFELS_REPLAY_H

#include "surfels/render.h"

#include <stdatomic.h>

/* The host pads a row of sums to a multiple of this. */
enum { RG_SUM_COLUMNS = 8 };

/* One chunk. Rays are numbered from its first, and arrays have a row per hit unless noted. */
typedef struct rg_replay {
    const rg_job *job;
    int64_t first_row;
    int32_t rays, most_rays;
    int32_t *starts; /* each ray's first hit, and then the number of hits */
    rg_job discs;    /* its ports hold the ids, rays, t, alpha and normals, and their derivatives */
    void *weights, *scratch[2];
    atomic_bool mismatched;

    /* In a VJP: */
    void *coefficient_terms; /* by ray: the gradient of the blended harmonics' coefficients */
    const rg_surfel_sums *sums;
    int owners;
    /* A surfel gets the next row of sums at its first hit, since many are never seen. */
    int32_t *sum_rows; /* by surfel, or -1 */
    atomic_int rows_in_use;
} rg_replay;

/* Takes the memory for all of a job's batches. The batch must stay where it is. */
void rg_start_replay(rg_replay *replay, const rg_render_batch *batch, rg_arena *arena);
rg_status rg_replay_batch(rg_replay *replay);

#endif
