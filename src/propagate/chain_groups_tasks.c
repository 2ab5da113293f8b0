/* The operation group_chains. All rays start in one group. Groups are then split by one slot's face
 * after another, and by the gaps along each axis between their last images, so no hash decides. */
#include "backend/atomic.h"
#include "backend/task.h"

enum { FACES, IMAGES, CANONICAL, REPRESENTATIVES, SIZES, COUNT };

typedef struct grouping {
    const int32_t *faces, *canonical;
    const void *images;
    int32_t *representatives, *sizes, *count;
    uint64_t *keys;
    int32_t *order;  /* rays, as sorted */
    int32_t *groups; /* by ray */
    int32_t *starts; /* in that order: 1 where a group starts, and then their running sum */
    int64_t rays, slots;
    int step; /* a slot, or past those an axis */
    rg_dtype precision;
    double tolerance;
} grouping;

RG_KERNEL uint32_t face_key(const grouping *g, int64_t ray) {
    int32_t face = g->faces[ray * g->slots + g->step];
    return face < 0 ? 0 : (uint32_t)(g->canonical ? g->canonical[face] : face) + 1;
}

RG_KERNEL const void *last_image(const grouping *g, int64_t ray) {
    int64_t slot = 0;
    while (slot + 1 < g->slots && g->faces[ray * g->slots + slot + 1] >= 0)
        slot++;
    return (const char *)g->images +
           (size_t)(ray * g->slots + slot) * 3 * rg_dtype_size(g->precision);
}

RG_KERNEL double coordinate(const grouping *g, int64_t ray) {
    return rg_read_real(last_image(g, ray), g->precision, g->step - g->slots);
}

RG_KERNEL void key_by_value(const grouping *g, int64_t ray) {
    g->order[ray] = (int32_t)ray;
    g->keys[ray] = g->step < g->slots           ? face_key(g, ray)
                   : g->precision == RG_FLOAT64 ? rg_ordered_word(coordinate(g, ray))
                                                : rg_ordered_word(coordinate(g, ray)) >> 29;
}

RG_TASK(key_by_value, grouping)

RG_KERNEL void key_by_group(const grouping *g, int64_t i) {
    g->order[i] = g->step < 0 ? (int32_t)i : g->order[i];
    g->keys[i] = (uint64_t)g->groups[g->order[i]];
}

RG_TASK(key_by_group, grouping)

RG_KERNEL bool are_apart(const grouping *g, int64_t low, int64_t high) {
    if (g->step < g->slots)
        return face_key(g, low) != face_key(g, high);
    double size = 0;
    for (int k = 0; k < 3; k++)
        size = RG_MAX(size, fabs(rg_read_real(last_image(g, low), g->precision, k)));
    double rounding = size * (g->precision == RG_FLOAT64 ? 0x1p-49 : 0x1p-20);
    return !(coordinate(g, high) - coordinate(g, low) <= g->tolerance + rounding);
}

RG_KERNEL void mark_group_starts(const grouping *g, int64_t i) {
    g->starts[i] =
        i && (g->keys[i] != g->keys[i - 1] || are_apart(g, g->order[i - 1], g->order[i]));
}

RG_TASK(mark_group_starts, grouping)

RG_KERNEL void number_groups(const grouping *g, int64_t i) {
    g->groups[g->order[i]] = g->starts[i];
}

RG_TASK(number_groups, grouping)

/* With rays in the order of group and then index. Leaves each representative's size in `groups`. */
RG_KERNEL void measure_groups(const grouping *g, int64_t i) {
    int64_t ray = g->order[i], last = i;
    bool leads = g->slots && g->faces[ray * g->slots] >= 0 && (!i || g->keys[i - 1] != g->keys[i]);
    for (int64_t end = g->rays; leads && end - last > 1;) {
        int64_t middle = (last + end) / 2;
        *(g->keys[middle] == g->keys[i] ? &last : &end) = middle;
    }
    g->starts[ray] = leads;
    g->groups[ray] = leads ? (int32_t)(last - i + 1) : 0;
}

RG_TASK(measure_groups, grouping)

RG_KERNEL void list_groups(const grouping *g, int64_t ray) {
    int32_t count = g->starts[g->rays - 1];
    if (g->count && ray == 0)
        *g->count = count;
    for (int spare = 0; spare < 2; spare++) {
        int64_t at = spare ? ray : g->starts[ray] - 1;
        if (spare ? ray < count : !g->groups[ray])
            continue;
        if (g->representatives)
            g->representatives[at] = spare ? -1 : (int32_t)ray;
        if (g->sizes)
            g->sizes[at] = spare ? 0 : g->groups[ray];
    }
}

RG_TASK(list_groups, grouping)

#if RG_HOST
#include "base/operation.h"
#include "raygrad/reflections.h"

static void sort_rays(const grouping *g, int bits, rg_arena *arena) {
    size_t mark = arena->used;
    rg_sort(g->keys, g->order, g->rays, bits, arena);
    arena->used = mark;
}

static void sum_starts(const grouping *g, rg_arena *arena) {
    size_t mark = arena->used;
    rg_scan(g->starts, g->rays, arena);
    arena->used = mark;
}

static rg_status find_groups(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    size_t rays = (size_t)job->rows;
    grouping g = {p[FACES].value,
                  p[CANONICAL].value,
                  p[IMAGES].value,
                  p[REPRESENTATIVES].value,
                  p[SIZES].value,
                  p[COUNT].value,
                  .rays = job->rows,
                  .slots = p[FACES].width,
                  .precision = job->precision,
                  .tolerance = job->options[0]};
    g.keys = rg_arena_take(arena, rays * sizeof *g.keys);
    g.order = rg_arena_take(arena, rays * sizeof *g.order);
    g.groups = rg_arena_take(arena, rays * sizeof *g.groups);
    g.starts = rg_arena_take(arena, rays * sizeof *g.starts);
    rg_fill(arena, g.groups, 0, rays * sizeof *g.groups);
    if (g.count)
        rg_fill(arena, g.count, 0, sizeof *g.count);
    int group_bits = 64 - rg_leading_zeros(rays | 1);
    for (g.step = 0; g.slots && g.step < g.slots + 3; g.step++) {
        launch_key_by_value(arena, g.rays, &g);
        sort_rays(&g, g.step < g.slots ? 32 : g.precision == RG_FLOAT64 ? 64 : 35, arena);
        launch_key_by_group(arena, g.rays, &g);
        sort_rays(&g, group_bits, arena);
        launch_mark_group_starts(arena, g.rays, &g);
        sum_starts(&g, arena);
        launch_number_groups(arena, g.rays, &g);
    }
    g.step = -1;
    launch_key_by_group(arena, g.rays, &g);
    sort_rays(&g, group_bits, arena);
    launch_measure_groups(arena, g.rays, &g);
    sum_starts(&g, arena);
    launch_list_groups(arena, g.rays, &g);
    return RG_OK;
}

static rg_status check_sizes(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'N') > INT32_MAX || rg_dim(&plan->dims, 'B') > RG_MAX_BOUNCES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "global_prim_id has over %d chains or %d bounces",
                       INT32_MAX, RG_MAX_BOUNCES);
    if (3 * rg_element_count(&call->arrays[FACES]) != rg_element_count(&call->arrays[IMAGES]))
        return RG_FAIL(RG_INVALID_ARGUMENT, "image_source must have the rows of global_prim_id");
    if (!rg_dim_known(&plan->dims, 'P'))
        rg_set_dim(&plan->dims, 'P', INT32_MAX);
    rg_set_dim(&plan->dims, 'K', rg_dim(&plan->dims, 'N'));
    rg_set_dim(&plan->dims, 'I', INT32_MAX);
    return RG_OK;
}

const rg_op rg_op_group_chains = {
    .name = "group_chains",
    .arrays = {{"global_prim_id", "N,B", RG_MAY_BE_NONE, RG_INDEX, 'P'},
               {"image_source", "N,B,3"},
               {"canonical_prim_table", "P", RG_OPTIONAL, RG_INDEX, 'I'},
               {"representative_ray_index", "K", RG_OUTPUT, RG_INDEX},
               {"discovery_count", "K", RG_OUTPUT, RG_INDEX},
               {"count", "", RG_OUTPUT, RG_INDEX}},
    .options = {{"tolerance", 1e-5, 0, INFINITY}},
    .resolve = check_sizes,
    .stages = {{.procedure = find_groups,
                .rows = 'N',
                .ports = {{RG_READS, FACES},
                          {RG_READS, IMAGES},
                          {RG_READS, CANONICAL},
                          {RG_WRITES, REPRESENTATIVES},
                          {RG_WRITES, SIZES},
                          {RG_WRITES, COUNT}}}}};

RG_TYPED_FORWARD(rg_group_chains, group_chains, rg_chain_groups)
#endif
