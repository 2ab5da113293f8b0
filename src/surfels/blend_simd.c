/* The forward pass of rendering on the host. */
#include "surfels/blend.h"

rg_kernel RG_ENTRY(rg_disc_kernel);

_Static_assert(sizeof(totals) <= sizeof((rg_layers *)0)->carried, "they go from walk to walk");

typedef struct blender {
    const rg_job *job;
    rg_job discs;
    scalar t[RG_PASS], alpha[RG_PASS], normals[3 * RG_PASS];
} blender;

static void blend_layers(void *taker, rg_layers *layers) {
    blender *b = taker;
    const rg_job *job = b->job;
    int64_t row = layers->row;
    if (b->discs.wanted) {
        b->discs.ports[RAY_ORIGINS].value = value_at(job, RAY_ORIGINS, row);
        b->discs.ports[RAY_DIRECTIONS].value = value_at(job, RAY_DIRECTIONS, row);
        b->discs.ports[DISC_ID].value = (void *)layers->list->ids;
        RG_ENTRY(rg_disc_kernel)(&b->discs, 0, layers->count);
    }
    totals *sums = (totals *)layers->carried;
    scalar weights[RG_PASS];
    layer_run run = {layers->count,
                     layers->list->ids,
                     RG_DOUBLE ? b->t : (const scalar *)layers->list->t,
                     RG_DOUBLE ? b->alpha : (const scalar *)layers->list->alpha,
                     rg_wants(job, RENDER_NORMAL) ? b->normals : NULL,
                     weights};
    blend_run(job, row, &run, layers->before, sums);
    if (layers->last)
        write_totals(job, job->object, row, sums, layers->before + layers->count);
}

/* In float32 the search's t and alpha are the results. */
void RG_ENTRY(rg_blend_surfels)(void *data, int64_t begin, int64_t end) {
    blender b;
    b.job = data;
    b.discs = rg_disc_job(b.job);
    b.discs.wanted = (RG_DOUBLE ? RG_BIT(DISC_T) | RG_BIT(DISC_ALPHA) : 0) |
                     (rg_wants(b.job, RENDER_NORMAL) ? RG_BIT(DISC_N) : 0);
    b.discs.ports[RAY_ORIGINS].broadcast = b.discs.ports[RAY_DIRECTIONS].broadcast = true;
    b.discs.ports[DISC_T].value = b.t;
    b.discs.ports[DISC_ALPHA].value = b.alpha;
    b.discs.ports[DISC_N].value = b.normals;
    rg_surfel_search search = rg_start_surfel_search(b.job, RG_LAYERS);
    search.take = blend_layers;
    search.taker = &b;
    rg_search_surfels(&search, begin, end);
}
