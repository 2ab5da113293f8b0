#include "backend/task.h"
#include "scene/face_ids.h"

RG_TASK_OVER(split_found_faces, rg_found_faces, rg_split_face_ids)

#if RG_HOST
#include "scene/search.h"

/* Rays in flight run dry at the end of each range, so ranges are long. */
enum { LEAST_RAYS = 256, MOST_RAYS = 16384 };

rg_status rg_for_each_search(const rg_job *job, rg_ray_batch *batch, rg_range_function *function,
                             void *data) {
    int64_t grain = rg_grain(job->rows, LEAST_RAYS, MOST_RAYS);
    if (batch)
        batch->image_width = rg_guess_image_width(batch, job->rows);
    int64_t band = batch ? RG_RUNS * batch->image_width : 0;
    grain = band ? RG_MAX(grain / band, 1) * band : grain;
    return rg_for_each(job->rows, grain, function, data, &job->watch);
}

typedef struct search {
    const rg_ray_batch *batch;
    const rg_task *task;
    const void *arguments;
} search;

static void search_range(void *data, int64_t begin, int64_t end) {
    const search *s = data;
    rg_search_rays(s->batch, begin, end);
    if (s->task)
        s->task->run(s->arguments, begin, end);
}

rg_status rg_search_rows(const rg_job *job, rg_ray_batch *batch, const rg_task *task,
                         const void *arguments, rg_arena *arena) {
    if (arena->measuring)
        return RG_OK;
    if (!arena->queue)
        return rg_for_each_search(job, rg_lists_hits(batch) ? NULL : batch, search_range,
                                  &(search){batch, task, arguments});
    rg_launch_rays(batch, job->rows, arena);
    if (task)
        rg_launch(arena, task, job->rows, arguments);
    return RG_OK;
}

rg_face_index rg_face_index_of(const rg_scene *scene) {
    return (rg_face_index){rg_scene_data(scene, &scene->face_offsets),
                           rg_scene_data(scene, &scene->shape_hints), scene->hint_shift,
                           scene->shape_count};
}

void rg_split_found_faces(const rg_found_faces *found, int64_t count, rg_arena *arena) {
    launch_split_found_faces(arena, count, found);
}

static void *output(const rg_job *job, int port) {
    return job->wanted & RG_BIT(port) ? job->ports[port].value : NULL;
}

rg_status rg_search_scene(const rg_job *job, rg_arena *arena) {
    const rg_scene *scene = job->object;
    rg_ray_batch batch = {.world = &scene->world,
                          .precision = job->precision,
                          .origins = job->ports[SEARCH_ORIGINS],
                          .directions = job->ports[SEARCH_DIRECTIONS],
                          .tmin = job->ports[SEARCH_TMIN],
                          .tmax = job->ports[SEARCH_TMAX],
                          .active = job->ports[SEARCH_ACTIVE],
                          .blocked = output(job, SEARCH_BLOCKED),
                          .id = output(job, SEARCH_GLOBAL_PRIM),
                          .t = output(job, SEARCH_T)};
    if (!(job->wanted & (RG_BIT(SEARCH_BLOCKED) | RG_BIT(SEARCH_GLOBAL_PRIM))))
        batch.id = rg_arena_take(arena, (size_t)job->rows * sizeof(int32_t));
    rg_found_faces found = {rg_face_index_of(scene), batch.id, output(job, SEARCH_SHAPE),
                            output(job, SEARCH_PRIM), output(job, SEARCH_VALID)};
    bool splits = found.shapes || found.prims || found.valid;
    return rg_search_rows(job, &batch, splits ? &RG_TASK_OF(split_found_faces) : NULL, &found,
                          arena);
}
#endif
