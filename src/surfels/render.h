/* Rendering is one procedure with three passes. The forward pass blends layers as the search finds
 * them. Derivative passes take a chunk of rays at a time, and list its hits one ray after another:
 * from the saved ids, or by searching again for the rays that have more hits than were saved. */
#ifndef RG_SURFELS_RENDER_H
#define RG_SURFELS_RENDER_H

#include "surfels/sums.h"

#include <stdatomic.h>

static inline bool rg_wants(const rg_job *job, int port) { return job->wanted >> port & 1; }

/* How many harmonics the attribute at this port uses; 0 if it has none. */
static inline int rg_harmonics_in(const rg_job *job, int port) {
    if (port != COLORS || !job->ports[RENDER_BASIS].width)
        return 0;
    int stored = job->ports[COLORS].width / 3;
    int side =
        1 + (stored > 1) + (stored > 4) + (stored > 9) - (int)job->options[RENDER_DEGREES_LEFT_OUT];
    return side * side;
}

/* Values, colors and features blend into the first three outputs. */
static inline int rg_blend_of(int port) { return port - VALUES + RENDER_INTENSITY; }

/* A job for the disc kernel on the rays and surfels of a rendering, as yet without hits. */
rg_job rg_disc_job(const rg_job *render);

/* One chunk. Rays are numbered from its first, and all arrays but `starts` have a row per hit. */
typedef struct rg_replay {
    const rg_job *job;
    int64_t first_row;
    int32_t *starts; /* each ray's first hit, and then the number of hits */
    rg_job discs;    /* its ports hold the ids, rays, t, alpha and normals, and their derivatives */
    void *weights, *scratch[2];
    atomic_bool mismatched;

    /* In a VJP: */
    rg_scatter ray_sums[BACKGROUND + 1]; /* by port, for the inputs that have a row per ray */
    rg_surfel_sums surfel_sums;
    void *coefficient_terms; /* by ray: the gradient of the blended harmonics' coefficients */
} rg_replay;

rg_status rg_differentiate_render(const rg_job *job, rg_arena *arena);

#endif
