/* The searches of a CUDA device that need no evaluation, with a ray to each thread. */
#include "backend/task.h"
#include "surfels/finder.h"

typedef struct surfel_query {
    rg_job job;
    rg_surfel_cloud cloud;
    int32_t *counts;
} surfel_query;

RG_KERNEL void find_one_surfel(const surfel_query *q, int64_t row, rg_surfel_goal goal) {
    ray r;
    mask flag;
    finder f;
    f.probe.best_id = -1;
    if (load_one_ray(&q->job, &q->cloud, goal == RG_ANY_BETWEEN, row, &r, &flag)) {
        start_finder(&f, &q->cloud, goal, &r);
        walk_finder(&f, q->cloud.world.tree);
    }
    const rg_port_data *out = q->job.ports;
    bool hits = f.probe.best_id >= 0;
    if (out[FOUND_FLAG].value)
        ((uint8_t *)out[FOUND_FLAG].value)[row] = hits ? !flag : flag;
    if (out[FOUND_ID].value)
        ((int32_t *)out[FOUND_ID].value)[row] = f.probe.best_id;
    if (q->job.wanted & RG_BIT(FOUND_T))
        ((float *)out[FOUND_T].value)[row] = hits ? f.probe.best : INFINITY;
}

RG_KERNEL void find_nearest_surfels(const surfel_query *q, int64_t row) {
    find_one_surfel(q, row, RG_NEAREST);
}

RG_KERNEL void find_any_surfels(const surfel_query *q, int64_t row) {
    find_one_surfel(q, row, RG_ANY);
}

RG_KERNEL void find_surfels_between(const surfel_query *q, int64_t row) {
    find_one_surfel(q, row, RG_ANY_BETWEEN);
}

RG_KERNEL void count_layers(const surfel_query *q, int64_t row) {
    ray r;
    mask flag;
    found_span found;
    bool live = load_one_ray(&q->job, &q->cloud, false, row, &r, &flag);
    int32_t count = 0;
    for (layer_place place = before_first_layer(&r, live ? rg_most_layers(&q->cloud) : 0);
         place.left;)
        count += find_span(&q->cloud, &r, &place, &found);
    q->counts[row] = count;
}

RG_TASK(find_nearest_surfels, surfel_query)
RG_TASK(find_any_surfels, surfel_query)
RG_TASK(find_surfels_between, surfel_query)
RG_TASK(count_layers, surfel_query)

#if RG_HOST
void rg_launch_surfel_search(const rg_job *job, rg_surfel_goal goal, int32_t *counts,
                             rg_arena *arena) {
    static const rg_task *const tasks[] = {
        &RG_TASK_OF(find_nearest_surfels), &RG_TASK_OF(find_any_surfels),
        &RG_TASK_OF(find_surfels_between), &RG_TASK_OF(count_layers)};
    rg_launch(arena, tasks[goal], job->rows,
              &(surfel_query){*job, *(const rg_surfel_cloud *)job->object, counts});
}
#endif
