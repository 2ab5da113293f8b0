/* Cuts a derivative pass of rendering into batches, on any device. */
#include "surfels/replay.h"

static const int ray_ports[] = {RAY_ORIGINS, RAY_DIRECTIONS, BACKGROUND};

static int32_t padded(int32_t columns, const rg_arena *arena) {
    return arena->queue ? columns
                        : (columns + RG_SUM_COLUMNS - 1) / RG_SUM_COLUMNS * RG_SUM_COLUMNS;
}

static rg_surfel_sums reserve_surfel_sums(const rg_job *job, rg_arena *arena) {
    rg_surfel_sums sums = {0};
    for (int port = CENTERS; port <= FEATURES; port++) {
        if (!rg_wants(job, port) || rg_harmonics_in(job, port))
            continue;
        sums.summands[port] = (rg_summand){job->ports[port].width, sums.plain};
        sums.plain += job->ports[port].width;
    }
    sums.width = padded(sums.plain, arena);
    if (rg_wants(job, COLORS) && rg_harmonics_in(job, COLORS)) {
        sums.summands[COLORS] = (rg_summand){3 * rg_harmonics_in(job, COLORS), sums.width};
        sums.width += padded(sums.summands[COLORS].width, arena);
    }
    size_t words = (size_t)(job->ports[CENTERS].length * sums.width) *
                   RG_SUM_WORDS(job->precision == RG_FLOAT64);
    if (!arena->queue || !arena->queue->allow_nondeterministic)
        sums.words = rg_arena_take(arena, words * sizeof(double));
    return sums;
}

/* Returns how many of the rays' inputs have one row for all, and so need a sum. */
static int reserve_ray_sums(rg_job *job, int64_t batch_rows, rg_scatter *sums, rg_arena *arena) {
    int count = 0;
    for (int k = 0; k < 3; k++) {
        rg_port_data *port = &job->ports[ray_ports[k]];
        if (!rg_wants(job, ray_ports[k]) || !port->broadcast)
            continue;
        rg_scatter *sum = &sums[count++];
        *sum = (rg_scatter){port->derivative, 1, 3, job->precision, 1};
        rg_scatter_reserve(sum, batch_rows, job->rows > batch_rows, arena);
        rg_fill(arena, sum->term_index, 0, (size_t)batch_rows * sizeof *sum->term_index);
        port->term_value = sum->term_value;
    }
    return count;
}

rg_status rg_differentiate_render(const rg_job *job, rg_arena *arena) {
    rg_render_batch batch = {*job};
    rg_scatter ray_sums[3];
    int64_t batch_rows = RG_MIN(job->rows, arena->queue ? RG_ROUND_RAYS : RG_CHUNK_ROWS);
    int shared = 0;
    if (job->pass == RG_VJP) {
        batch.sums = reserve_surfel_sums(job, arena);
        shared = reserve_ray_sums(&batch.job, batch_rows, ray_sums, arena);
    }
    rg_replay replay;
    if (!arena->queue)
        rg_start_replay(&replay, &batch, arena);
    batch.job.chunk_first = 0;
    for (bool last = arena->measuring; !last; batch.job.chunk_first += batch_rows) {
        batch.job.chunk_rows = RG_MIN(job->rows - batch.job.chunk_first, batch_rows);
        last = batch.job.chunk_first + batch.job.chunk_rows == job->rows;
        if (arena->queue)
            (job->precision == RG_FLOAT64 ? rg_launch_surfel_replay_f64
                                          : rg_launch_surfel_replay_f32)(&batch, arena);
        else
            RG_TRY(rg_replay_batch(&replay));
        for (int k = 0; k < shared; k++)
            rg_scatter_add(&ray_sums[k], batch.job.chunk_rows, !batch.job.chunk_first, last, arena);
    }
    return RG_OK;
}
