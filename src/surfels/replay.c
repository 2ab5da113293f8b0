#include "surfels/replay.h"

#include <string.h>

RG_BUILDS(rg_range_function, rg_replay_surfels);
RG_BUILDS(rg_range_function, rg_add_surfel_terms);
RG_BUILDS(rg_range_function, rg_round_surfel_sums);

/* A chunk has at most this many rays and hits, or else one ray. */
enum { CHUNK_RAYS = 1 << 14, CHUNK_HITS = 1 << 16 };
enum { LEAST_RAYS = 64, MOST_RAYS = 512, LEAST_TERMS = 4096, MOST_OWNERS = 16 };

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

static void take_term_arrays(rg_replay *replay, size_t hits, rg_arena *arena) {
    const rg_job *job = replay->job;
    size_t size = rg_dtype_size(job->precision);
    size_t coefficients = (size_t)replay->most_rays * 3 * (size_t)rg_harmonics_in(job, COLORS);
    replay->coefficient_terms = rg_arena_take(arena, (coefficients + RG_SUM_COLUMNS) * size);
    replay->sum_rows = rg_arena_take(arena, (size_t)job->ports[CENTERS].length * sizeof(int32_t));
    for (uint32_t left = replay->discs.wanted & ~replay->discs.outputs; left; left &= left - 1) {
        rg_port_data *port = &replay->discs.ports[__builtin_ctz(left)];
        port->term_value = rg_arena_take(arena, hits * (size_t)port->width * size);
    }
}

void rg_start_replay(rg_replay *replay, const rg_render_batch *batch, rg_arena *arena) {
    const rg_job *job = &batch->job;
    int64_t surfels = job->ports[CENTERS].length, most_rays = RG_MIN(job->rows, CHUNK_RAYS);
    size_t most_hits = (size_t)RG_MIN(most_rays * surfels, RG_MAX(surfels, CHUNK_HITS));
    *replay = (rg_replay){job, .most_rays = (int32_t)most_rays, .discs = rg_disc_job(job),
                          .sums = &batch->sums};
    replay->starts = rg_arena_take(arena, (size_t)(most_rays + 1) * sizeof(int32_t));
    take_hit_arrays(replay, most_hits, arena);
    if (job->pass == RG_VJP)
        take_term_arrays(replay, most_hits, arena);
}

/* Makes the disc kernel's rays begin at the chunk. */
static void *from_first_row(const rg_replay *replay, int port, void *array) {
    const rg_port_data *data = &replay->job->ports[port];
    size_t row_bytes = (size_t)data->width * rg_dtype_size(replay->job->precision);
    bool stays = !array || data->broadcast;
    return stays ? array : (char *)array + (size_t)replay->first_row * row_bytes;
}

/* Takes as many of the rays from first_row up to `end` as fit. */
static void cut_chunk(rg_replay *replay, int64_t end) {
    const rg_job *job = replay->job;
    int32_t most_rays = (int32_t)RG_MIN(end - replay->first_row, replay->most_rays);
    int32_t rays = 0, hits = 0;
    for (replay->starts[0] = 0; rays < most_rays; replay->starts[++rays] = hits) {
        hits += rg_saved_count(job, replay->first_row + rays);
        if (hits > CHUNK_HITS && rays)
            break;
    }
    replay->rays = rays;
    for (int port = RAY_ORIGINS; port <= RAY_DIRECTIONS; port++) {
        rg_port_data *data = &replay->discs.ports[port];
        data->value = from_first_row(replay, port, job->ports[port].value);
        data->derivative = from_first_row(replay, port, job->ports[port].derivative);
    }
}

rg_status rg_replay_batch(rg_replay *replay) {
    const rg_job *job = replay->job;
    int64_t end = job->chunk_first + job->chunk_rows, surfels = job->ports[CENTERS].length;
    bool sums = replay->sums->width && surfels;
    if (sums && job->chunk_first % RG_ROUND_RAYS == 0) {
        memset(replay->sum_rows, 0xff, (size_t)surfels * sizeof *replay->sum_rows);
        atomic_store(&replay->rows_in_use, 0);
    }
    while (replay->first_row < end) {
        cut_chunk(replay, end);
        (void)rg_for_each(replay->rays, rg_grain(replay->rays, LEAST_RAYS, MOST_RAYS),
                          BUILD(rg_replay_surfels, job), replay, NULL);
        if (atomic_load(&replay->mismatched))
            return RG_FAIL(RG_INVALID_ARGUMENT, RG_SAVED_LAYERS " " RG_FOREIGN_LAYERS);
        int useful = RG_MIN(replay->starts[replay->rays] / LEAST_TERMS + 1, MOST_OWNERS);
        replay->owners = sums ? RG_MIN(rg_get_num_threads(), useful) : 0;
        (void)rg_for_each(replay->owners, 1, BUILD(rg_add_surfel_terms, job), replay, NULL);
        replay->first_row += replay->rays;
        RG_TRY(rg_report_progress(&job->watch, (double)replay->first_row / (double)job->rows));
    }
    if (sums && (end == job->rows || end % RG_ROUND_RAYS == 0))
        (void)rg_for_each(surfels, rg_grain(surfels, LEAST_TERMS, INT32_MAX),
                          BUILD(rg_round_surfel_sums, job), replay, NULL);
    return RG_OK;
}
