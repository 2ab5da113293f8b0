#include "scene/search.h"

/* Rays in flight run dry at the end of each range, so ranges are long. */
enum { LEAST_RAYS = 256, MOST_RAYS = 16384 };

typedef struct search {
    const rg_scene *scene;
    rg_ray_batch batch;
    int32_t *shape, *prim;
    uint8_t *valid;
} search;

void rg_split_face_ids(const rg_scene *scene, const int32_t *restrict ids, int64_t begin,
                       int64_t end, int32_t *restrict shapes, int32_t *restrict prims) {
    const int32_t *offsets = scene->face_offsets.data, *hints = scene->shape_hints.data;
    if (scene->shape_count <= 1) {
        for (int64_t i = begin; shapes && i < end; i++)
            shapes[i] = ids[i] >> 31;
        for (int64_t i = begin; prims && i < end; i++)
            prims[i] = ids[i];
        return;
    }
    for (int64_t i = begin; i < end; i++) {
        int32_t missed = ids[i] >> 31, id = ids[i] & ~missed;
        const int32_t *hint = hints + (id >> scene->hint_shift);
        int32_t shape = hint[0], span = hint[1] - shape + 1;
        do { /* one step nearly always does, so the branch is predicted */
            shape += span / 2 & -(offsets[shape + span / 2] <= id);
            span -= span / 2;
        } while (span > 1);
        if (shapes)
            shapes[i] = shape | missed;
        if (prims)
            prims[i] = (id - offsets[shape]) | missed;
    }
}

static void search_range(void *data, int64_t begin, int64_t end) {
    const search *s = data;
    rg_search_rays(&s->batch, begin, end);
    if (s->shape || s->prim)
        rg_split_face_ids(s->scene, s->batch.id, begin, end, s->shape, s->prim);
    const int32_t *restrict ids = s->batch.id;
    uint8_t *restrict valid = s->valid;
    for (int64_t i = begin; valid && i < end; i++)
        valid[i] = ids[i] >= 0;
}

rg_status rg_for_each_search(const rg_job *job, rg_ray_batch *batch, rg_range_function *function,
                             void *data) {
    int64_t grain = rg_grain(job->rows, LEAST_RAYS, MOST_RAYS);
    if (batch)
        batch->image_width = rg_guess_image_width(batch, job->rows);
    int64_t band = batch ? RG_RUNS * batch->image_width : 0;
    grain = band ? RG_MAX(grain / band, 1) * band : grain;
    return rg_for_each(job->rows, grain, function, data, &job->watch);
}

static void *output(const rg_job *job, int port) {
    return job->wanted & RG_BIT(port) ? job->ports[port].value : NULL;
}

rg_status rg_search_scene(const rg_job *job, rg_arena *arena) {
    const rg_scene *scene = job->object;
    search s = {.scene = scene,
                .batch = {.world = &scene->world,
                          .precision = job->precision,
                          .origins = job->ports[SEARCH_ORIGINS],
                          .directions = job->ports[SEARCH_DIRECTIONS],
                          .tmin = job->ports[SEARCH_TMIN],
                          .tmax = job->ports[SEARCH_TMAX],
                          .active = job->ports[SEARCH_ACTIVE],
                          .blocked = output(job, SEARCH_BLOCKED),
                          .id = output(job, SEARCH_GLOBAL_PRIM),
                          .t = output(job, SEARCH_T)},
                .shape = output(job, SEARCH_SHAPE),
                .prim = output(job, SEARCH_PRIM),
                .valid = output(job, SEARCH_VALID)};
    if (!(job->wanted & (RG_BIT(SEARCH_BLOCKED) | RG_BIT(SEARCH_GLOBAL_PRIM))))
        s.batch.id = rg_arena_take(arena, (size_t)job->rows * sizeof(int32_t));
    if (arena->measuring)
        return RG_OK;
    return rg_for_each_search(job, &s.batch, search_range, &s);
}
