/* Finds winding numbers, and writes them as numbers or as sides. */
#include "backend/task.h"
#include "scene/proximity.h"

typedef struct writing {
    const float *found; /* from row `first` on */
    int64_t first;
    const double *fractions; /* optional */
    void *results;
    rg_dtype dtype;
} writing;

/* In float64 the fraction is known better than the search knows it. */
RG_KERNEL void write_winding(const writing *w, int64_t row) {
    double winding = w->found[row - w->first];
    if (w->dtype == RG_BOOL) {
        ((uint8_t *)w->results)[row] = winding > 0.5;
        return;
    }
    if (w->fractions)
        winding = w->fractions[row] + round(winding - w->fractions[row]);
    rg_write_real(w->results, w->dtype, row, isnan(winding) ? 0 : winding);
}

RG_TASK(write_winding, writing)

#if RG_HOST
#include "scene/scene.h"

enum { MOST_WINDINGS = 4096 };

typedef struct windings {
    rg_winding_batch batch;
    writing writing;
} windings;

static void wind_range(void *data, int64_t begin, int64_t end) {
    float found[MOST_WINDINGS];
    writing w = ((const windings *)data)->writing;
    rg_find_windings(&((const windings *)data)->batch, begin, end, found);
    w.found = found;
    w.first = begin;
    write_winding_range(&w, begin, end);
}

rg_status rg_run_windings(const rg_job *job, rg_winding_mode mode, rg_arena *arena) {
    const rg_scene *scene = job->object;
    const rg_port_data *fractions = &job->ports[NEAR_FRACTION];
    windings w = {
        {rg_point_queries(job), arena->queue ? &scene->rims.on_device : &scene->rims.placed, mode},
        {.fractions = fractions->length ? fractions->value : NULL,
         .results = job->ports[NEAR_RESULT].value,
         .dtype = mode == RG_WINDING_SIDE ? RG_BOOL : job->precision}};
    if (arena->queue) {
        float *found = rg_arena_take(arena, (size_t)job->rows * sizeof *found);
        w.writing.found = found;
        rg_launch_windings(&w.batch, job->rows, found, arena);
        launch_write_winding(arena, job->rows, &w.writing);
    }
    if (arena->queue || arena->measuring)
        return RG_OK;
    int64_t grain = rg_grain(job->rows, 64, w.batch.rim->tree.memory ? 64 : MOST_WINDINGS);
    return rg_for_each(job->rows, grain, wind_range, &w, &job->watch);
}
#endif
