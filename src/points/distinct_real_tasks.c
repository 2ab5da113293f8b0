/* The operation distinct_points. Equal points meet in one slot of a hash table, which keeps the
 * lowest index, so the order in which they arrive does not matter. */
#include "backend/atomic.h"
#include "backend/items.h"
#include "backend/task.h"

enum { POINTS, FIRST, KEPT };

typedef struct point_table {
    const scalar *points;
    int64_t columns;
    int32_t *slots; /* -1, or some bits of a hash above the complement of an index */
    int32_t index_mask;
    uint64_t slot_count;
    int32_t *first; /* until the table is full, each point's slot */
    scalar *kept;
} point_table;

RG_KERNEL uint64_t coordinate_word(const point_table *t, int64_t point, int64_t column) {
    scalar value = t->points[point * t->columns + column];
    return value == 0 ? 0 : (uint64_t)to_bits(value);
}

RG_KERNEL uint64_t hash_of_point(const point_table *t, int64_t point) {
    uint64_t hash = 0;
    for (int64_t k = 0; k <= t->columns; k++) { /* with a last round that only mixes */
        hash = (hash ^ (k < t->columns ? coordinate_word(t, point, k) : 1)) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
    }
    return hash;
}

RG_KERNEL uint64_t home_slot(const point_table *t, uint64_t hash) {
    return (hash >> 32) * t->slot_count >> 32;
}

RG_KERNEL bool holds_point(const point_table *t, int32_t held, int32_t entry) {
    bool same = (held ^ entry) <= t->index_mask;
    for (int64_t k = 0; k < t->columns && same; k++)
        same = coordinate_word(t, ~held & t->index_mask, k) ==
               coordinate_word(t, ~entry & t->index_mask, k);
    return same;
}

RG_KERNEL void enter_point(const point_table *t, int64_t point, uint64_t hash) {
    int32_t entry = ((int32_t)(hash & INT32_MAX) | t->index_mask) - (int32_t)point;
    for (uint64_t slot = home_slot(t, hash);; slot = slot + 1 < t->slot_count ? slot + 1 : 0) {
        int32_t held = rg_peek(&t->slots[slot]);
        held = held >= 0 ? held : rg_claim(&t->slots[slot], entry);
        if (held >= 0 && !holds_point(t, held, entry))
            continue;
        if (held >= 0 && held < entry)
            (void)rg_raise(&t->slots[slot], entry);
        t->first[point] = (int32_t)(uint32_t)slot;
        return;
    }
}

/* In groups, whose cache misses overlap. */
RG_KERNEL void enter_points(const point_table *t, int64_t begin, int64_t end) {
    enum { GROUP = RG_HOST ? 32 : 1 };
    for (; begin < end; begin += GROUP) {
        uint64_t hashes[GROUP];
        int count = (int)RG_MIN(end - begin, GROUP);
        for (int i = 0; i < count; i++) {
            hashes[i] = hash_of_point(t, begin + i);
#if RG_HOST
            __builtin_prefetch(&t->slots[home_slot(t, hashes[i])], 1);
#endif
        }
        for (int i = 0; i < count; i++)
            enter_point(t, begin + i, hashes[i]);
    }
}

RG_RANGE_TASK(enter_points, point_table)

RG_KERNEL void read_first_copy(const point_table *t, int64_t point) {
    t->first[point] = ~t->slots[(uint32_t)t->first[point]] & t->index_mask;
}

RG_TASK(read_first_copy, point_table)

RG_KERNEL void keep_first_copy(const point_table *t, int64_t point) {
    for (int64_t at = point * t->columns; at < (point + 1) * t->columns; at++)
        t->kept[at] = t->first[point] == point ? t->points[at] : (scalar)NAN;
}

RG_TASK(keep_first_copy, point_table)

#if RG_HOST
rg_procedure RG_ENTRY(rg_match_copies);
rg_status RG_ENTRY(rg_match_copies)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    point_table t = {p[POINTS].value, p[POINTS].width,
                     .slot_count = (uint64_t)job->rows * 3 / 2 + 1, p[FIRST].value, p[KEPT].value};
    t.index_mask = (int32_t)(UINT64_MAX >> rg_leading_zeros((uint64_t)job->rows | 1));
    t.slots = rg_arena_take(arena, t.slot_count * sizeof *t.slots);
    if (!(job->wanted & RG_BIT(FIRST)))
        t.first = rg_arena_take(arena, (size_t)job->rows * sizeof *t.first);
    rg_fill(arena, t.slots, 0xff, t.slot_count * sizeof *t.slots);
    RG_TRY(rg_launch_rows(arena, &RG_TASK_OF(enter_points), job, &t));
    launch_read_first_copy(arena, job->rows, &t);
    launch_keep_first_copy(arena, t.kept ? job->rows : 0, &t);
    return RG_OK;
}
#endif

#if RG_HOST && !RG_DOUBLE
#include "points/distinct.h"
#include "raygrad/splats.h"

RG_REAL_PROCEDURE(match_copies)

rg_status rg_find_first_copies(const rg_job *job, rg_arena *arena) {
    return match_copies(job, arena);
}

static rg_status limit_points(const rg_call *call, rg_plan *plan) {
    (void)call;
    if (rg_dim(&plan->dims, 'P') > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "points is limited to 2^31 - 1 rows");
    return RG_OK;
}

const rg_op rg_op_distinct_points = {
    .name = "distinct_points",
    .arrays = {{"points", "P,D"}, {"first", "P", RG_OUTPUT, RG_INDEX}, {"kept", "P,D", RG_OUTPUT}},
    .resolve = limit_points,
    .stages = {{.procedure = match_copies,
                .rows = 'P',
                .ports = {{RG_READS, POINTS}, {RG_WRITES, FIRST}, {RG_WRITES, KEPT}}}}};

RG_TYPED_FORWARD(rg_points_distinct, distinct_points, rg_distinct_points)
#endif
