/* A batch of rays or segments on a CUDA device, one to a thread. */
#include "accel/radix_ray.h"
#include "backend/task.h"

typedef struct tracing {
    rg_ray_batch batch; /* with no pointers to the other two */
    rg_world world;
    rg_segment_rules rules;
} tracing;

RG_KERNEL void trace_row(const tracing *t, const rg_instance *instances,
                         const rg_segment_rules *rules, int64_t row) {
    rg_ray_batch batch = t->batch;
    batch.world = &t->world;
    batch.segments = rules;
    ray_rows rows = {row, RG_RUN_LENGTH, 1};
    ray r;
    ints id;
    if (load_usable_rays(&batch, rows, &r, &id))
        id = trace_ray(&t->world, instances, rules, row, batch.blocked != NULL, &r);
    store_ray_results(&batch, rows, id, r.tmax);
}

RG_KERNEL void trace_in_one_tree(const tracing *t, int64_t row) { trace_row(t, NULL, NULL, row); }

RG_KERNEL void trace_in_instances(const tracing *t, int64_t row) {
    trace_row(t, t->world.instances, NULL, row);
}

RG_KERNEL void trace_segments(const tracing *t, int64_t row) {
    trace_row(t, t->world.instances, &t->rules, row);
}

RG_TASK(trace_in_one_tree, tracing)
RG_TASK(trace_in_instances, tracing)
RG_TASK(trace_segments, tracing)

#if RG_HOST
void rg_launch_rays(const rg_ray_batch *batch, int64_t rows, rg_arena *arena) {
    tracing t = {*batch, *batch->world};
    t.batch.world = NULL;
    t.batch.segments = NULL;
    if (batch->segments) {
        t.rules = *batch->segments;
        launch_trace_segments(arena, rows, &t);
    } else {
        (t.world.instances ? launch_trace_in_instances : launch_trace_in_one_tree)(arena, rows, &t);
    }
}
#endif
