/* A derivative pass on the host, for a range of a chunk's rays. */
#include "surfels/blend_derivatives.h"
#include "surfels/hit_lanes.h"
#include "surfels/prefetch.h"
#include "surfels/replay.h"

rg_kernel RG_ENTRY(rg_disc_kernel);

enum { HITS_AT_A_TIME = 256, RAYS_AHEAD = 16 };

static void list_found_layers(void *taker, rg_layers *layers) {
    rg_replay *replay = taker;
    int32_t first = replay->starts[layers->row - replay->first_row] + layers->before;
    memcpy((int32_t *)replay->discs.ports[DISC_ID].value + first, layers->list->ids,
           (size_t)layers->count * sizeof(int32_t));
}

/* Copying whole spans is quicker, where there is room for what they hold past the end. */
RG_KERNEL bool fits_in_spans(int32_t count, int32_t room) {
    return count <= room / RG_SPAN * RG_SPAN;
}

/* Returns false if the saved counts and ids cannot be those of these rays. */
static bool list_hits(rg_replay *replay, int64_t begin, int64_t end) {
    const rg_job *job = replay->job;
    const rg_port_data *saved = &job->ports[RENDER_IDS];
    int32_t *restrict ids = replay->discs.ports[DISC_ID].value;
    int32_t *restrict rays = replay->discs.ports[DISC_RAY].value;
    bool complete = true, fine = true;
    for (int64_t ray = begin; ray < end; ray++) {
        int32_t first = replay->starts[ray], count = replay->starts[ray + 1] - first;
        int64_t row = (replay->first_row + ray) * saved->width;
        complete &= count <= saved->width;
        if (saved->width && ray + RAYS_AHEAD < end)
            __builtin_prefetch((const int32_t *)saved->value + row +
                               (int64_t)RAYS_AHEAD * saved->width);
        if (fits_in_spans(count, saved->width) &&
            fits_in_spans(count, replay->starts[end] - first)) {
            for (int32_t i = 0; i < count; i += RG_SPAN) {
                memcpy(ids + first + i, (const int32_t *)saved->value + row + i,
                       RG_SPAN * sizeof *ids);
                for (int k = 0; k < RG_SPAN; k += RG_LANES)
                    store_int_lanes(rays + first + i + k, splat_int((int32_t)ray));
            }
            continue;
        }
        for (int32_t i = 0; i < count; i++) {
            ids[first + i] = count <= saved->width ? ((const int32_t *)saved->value)[row + i] : -1;
            rays[first + i] = (int32_t)ray;
        }
    }
    if (!complete) {
        rg_surfel_search search = rg_start_surfel_search(job, RG_LAYERS);
        search.limits = job->ports[RENDER_COUNT].value;
        search.known_layers = saved->width;
        search.take = list_found_layers;
        search.taker = replay;
        rg_search_surfels(&search, replay->first_row + begin, replay->first_row + end);
    }
    for (int32_t hit = replay->starts[begin], last = replay->starts[end]; hit < last; hit++)
        fine &= (uint32_t)ids[hit] < (uint32_t)job->ports[CENTERS].length;
    return fine;
}

RG_KERNEL void differentiate_ray(const rg_replay *replay, int64_t ray) {
    const rg_job *job = replay->job, *discs = &replay->discs;
    int32_t first = replay->starts[ray];
    bool with_normals = rg_wants(job, RENDER_NORMAL);
    layer_run run = {replay->starts[ray + 1] - first,
                     (const int32_t *)discs->ports[DISC_ID].value + first,
                     value_at(discs, DISC_T, first),
                     value_at(discs, DISC_ALPHA, first),
                     with_normals ? value_at(discs, DISC_N, first) : NULL,
                     (scalar *)replay->weights + first,
                     (scalar *)replay->scratch[0] + first};
    run_derivatives d = {derivative_at(discs, DISC_T, first),
                         derivative_at(discs, DISC_ALPHA, first),
                         with_normals ? derivative_at(discs, DISC_N, first) : NULL,
                         (scalar *)replay->scratch[1] + first};
    totals sums = {1}, rates;
    weigh_hits(&sums, &run);
    layered_ray r = layered_ray_of(job, replay->first_row + ray, &sums);
    if (job->pass == RG_JVP) {
        start_ray_jvp(&r, &rates);
        run_jvp(&r, &run, &d, &rates);
        finish_ray_jvp(&r, &rates);
        return;
    }
    scalar *coefficients =
        (scalar *)replay->coefficient_terms + ray * 3 * rg_harmonics_in(job, COLORS);
    scalar behind = start_ray_vjp(&r, run.count, coefficients);
    run_vjp(&r, &run, &d, coefficients, &behind);
}

/* From back to front, as a device meets the hits. */
static void sum_ray_terms(const rg_replay *replay, int port, int64_t begin, int64_t end) {
    const scalar *terms = replay->discs.ports[port].term_value;
    for (int64_t ray = begin; ray < end; ray++) {
        double sum[3] = {0, 0, 0};
        for (int64_t hit = replay->starts[ray + 1] - 1; hit >= replay->starts[ray]; hit--)
            for (int k = 0; k < 3; k++)
                sum[k] += terms[3 * hit + k];
        write_ray_gradient(replay->job, port, replay->first_row + ray, sum);
    }
}

/* Meanwhile it prefetches as many of the following hits, which are listed up to `listed`. */
static void differentiate_rays(const rg_replay *replay, int64_t begin, int64_t end,
                               int32_t listed) {
    const int32_t *ids = replay->discs.ports[DISC_ID].value, *starts = replay->starts;
    uint32_t tables = large_tables(replay->job, DISC_TABLES | blended_tables(replay->job));
    for (int64_t ray = begin; ray < end; ray++) {
        int32_t from = starts[end] + RG_MIN(starts[ray] - starts[begin], listed - starts[end]);
        int32_t count = RG_MIN(starts[ray + 1] - starts[ray], listed - from);
        if (count)
            prefetch_surfels(replay->job, tables, ids + from, count);
        prefetch_basis(replay->job,
                       RG_MIN(replay->first_row + ray + RAYS_AHEAD, replay->job->rows - 1));
        differentiate_ray(replay, ray);
    }
}

static void rays_jvp(const rg_replay *replay, int64_t begin, int64_t end, int32_t listed) {
    rg_job values = replay->discs;
    values.pass = RG_FORWARD;
    values.wanted = values.outputs;
    RG_ENTRY(rg_disc_kernel)(&values, replay->starts[begin], replay->starts[end]);
    RG_ENTRY(rg_disc_kernel)(&replay->discs, replay->starts[begin], replay->starts[end]);
    differentiate_rays(replay, begin, end, listed);
}

/* Only a ray with more hits than are kept has them crossed twice. */
static void rays_vjp(const rg_replay *replay, int64_t begin, int64_t end, int32_t listed) {
    const rg_job *discs = &replay->discs;
    int32_t first = replay->starts[begin], last = replay->starts[end];
    disc_hit kept[HITS_AT_A_TIME / RG_LANES];
    for (int32_t hit = first; hit < last; hit += RG_LANES) {
        disc_hit *h = &kept[(hit - first) % HITS_AT_A_TIME / RG_LANES];
        cross_hits(discs, hit, RG_MIN(last - hit, RG_LANES), h);
        write_hits(discs, hit, RG_MIN(last - hit, RG_LANES), h);
    }
    differentiate_rays(replay, begin, end, listed);
    if (!rg_reaches_discs(replay->job))
        return;
    for (int32_t hit = first; hit < last; hit += RG_LANES) {
        disc_hit *h = &kept[(hit - first) % HITS_AT_A_TIME / RG_LANES];
        if (last - first > HITS_AT_A_TIME)
            cross_hits(discs, hit, RG_MIN(last - hit, RG_LANES), h);
        write_terms(discs, hit, RG_MIN(last - hit, RG_LANES), h);
    }
    for (int port = RAY_ORIGINS; port <= RAY_DIRECTIONS; port++)
        if (rg_wants(replay->job, port))
            sum_ray_terms(replay, port, begin, end);
}

/* A few rays at a time, so that their surfels stay in the cache from one step to the next. */
void RG_ENTRY(rg_replay_surfels)(void *data, int64_t begin, int64_t end) {
    rg_replay *replay = data;
    if (!list_hits(replay, begin, end)) {
        atomic_store(&replay->mismatched, true);
        return;
    }
    const int32_t *starts = replay->starts;
    for (int64_t first = begin, last = begin; first < end; first = last) {
        last++;
        while (last < end && starts[last + 1] - starts[first] <= HITS_AT_A_TIME)
            last++;
        (replay->job->pass == RG_JVP ? rays_jvp : rays_vjp)(replay, first, last, starts[end]);
    }
}
