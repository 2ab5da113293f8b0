/* The forward pass of rendering on the host. */
#include "surfels/blend.h"
#include "surfels/prefetch.h"

rg_kernel RG_ENTRY(rg_disc_kernel);

_Static_assert(sizeof(totals) <= sizeof((rg_layers *)0)->carried, "they go from walk to walk");

typedef struct blender {
    const rg_job *job;
    rg_job discs;
    scalar t[RG_PASS], alpha[RG_PASS], normals[3 * RG_PASS];
    uint32_t prefetched; /* ports */
    rg_layers waiting;   /* all those of one ray, unless the count is 0 */
    rg_layer_list list;
} blender;

static void blend_layers(blender *b, rg_layers *layers) {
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

/* A ray waits for the next one, by when its surfels have come into the cache. */
static void take_layers(void *taker, rg_layers *layers) {
    blender *b = taker;
    if (!b->prefetched || !layers->count || layers->before || !layers->last) {
        blend_layers(b, layers);
        return;
    }
    const rg_layer_list *list = layers->list;
    prefetch_surfels(b->job, b->prefetched, list->ids, layers->count);
    prefetch_basis(b->job, layers->row);
    if (listed_hits(b->job))
        prefetch_row(b->job->ports[RENDER_IDS].value, layers->row,
                     listed_hits(b->job) * (ptrdiff_t)sizeof(int32_t));
    if (b->waiting.count)
        blend_layers(b, &b->waiting);
    b->waiting.row = layers->row;
    b->waiting.count = layers->count;
    for (int32_t i = 0; i < layers->count; i += RG_SPAN) {
        memcpy(b->list.t + i, list->t + i, RG_SPAN * sizeof *list->t);
        memcpy(b->list.alpha + i, list->alpha + i, RG_SPAN * sizeof *list->alpha);
        memcpy(b->list.ids + i, list->ids + i, RG_SPAN * sizeof *list->ids);
    }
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
    b.prefetched = large_tables(b.job, blended_tables(b.job) | (b.discs.wanted ? DISC_TABLES : 0));
    b.waiting = (rg_layers){.last = true, .list = &b.list};
    rg_surfel_search search = rg_start_surfel_search(b.job, RG_LAYERS);
    search.take = take_layers;
    search.taker = &b;
    rg_search_surfels(&search, begin, end);
    if (b.waiting.count)
        blend_layers(&b, &b.waiting);
}
