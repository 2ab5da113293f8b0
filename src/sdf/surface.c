/* Evaluates hits, and sums the samples' gradient on the host as sample_sums.h lays down. */
#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "sdf/ports.h"
#include "sdf/sample_sums.h"
#include "sdf/stages.h"

#include <string.h>

RG_ROW_BUILDS(rg_grid_surface_kernel);

enum { LEAST_SAMPLES = 1 << 14, LOOK_AHEAD = 16 };

/* A streak is a series of consecutive rays that hit one cell. */
typedef struct streaks {
    const rg_job *job;
    const void *terms; /* [N, CORNERS] */
    uint64_t *cells;
    int32_t *first_rays;
    int64_t count, offsets[CORNERS];
} streaks;

static void list_streaks(streaks *s) {
    const int32_t *cells = s->job->ports[SURFACE_CELL].value;
    int64_t count = 0, rays = s->job->rows;
    for (int32_t ray = 0, previous = -1; ray < rays; previous = cells[ray++]) {
        s->cells[count] = (uint32_t)cells[ray];
        s->first_rays[count] = ray;
        count += (cells[ray] >= 0) & (cells[ray] != previous);
    }
    s->count = count;
}

/* After a cell's term number `count`, which ends a block: moves each whole block up a level. */
RG_KERNEL void carry(double *sums, double (*higher)[CORNERS], int64_t count) {
    if (count == BLOCK_TERMS)
        memset(higher, 0, sizeof(double[SUM_LEVELS - 1][CORNERS]));
    for (int k = 0; k < CORNERS; k++) {
        higher[0][k] += sums[k];
        sums[k] = 0;
    }
    for (; (count /= BLOCK_TERMS) % BLOCK_TERMS == 0; higher++)
        for (int k = 0; k < CORNERS; k++) {
            higher[1][k] += higher[0][k];
            higher[0][k] = 0;
        }
}

RG_KERNEL void fill_samples(const streaks *s, rg_dtype dtype, int64_t begin, int64_t end) {
    const int32_t *hit_cells = s->job->ports[SURFACE_CELL].value;
    void *gradient = s->job->ports[GRID_VALUES].derivative;
    size_t size = rg_dtype_size(dtype);
    memset((char *)gradient + (size_t)begin * size, 0, (size_t)(end - begin) * size);
    int64_t past = first_key_from(s->cells, 0, s->count, end), rays = s->job->rows;
    for (int64_t i = first_key_from(s->cells, 0, past, begin - s->offsets[CORNERS - 1]);
         i < past;) {
        int64_t cell = (int64_t)s->cells[i], count = 0;
        double sums[CORNERS] = {0}, higher[SUM_LEVELS - 1][CORNERS];
        for (; i < past && (int64_t)s->cells[i] == cell; i++) {
            size_t later = (size_t)s->first_rays[RG_MIN(i + LOOK_AHEAD, past - 1)];
            __builtin_prefetch((const char *)s->terms + later * CORNERS * size);
            __builtin_prefetch(hit_cells + later);
            for (int64_t ray = s->first_rays[i]; ray < rays && hit_cells[ray] == cell; ray++) {
                for (int k = 0; k < CORNERS; k++)
                    sums[k] += rg_read_real(s->terms, dtype, ray * CORNERS + k);
                if (++count % BLOCK_TERMS == 0)
                    carry(sums, higher, count);
            }
        }
        for (int level = 0; (count /= BLOCK_TERMS); level++)
            for (int k = 0; k < CORNERS; k++)
                sums[k] += higher[level][k];
        for (int k = 0; k < CORNERS; k++) {
            int64_t at = cell + s->offsets[k];
            if (at >= begin && at < end)
                rg_write_real(gradient, dtype, at, rg_read_real(gradient, dtype, at) + sums[k]);
        }
    }
}

/* A range also visits the cells before it that reach into it. */
static void fill_range(void *data, int64_t begin, int64_t end) {
    const streaks *s = data;
    if (s->job->precision == RG_FLOAT64)
        fill_samples(s, RG_FLOAT64, begin, end);
    else
        fill_samples(s, RG_FLOAT32, begin, end);
}

static void sum_terms(const rg_job *job, const void *terms, rg_arena *arena) {
    streaks s = {job, terms, rg_arena_take(arena, (size_t)job->rows * sizeof *s.cells),
                 rg_arena_take(arena, (size_t)job->rows * sizeof *s.first_rays), job->rows};
    int64_t samples = job->ports[GRID_VALUES].length;
    for (int k = 0; k < CORNERS; k++)
        s.offsets[k] = offset_of_corner(job, k);
    if (!arena->measuring)
        list_streaks(&s);
    rg_sort(s.cells, s.first_rays, s.count, cell_key_bits(job), arena);
    int64_t plane = s.offsets[CORNERS / 2];
    int64_t grain = rg_grain(samples, RG_MAX(8 * plane, LEAST_SAMPLES), INT64_MAX);
    if (!arena->measuring)
        (void)rg_for_each(samples, grain, fill_range, &s, NULL);
}

rg_status rg_grid_surface(const rg_job *job, rg_arena *arena) {
    const rg_stage stage = {.kernel = &rg_grid_surface_kernel,
                            .ports = {[GRID_FRAMES] = {RG_READS, .terms = 1}},
                            .sums_runs = has_one_grid(job) && (job->wanted & RG_BIT(GRID_FRAMES))};
    rg_job rows = *job;
    if (job->pass != RG_VJP || !(job->wanted & RG_BIT(GRID_VALUES)))
        return rg_run_stage(&stage, &rows, arena);
    void *terms = rg_arena_take(arena, (size_t)job->rows * CORNERS * rg_dtype_size(job->precision));
    rows.wanted ^= RG_BIT(GRID_VALUES) | RG_BIT(SURFACE_CORNERS);
    rows.ports[SURFACE_CORNERS] =
        (rg_port_data){.derivative = terms, .length = job->rows, .width = CORNERS};
    RG_TRY(rg_run_stage(&stage, &rows, arena));
    (arena->queue ? rg_sum_samples_on_device : sum_terms)(job, terms, arena);
    return RG_OK;
}
