/* Rendering is one procedure with three passes. The forward pass blends layers as the search finds
 * them. Derivative passes take them from the saved ids, or search again for the rays that have more
 * than were saved. */
#ifndef RG_SURFELS_RENDER_H
#define RG_SURFELS_RENDER_H

#include "surfels/sums.h"

RG_KERNEL bool rg_wants(const rg_job *job, int port) { return job->wanted >> port & 1; }

/* How many harmonics the attribute at this port uses; 0 if it has none. */
RG_KERNEL int rg_harmonics_in(const rg_job *job, int port) {
    if (port != COLORS || !job->ports[RENDER_BASIS].width)
        return 0;
    int stored = job->ports[COLORS].width / 3;
    int side =
        1 + (stored > 1) + (stored > 4) + (stored > 9) - (int)job->options[RENDER_DEGREES_LEFT_OUT];
    return side * side;
}

/* Values, colors and features blend into the first three outputs. */
RG_KERNEL int rg_blend_of(int port) { return port - VALUES + RENDER_INTENSITY; }

/* A job for the disc kernel on the rays and surfels of a rendering, as yet without hits. */
rg_job rg_disc_job(const rg_job *render);

/* A derivative pass takes a batch of rays at a time: job.chunk_rows from job.chunk_first on. Where
 * a VJP's rays share one origin, direction or background, each leaves its term in that port. */
typedef struct rg_render_batch {
    rg_job job;
    rg_surfel_sums sums;
} rg_render_batch;

rg_status rg_differentiate_render(const rg_job *job, rg_arena *arena);

/* On a CUDA device: the forward pass, and a batch of a derivative pass, which is a whole round. */
void rg_launch_surfel_blend_f32(const rg_job *job, rg_arena *arena);
void rg_launch_surfel_blend_f64(const rg_job *job, rg_arena *arena);
void rg_launch_surfel_replay_f32(const rg_render_batch *batch, rg_arena *arena);
void rg_launch_surfel_replay_f64(const rg_render_batch *batch, rg_arena *arena);

#define RG_SAVED_LAYERS "candidate_count and surfel_ids"
#define RG_FOREIGN_LAYERS "are not those of these rays in this cloud"

/* A saved count may be anything. */
RG_KERNEL int32_t rg_saved_count(const rg_job *job, int64_t row) {
    int32_t count = ((const int32_t *)job->ports[RENDER_COUNT].value)[row];
    return RG_MIN(RG_MAX(count, 0), (int32_t)job->ports[CENTERS].length);
}

/* Whether a derivative goes through the hits' t, alpha and normals. */
RG_KERNEL bool rg_reaches_discs(const rg_job *job) { return job->wanted & (RG_BIT(VALUES) - 1); }

#endif
