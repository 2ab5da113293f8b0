/* Evaluates hits, and sums the samples' gradient. The general scatter-add would take 80 bytes for
 * each sample, though few are near the surface. So hits are sorted by cell instead: each cell's
 * terms are added in double in the order of their rays, and cells are added in their own order. */
#include "sdf/surface.h"

#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "sdf/ports.h"

#include <string.h>

RG_ROW_BUILDS(rg_grid_surface_kernel);

enum { CORNERS = 8, LEAST_SAMPLES = 1 << 14, LOOK_AHEAD = 16 };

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

static int64_t first_streak_from(const streaks *s, int64_t cell) {
    int64_t low = 0, high = s->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if ((int64_t)s->cells[middle] < cell)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline __attribute__((always_inline)) void fill_samples(const streaks *s, rg_dtype dtype,
                                                               int64_t begin, int64_t end) {
    const int32_t *hit_cells = s->job->ports[SURFACE_CELL].value;
    void *gradient = s->job->ports[GRID_VALUES].derivative;
    size_t size = rg_dtype_size(dtype);
    memset((char *)gradient + (size_t)begin * size, 0, (size_t)(end - begin) * size);
    int64_t past = first_streak_from(s, end), rays = s->job->rows;
    for (int64_t i = first_streak_from(s, begin - s->offsets[CORNERS - 1]); i < past;) {
        int64_t cell = (int64_t)s->cells[i];
        double sums[CORNERS] = {0};
        for (; i < past && (int64_t)s->cells[i] == cell; i++) {
            size_t later = (size_t)s->first_rays[RG_MIN(i + LOOK_AHEAD, past - 1)];
            __builtin_prefetch((const char *)s->terms + later * CORNERS * size);
            __builtin_prefetch(hit_cells + later);
            for (int64_t ray = s->first_rays[i]; ray < rays && hit_cells[ray] == cell; ray++)
                for (int k = 0; k < CORNERS; k++)
                    sums[k] += rg_read_real(s->terms, dtype, ray * CORNERS + k);
        }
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
    int64_t samples = job->ports[GRID_VALUES].length, line = rg_dim(&job->dims, 'Z');
    int64_t plane = line * rg_dim(&job->dims, 'Y');
    for (int k = 0; k < CORNERS; k++)
        s.offsets[k] = (k >> 2) * plane + (k >> 1 & 1) * line + (k & 1);
    if (!arena->measuring)
        list_streaks(&s);
    rg_sort(s.cells, s.first_rays, s.count, 64 - __builtin_clzll((uint64_t)samples | 1), arena);
    int64_t grain = rg_grain(samples, RG_MAX(8 * plane, LEAST_SAMPLES), INT64_MAX);
    if (!arena->measuring)
        (void)rg_for_each(samples, grain, fill_range, &s, NULL);
}

rg_status rg_grid_surface(const rg_job *job, rg_arena *arena) {
    static const rg_stage stage = {.kernel = &rg_grid_surface_kernel,
                                   .ports = {[GRID_FRAMES] = {RG_READS, .terms = 1}}};
    rg_job rows = *job;
    if (job->pass != RG_VJP || !(job->wanted & RG_BIT(GRID_VALUES)))
        return rg_run_stage(&stage, &rows, arena);
    void *terms = rg_arena_take(arena, (size_t)job->rows * CORNERS * rg_dtype_size(job->precision));
    rows.wanted ^= RG_BIT(GRID_VALUES) | RG_BIT(SURFACE_CORNERS);
    rows.ports[SURFACE_CORNERS] =
        (rg_port_data){.derivative = terms, .length = job->rows, .width = CORNERS};
    RG_TRY(rg_run_stage(&stage, &rows, arena));
    sum_terms(job, terms, arena);
    return RG_OK;
}
