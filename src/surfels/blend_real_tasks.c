/* The forward pass of rendering on a CUDA device, with a ray to each thread. */
#include "backend/task.h"
#include "surfels/spans.h"

typedef struct blending {
    rg_job job;
    rg_surfel_cloud cloud;
    int32_t *counts; /* in float64, from a float32 search that goes first */
} blending;

RG_KERNEL void blend_ray(const blending *b, int64_t row) {
    span_memory memory;
    span_reader s = open_spans(&b->job, &b->cloud, row,
                               RG_DOUBLE ? b->counts[row] : rg_most_layers(&b->cloud), &memory);
    totals sums;
    int32_t count = 0;
    s.run.before = NULL;
    do {
        read_span(&s, true);
        blend_run(&b->job, row, &s.run, count, &sums);
        count += s.run.count;
    } while (s.place.left);
    write_totals(&b->job, &b->cloud, row, &sums, count);
}

RG_TASK(blend_ray, blending)

#if RG_HOST
void RG_ENTRY(rg_launch_surfel_blend)(const rg_job *job, rg_arena *arena) {
    blending b = {*job, *(const rg_surfel_cloud *)job->object};
    if (RG_DOUBLE) {
        b.counts = rg_arena_take(arena, (size_t)job->rows * sizeof *b.counts);
        rg_launch_surfel_search(job, RG_LAYERS, b.counts, arena);
    }
    launch_blend_ray(arena, job->rows, &b);
}
#endif
