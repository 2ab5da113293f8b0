/* Winding numbers on a CUDA device, one point to a thread. */
#include "accel/radix_point.h"
#include "accel/winding_terms.h"
#include "backend/task.h"

typedef struct winding_job {
    rg_winding_batch batch; /* with no pointers to the other two */
    rg_world world;
    rg_rim rim;
    float *results;
} winding_job;

typedef struct climber {
    placed_point at;
    int32_t crossings;
} climber;

RG_KERNEL bool climber_meets(const climber *c, const rg_radix_node *node, int side, float *order) {
    *order = 0;
    return is_under(child_box(node, side, c->at.instance), c->at.point);
}

RG_KERNEL bool climber_leaf(climber *c, const void *leaf) {
    vec3 corners[3];
    bool counts = load_lone_triangle(&c->at, leaf, corners) >= 0;
    c->crossings += crossings_above(c->at.point, corners, counts);
    return true;
}

RG_KERNEL bool climber_enter(climber *c, const rg_instance *instance) {
    c->at.instance = instance;
    return true;
}

RG_KERNEL void climber_leave(climber *c) { c->at.instance = NULL; }

RG_WALK_WORLD(climber)

/* The rim's tree is the host's, since estimates depend on it. Each level of the stack holds a node
 * and the next of its slots. */
RG_INLINE double estimate_curtains(const rg_rim *rim, const float *point, opening limits) {
    uint32_t stack[RG_RADIX_DEPTH];
    wide total = 0;
    stack[0] = 0;
    for (int height = 1; height;) {
        uint32_t number = stack[height - 1] / RG_WIDTH, slot = stack[height - 1]++ % RG_WIDTH;
        height -= slot == RG_WIDTH - 1;
        const rg_node *node = (const rg_node *)rim->tree.memory + number;
        int32_t child = (int32_t)node->child[slot];
        if (add_distant(&total, node, rim->moments + number, (int)slot, from_array(point), limits))
            continue;
        if ((child & RG_TAG_MASK) == RG_TAG_LEAF)
            add_leaves(&total, rim, from_array(point), &child, 1);
        else if ((child & RG_TAG_MASK) == RG_TAG_NODE)
            stack[height++] =
                (uint32_t)(rg_child_offset((uint32_t)child) / sizeof *node) * RG_WIDTH;
    }
    return total;
}

RG_KERNEL void find_winding(const winding_job *job, int64_t row) {
    rg_winding_batch batch = job->batch;
    batch.queries.world = &job->world;
    batch.rim = &job->rim;
    climber c;
    c.crossings = 0;
    if (place_point(&batch.queries, &job->world, row, &c.at))
        walk_climber(&c, c.at.tree, c.at.instances);
    job->results[row] = without_curtains(&batch, row, (float)c.crossings);
}

RG_TASK(find_winding, winding_job)

#if RG_HOST
void rg_launch_windings(const rg_winding_batch *batch, int64_t rows, float *results,
                        rg_arena *arena) {
    winding_job job = {*batch, *batch->queries.world, *batch->rim, results};
    job.batch.queries.world = NULL;
    job.batch.rim = NULL;
    launch_find_winding(arena, rows, &job);
}
#endif
