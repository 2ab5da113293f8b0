/* The operation mesh_hinges: each sorted side pairs with those before it on its edge. */
#include "backend/atomic.h"
#include "backend/items.h"
#include "backend/task.h"
#include "mesh/sides.h"

enum { FACES, OFFSETS, HINGES, HINGE_OFFSETS };

typedef struct hinge_list {
    rg_sides sides;
    rg_items items;
    int32_t *hinges, *hinge_offsets;
    int64_t capacity;
    uint64_t *crowding; /* the pairs of sides that have several */
    int32_t *so_far;
} hinge_list;

RG_KERNEL void count_hinges(const hinge_list *h, int64_t i) {
    const rg_sides *s = &h->sides;
    int64_t before = rg_starts_edge(s, i) || rg_low_end(s, i) == rg_high_end(s, i) ? 0 : 1;
    if (before && !rg_starts_edge(s, i - 1)) {
        before = i - rg_keys_below(s->keys, i, s->keys[i]);
        rg_add_word(h->crowding, (uint64_t)before);
    }
    h->so_far[i] = (int32_t)before;
}

RG_TASK(count_hinges, hinge_list)

RG_KERNEL bool are_too_many(const hinge_list *h) {
    return *h->crowding + (uint64_t)h->sides.count > INT32_MAX;
}

RG_KERNEL void drop_excess_hinges(const hinge_list *h, int64_t i) {
    if (are_too_many(h))
        h->so_far[i] = 0;
}

RG_TASK(drop_excess_hinges, hinge_list)

RG_KERNEL void write_hinges(const hinge_list *h, int64_t i) {
    const rg_sides *s = &h->sides;
    for (int64_t at = i ? h->so_far[i - 1] : 0; at < RG_MIN(h->so_far[i], h->capacity); at++) {
        int32_t *hinge = h->hinges + 4 * at;
        hinge[0] = rg_low_end(s, i);
        hinge[1] = rg_high_end(s, i);
        hinge[2] = s->faces[s->side[i - (h->so_far[i] - at)]];
        hinge[3] = s->faces[s->side[i]];
    }
}

RG_TASK(write_hinges, hinge_list)

RG_KERNEL void write_hinge_offsets(const hinge_list *h, int64_t item) {
    int64_t side = 3 * rg_first_row(&h->items, item);
    h->hinge_offsets[item] = are_too_many(h) ? -1 : side ? h->so_far[side - 1] : 0;
}

RG_TASK(write_hinge_offsets, hinge_list)

#if RG_HOST
#include "accel/tree.h"
#include "raygrad/losses.h"

static rg_status list_hinges(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    hinge_list h = {rg_sort_sides(p[FACES].value, job->rows, arena),
                    rg_items_of(job, OFFSETS, job->rows), p[HINGES].value, p[HINGE_OFFSETS].value,
                    p[HINGES].value ? p[HINGES].length : 0};
    h.crowding = rg_arena_take(arena, sizeof *h.crowding);
    h.so_far = h.sides.edges_so_far;
    rg_fill(arena, h.crowding, 0, sizeof *h.crowding);
    rg_fill(arena, h.hinges, 0xff, (size_t)h.capacity * 4 * sizeof *h.hinges);
    launch_count_hinges(arena, h.sides.count, &h);
    launch_drop_excess_hinges(arena, h.sides.count, &h);
    rg_scan(h.so_far, h.sides.count, arena);
    launch_write_hinges(arena, h.capacity ? h.sides.count : 0, &h);
    launch_write_hinge_offsets(arena, h.hinge_offsets ? h.items.count + 1 : 0, &h);
    return RG_OK;
}

static rg_status make_room(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'F') > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "faces is limited to 2^28 rows");
    rg_set_dim(&plan->dims, 'V', INT32_MAX);
    rg_set_dim(&plan->dims, 'H', (int64_t)call->options[0]);
    return rg_count_items(&call->arrays[OFFSETS], "offsets", plan);
}

static rg_status check_items(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_items(&call->arrays[OFFSETS], "offsets", rg_dim(&plan->dims, 'F'), arena);
}

const rg_op rg_op_mesh_hinges = {.name = "mesh_hinges",
                                 .arrays = {{"faces", "F,3", 0, RG_INDEX, 'V'},
                                            {"offsets", "O", RG_OPTIONAL, RG_INDEX},
                                            {"hinges", "H,4", RG_OUTPUT, RG_INDEX},
                                            {"hinge_offsets", "O", RG_OUTPUT, RG_INDEX}},
                                 .options = {{"capacity", 0, 0, INT32_MAX, true}},
                                 .resolve = make_room,
                                 .check = check_items,
                                 .stages = {{.procedure = list_hinges,
                                             .rows = 'F',
                                             .ports = {{RG_READS, FACES},
                                                       {RG_READS, OFFSETS},
                                                       {RG_WRITES, HINGES},
                                                       {RG_WRITES, HINGE_OFFSETS}}}}};

RG_TYPED_FORWARD(rg_mesh_hinges, mesh_hinges, rg_hinges)
#endif
