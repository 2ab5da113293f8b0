#include "backend/task.h"
#include "propagate/coverage.h"

typedef struct crossing_list {
    const int32_t *cells;
    int32_t *list, first_term;
} crossing_list;

RG_KERNEL void list_cover_crossing(const crossing_list *c, int64_t i) {
    c->list[2 * i] = c->first_term + (int32_t)i;
    c->list[2 * i + 1] = c->cells[i];
}

RG_TASK(list_cover_crossing, crossing_list)

typedef struct cover_results {
    const void *sums;
    void *gain, *error;
    rg_dtype precision;
} cover_results;

RG_KERNEL void write_cover_results(const cover_results *c, int64_t cell) {
    if (c->gain)
        rg_write_real(c->gain, c->precision, cell, rg_read_real(c->sums, c->precision, 2 * cell));
    if (c->error)
        rg_write_real(c->error, c->precision, cell,
                      sqrt(rg_read_real(c->sums, c->precision, 2 * cell + 1)) / COVER_MAGNIFIER);
}

RG_TASK(write_cover_results, cover_results)

#if RG_HOST
#include "propagate/coverage_run.h"

enum { MOST_CELLS = 1 << 28, MOST_FACES = 1 << 29, MOST_ANTENNAS = 1 << 14, MOST_SLANTS = 64 };

/* Each antenna has a term in a ray's gradient, so large arrays get short flights. */
enum { ANTENNAS_IN_FULL_FLIGHT = 16 };

static int64_t antennas_in(const rg_dims *dims) { return rg_dim(dims, 'P') * rg_dim(dims, 'A'); }

static rg_status resolve_antenna(rg_plan *plan) {
    const rg_dims *dims = &plan->dims;
    if (!antennas_in(dims) || antennas_in(dims) > MOST_ANTENNAS || rg_dim(dims, 'P') > MOST_SLANTS)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a map's transmitter has 1 to %d antennas, of at most %d slants, not %lld "
                       "slants of %lld elements",
                       MOST_ANTENNAS, MOST_SLANTS, (long long)rg_dim(dims, 'P'),
                       (long long)rg_dim(dims, 'A'));
    int64_t zeniths = rg_dim(dims, 'T'), azimuths = rg_dim(dims, 'H');
    if ((plan->given & RG_ARRAY_BIT(COVER_ARRAY_TABLE)) &&
        (zeniths < 2 || !azimuths || RG_MAX(zeniths, azimuths) > 32768))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "table must have 2 to 32768 zeniths and 1 to 32768 azimuths");
    return RG_OK;
}

rg_status rg_resolve_cover(const rg_call *call, rg_plan *plan) {
    const double *options = call->options;
    double cells = options[COVER_COLUMNS] * options[COVER_ROWS];
    int64_t faces = rg_dim(&plan->dims, 'G');
    if (cells > MOST_CELLS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "the map has %.0f by %.0f cells; the limit is 2^28",
                       options[COVER_COLUMNS], options[COVER_ROWS]);
    if (faces > MOST_FACES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "a map's scene may have 2^29 faces at most");
    if (!(plan->given & RG_ARRAY_BIT(COVER_ARRAY_RECTANGLE)) && cells > (double)faces)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "without a rectangle the %.0f cells are faces, but the scene has only %lld",
                       cells, (long long)faces);
    if (options[COVER_PART] >= options[COVER_PARTS])
        return RG_FAIL(RG_INVALID_ARGUMENT, "part must be less than parts, which is %.0f, not %.0f",
                       options[COVER_PARTS], options[COVER_PART]);
    rg_set_dim(&plan->dims, 'I', (int64_t)options[COVER_COLUMNS]);
    rg_set_dim(&plan->dims, 'J', (int64_t)options[COVER_ROWS]);
    RG_TRY(resolve_antenna(plan));
    return rg_resolve_materials(call, plan);
}

int rg_cover_legs(const rg_job *job, int own) {
    return own + (job->ports[COVER_RECTANGLE].value ? 0 : (int)job->options[COVER_MAX_CROSSINGS]);
}

static int64_t rays_in_flight(const rg_job *job, int legs, bool records, const rg_arena *arena) {
    int64_t rays = RG_CHUNK_ROWS;
    if (job->pass != RG_FORWARD) {
        for (int64_t n = antennas_in(&job->dims); n > ANTENNAS_IN_FULL_FLIGHT; n /= 2)
            rays /= 2;
    } else if (job->options[COVER_PARTS] == 1 && (!records || legs == 2)) {
        /* Parts take turns by the chunk. And records are added leg by leg, so chunks would change
         * their order if any but the second leg had some. */
        rg_scatter sum = {NULL, job->ports[COVER_GAIN].length, 2, job->precision, legs};
        rays = rg_scatter_batch_rows(&sum, arena);
    }
    return RG_MIN(rays, (int64_t)job->options[COVER_SAMPLES]);
}

void rg_begin_cover(rg_cover_run *run, const rg_job *job, rg_flight kind, bool records,
                    rg_arena *arena) {
    int64_t most = rays_in_flight(job, kind.legs, records, arena);
    *run = (rg_cover_run){kind, most};
    run->flight.job = *job;
    rg_reserve_flight(&run->flight, most, arena);
    if (!records)
        return;
    size_t terms = (size_t)(most * kind.legs);
    run->cells = rg_arena_take(arena, terms * sizeof(int32_t));
    run->list = rg_arena_take(arena, 2 * (size_t)most * sizeof(int32_t));
    run->flight.job.ports[COVER_RECORDS] = (rg_port_data){
        rg_arena_take(arena, terms * COVER_RECORD_WIDTH * rg_dtype_size(job->precision)),
        .length = (int64_t)terms, .width = COVER_RECORD_WIDTH};
}

rg_status rg_fly_cover(rg_cover_run *run, rg_status (*landed)(void *data, rg_arena *arena),
                       void *data, rg_arena *arena) {
    rg_job *job = &run->flight.job;
    int64_t samples = (int64_t)job->options[COVER_SAMPLES];
    int64_t chunk = RG_MAX(run->most, RG_CHUNK_ROWS), parts = (int64_t)job->options[COVER_PARTS];
    job->ports[COVER_GAIN].term_index = run->cells;
    for (int64_t begin = (int64_t)job->options[COVER_PART] * chunk;
         begin < samples && !arena->measuring; begin += parts * chunk) {
        int64_t end = RG_MIN(begin + chunk, samples);
        for (int64_t first = begin; first < end; first += run->most) {
            run->rays = RG_MIN(run->most, end - first);
            rg_fill(arena, run->cells, 0xff,
                    (size_t)(run->rays * run->flight.legs) * sizeof(int32_t));
            rg_fly(&run->flight, first, run->rays, arena);
            RG_TRY(landed(data, arena));
            RG_TRY(rg_report_progress(&job->watch, (double)(first + run->rays) / (double)samples));
        }
    }
    return RG_OK;
}

rg_job rg_crossings_job(const rg_cover_run *run) {
    rg_job job = run->flight.job;
    job.rows = run->most;
    job.ports[COVER_LIST] = (rg_port_data){run->list, .length = run->most, .width = 2};
    return job;
}

int64_t rg_list_crossings(const rg_cover_run *run, int leg, rg_arena *arena) {
    crossing_list c = {run->cells + leg * run->rays, run->list, (int32_t)(leg * run->rays)};
    if (arena->queue) {
        launch_list_cover_crossing(arena, run->rays, &c);
        return run->rays;
    }
    enum { BLOCK = 256 };
    int64_t rows = 0;
    for (int32_t first = 0; first < run->rays; first += BLOCK) {
        int32_t end = (int32_t)RG_MIN(first + BLOCK, run->rays), all = -1;
        for (int32_t i = first; i < end; i++) /* most blocks have no crossing */
            all &= c.cells[i];
        for (int32_t i = first; i < end && all >= 0; i++) {
            c.list[2 * rows] = c.first_term + i;
            c.list[2 * rows + 1] = c.cells[i];
            rows += c.cells[i] >= 0;
        }
    }
    return rows;
}

void rg_finish_cover(const rg_job *job, const void *sums, rg_arena *arena) {
    const rg_port_data *gain = &job->ports[COVER_GAIN];
    launch_write_cover_results(
        arena, gain->length,
        &(cover_results){sums, gain->value, job->ports[COVER_ERROR].value, job->precision});
}
#endif
