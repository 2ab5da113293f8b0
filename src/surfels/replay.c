/* Cuts a derivative pass of rendering into chunks, and sums their gradients. */
#include "surfels/render.h"

RG_BUILDS(rg_range_function, rg_replay_surfels);
RG_BUILDS(rg_range_function, rg_clear_surfel_sums);
RG_BUILDS(rg_range_function, rg_add_surfel_terms);
RG_BUILDS(rg_range_function, rg_round_surfel_sums);

/* A chunk has at most this many rays and hits, or else one ray. */
enum { CHUNK_RAYS = 1 << 14, CHUNK_HITS = 1 << 16 };
enum { LEAST_RAYS = 64, MOST_RAYS = 512, LEAST_TERMS = 4096, MOST_OWNERS = 16 };

static const int ray_ports[] = {RAY_ORIGINS, RAY_DIRECTIONS, BACKGROUND};

#define BUILD(name, job) name[rg_simd_level()][(job)->precision == RG_FLOAT64]

static void take_hit_arrays(rg_replay *replay, size_t hits, rg_arena *arena) {
    const rg_job *job = replay->job;
    size_t column = hits * rg_dtype_size(job->precision);
    rg_job *discs = &replay->discs;
    discs->outputs =
        RG_BIT(DISC_T) | RG_BIT(DISC_ALPHA) | (rg_wants(job, RENDER_NORMAL) ? RG_BIT(DISC_N) : 0);
    discs->wanted = discs->outputs | (job->wanted & (RG_BIT(VALUES) - 1));
    discs->pass = job->pass;
    for (uint32_t left = discs->outputs; left; left &= left - 1) {
        rg_port_data *port = &discs->ports[__builtin_ctz(left)];
        port->value = rg_arena_take(arena, column * (size_t)port->width);
        port->derivative = rg_arena_take(arena, column * (size_t)port->width);
    }
    discs->ports[DISC_ID].value = rg_arena_take(arena, hits * sizeof(int32_t));
    discs->ports[DISC_RAY].value = rg_arena_take(arena, hits * sizeof(int32_t));
    replay->weights = rg_arena_take(arena, column);
    for (int k = 0; k < 2; k++)
        replay->scratch[k] = rg_arena_take(arena, column);
}

/* A ray's own gradient is complete within its chunk, unless it is broadcast. */
static void reserve_ray_sums(rg_replay *replay, int64_t rays, int64_t hits, rg_arena *arena) {
    const rg_job *job = replay->job;
    for (int k = 0; k < 3; k++) {
        int port = ray_ports[k];
        const rg_port_data *data = &job->ports[port];
        rg_scatter *sum = &replay->ray_sums[port];
        if (!rg_wants(job, port) || !data->length)
            continue;
        *sum = (rg_scatter){data->derivative, data->broadcast ? 1 : rays, 3, job->precision, 1};
        rg_scatter_reserve(sum, port == BACKGROUND ? rays : hits, data->broadcast, arena);
        if (port != BACKGROUND) {
            replay->discs.ports[port].term_index = sum->term_index;
            replay->discs.ports[port].term_value = sum->term_value;
        }
    }
}

static void reserve_surfel_sums(rg_replay *replay, size_t rays, size_t hits, rg_arena *arena) {
    const rg_job *job = replay->job;
    size_t size = rg_dtype_size(job->precision);
    int coefficients = 3 * rg_harmonics_in(job, COLORS);
    replay->coefficient_terms = rg_arena_take(arena, rays * (size_t)coefficients * size);
    int32_t *unread_ids = rg_arena_take(arena, hits * sizeof(int32_t));
    rg_port_data *discs = replay->discs.ports;
    rg_surfel_sums *sums = &replay->surfel_sums;
    *sums = (rg_surfel_sums){
        .ids = discs[DISC_ID].value, .rays = discs[DISC_RAY].value, .weights = replay->weights};
    for (int port = CENTERS; port <= FEATURES; port++) {
        const rg_port_data *target = &job->ports[port];
        if (!rg_wants(job, port) || !target->width)
            continue;
        rg_summand summand = {target, NULL, port >= VALUES, target->width, sums->width};
        if (!summand.by_ray) {
            discs[port].term_index = unread_ids;
            summand.terms = discs[port].term_value =
                rg_arena_take(arena, hits * (size_t)target->width * size);
        } else if (rg_harmonics_in(job, port)) {
            summand.width = coefficients;
        }
        sums->summands[sums->count++] = summand;
        sums->width += summand.width;
    }
    sums->totals =
        rg_arena_take(arena, (size_t)(job->ports[CENTERS].length * sums->width) * sizeof(double));
}

/* Sets the starts of the rays from first_row on that fit a chunk, and returns how many do. */
static int32_t cut_chunk(rg_replay *replay) {
    const rg_job *job = replay->job;
    const int32_t *counts = job->ports[RENDER_COUNT].value;
    int32_t most_rays = (int32_t)RG_MIN(job->rows - replay->first_row, CHUNK_RAYS);
    int32_t surfels = (int32_t)job->ports[CENTERS].length, rays = 0, hits = 0;
    for (replay->starts[0] = 0; rays < most_rays; replay->starts[++rays] = hits) {
        hits += RG_MIN(RG_MAX(counts[replay->first_row + rays], 0), surfels);
        if (hits > CHUNK_HITS && rays)
            break;
    }
    return rays;
}

/* Makes a port that has a row per ray begin at the chunk. */
static void *from_first_row(const rg_replay *replay, int port, void *array) {
    const rg_port_data *data = &replay->job->ports[port];
    size_t row_bytes = (size_t)data->width * rg_dtype_size(replay->job->precision);
    bool stays = !array || data->broadcast;
    return stays ? array : (char *)array + (size_t)replay->first_row * row_bytes;
}

static void add_ray_sums(const rg_replay *replay, int32_t rays, bool last) {
    for (int k = 0; k < 3; k++) {
        int port = ray_ports[k];
        rg_scatter sum = replay->ray_sums[port];
        bool spans = replay->job->ports[port].broadcast;
        if (!sum.target)
            continue;
        sum.target = from_first_row(replay, port, sum.target);
        sum.length = spans ? 1 : rays;
        rg_scatter_add(&sum, port == BACKGROUND ? rays : replay->starts[rays],
                       !replay->first_row || !spans, last || !spans, &(rg_arena){0});
    }
}

static void add_surfel_sums(rg_replay *replay, int32_t rays, bool last) {
    const rg_job *job = replay->job;
    rg_surfel_sums *sums = &replay->surfel_sums;
    if (!sums->count)
        return;
    for (rg_summand *s = sums->summands; s < sums->summands + sums->count; s++) {
        int port = (int)(s->target - job->ports), blend = rg_blend_of(port);
        if (s->by_ray)
            s->terms = rg_harmonics_in(job, port)
                           ? replay->coefficient_terms
                           : from_first_row(replay, blend, job->ports[blend].derivative);
    }
    int64_t surfels = job->ports[CENTERS].length, grain = rg_grain(surfels, LEAST_TERMS, INT32_MAX);
    if (!replay->first_row)
        (void)rg_for_each(surfels, grain, BUILD(rg_clear_surfel_sums, job), sums, NULL);
    sums->hits = replay->starts[rays];
    sums->owners = RG_MIN(RG_MIN(rg_get_num_threads(), MOST_OWNERS), sums->hits / LEAST_TERMS + 1);
    (void)rg_for_each(sums->owners, 1, BUILD(rg_add_surfel_terms, job), sums, NULL);
    if (last)
        (void)rg_for_each(surfels, grain, BUILD(rg_round_surfel_sums, job), sums, NULL);
}

rg_status rg_differentiate_render(const rg_job *job, rg_arena *arena) {
    rg_replay replay = {job, .discs = rg_disc_job(job)};
    int64_t surfels = job->ports[CENTERS].length, most_rays = RG_MIN(job->rows, CHUNK_RAYS);
    int64_t most_hits = RG_MIN(most_rays * surfels, RG_MAX(surfels, CHUNK_HITS));
    replay.starts = rg_arena_take(arena, (size_t)(most_rays + 1) * sizeof(int32_t));
    take_hit_arrays(&replay, (size_t)most_hits, arena);
    if (job->pass == RG_VJP) {
        reserve_ray_sums(&replay, most_rays, most_hits, arena);
        reserve_surfel_sums(&replay, (size_t)most_rays, (size_t)most_hits, arena);
    }
    for (bool last = arena->measuring; !last;) {
        int32_t rays = cut_chunk(&replay);
        for (int port = RAY_ORIGINS; port <= RAY_DIRECTIONS; port++) {
            rg_port_data *data = &replay.discs.ports[port];
            data->value = from_first_row(&replay, port, job->ports[port].value);
            data->derivative = from_first_row(&replay, port, job->ports[port].derivative);
        }
        (void)rg_for_each(rays, rg_grain(rays, LEAST_RAYS, MOST_RAYS),
                          BUILD(rg_replay_surfels, job), &replay, NULL);
        if (atomic_load(&replay.mismatched))
            return RG_FAIL(RG_INVALID_ARGUMENT, "candidate_count and surfel_ids are not those of "
                                                "these rays in this cloud");
        last = replay.first_row + rays == job->rows;
        add_ray_sums(&replay, rays, last);
        add_surfel_sums(&replay, rays, last);
        replay.first_row += rays;
        RG_TRY(rg_report_progress(&job->watch,
                                  last ? 1 : (double)replay.first_row / (double)job->rows));
    }
    return RG_OK;
}
