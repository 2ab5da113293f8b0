/* The forward pass of rendering. */
#include "surfels/blend.h"

_Static_assert(sizeof(totals) <= sizeof((rg_layers *)0)->carried, "they go from walk to walk");

typedef struct blender {
    const rg_job *job;
    rg_job discs;
    scalar t[RG_PASS], alpha[RG_PASS], normals[3 * RG_PASS];
} blender;

static void write_totals(const rg_job *job, int64_t row, const totals *sums, int32_t count) {
    if (rg_wants(job, RENDER_INTENSITY) && !job->ports[VALUES].value)
        *value_at(job, RENDER_INTENSITY, row) = sums->alpha;
    if (shows_background(job, row))
        add_few_columns(value_at(job, RENDER_COLOR, row),
                        (weighted_hits){NULL, &sums->transmittance, 1},
                        value_at(job, BACKGROUND, row), 3, 3);
    if (rg_wants(job, RENDER_ALPHA))
        *value_at(job, RENDER_ALPHA, row) = sums->alpha;
    if (rg_wants(job, RENDER_TRANSMITTANCE))
        *value_at(job, RENDER_TRANSMITTANCE, row) = sums->transmittance;
    if (rg_wants(job, RENDER_DEPTH))
        *value_at(job, RENDER_DEPTH, row) = sums->alpha > 0 ? sums->depth / sums->alpha : INFINITY;
    for (int k = 0; k < 3 && rg_wants(job, RENDER_NORMAL); k++)
        value_at(job, RENDER_NORMAL, row)[k] = sums->alpha > 0 ? sums->normal[k] / sums->alpha : 0;
    if (rg_wants(job, RENDER_COUNT))
        ((int32_t *)job->ports[RENDER_COUNT].value)[row] = count;
    int32_t limit = ((const rg_surfel_cloud *)job->object)->options.max_candidate_hits;
    if (rg_wants(job, RENDER_FULL))
        ((uint8_t *)job->ports[RENDER_FULL].value)[row] = limit && count == limit;
}

static void list_ids(const rg_port_data *port, const rg_layers *layers) {
    int32_t *ids = (int32_t *)port->value + layers->row * port->width;
    if (!layers->before)
        memset(ids, 0xff, (size_t)port->width * sizeof *ids);
    int32_t count = RG_MIN(layers->count, port->width - layers->before);
    if (count > 0)
        memcpy(ids + layers->before, layers->list->ids, (size_t)count * sizeof *ids);
}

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
    if (!layers->before)
        *sums = (totals){1};
    scalar weights[RG_PASS];
    weigh_hits(sums, layers->count, RG_DOUBLE ? b->t : (const scalar *)layers->list->t,
               RG_DOUBLE ? b->alpha : (const scalar *)layers->list->alpha,
               rg_wants(job, RENDER_NORMAL) ? b->normals : NULL, weights, NULL);
#pragma GCC unroll 3
    for (int port = VALUES; port < VALUES + ATTRIBUTES; port++) {
        if (!rg_wants(job, rg_blend_of(port)))
            continue;
        scalar *out = value_at(job, rg_blend_of(port), row);
        if (!layers->before)
            clear_attribute(job, port, out);
        add_attribute(job, port, job->ports[port].value,
                      (weighted_hits){layers->list->ids, weights, layers->count},
                      rg_harmonics_in(job, port) ? value_at(job, RENDER_BASIS, row) : NULL, out);
    }
    if (rg_wants(job, RENDER_IDS) && job->ports[RENDER_IDS].width)
        list_ids(&job->ports[RENDER_IDS], layers);
    if (layers->last)
        write_totals(job, row, sums, layers->before + layers->count);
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
