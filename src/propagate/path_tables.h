/* What the stages of the path search share: tables that grow in any order and are then sorted, and
 * boxes around runs of items. Like all of the search, they have `real` as double. */
#ifndef RG_PROPAGATE_PATH_TABLES_H
#define RG_PROPAGATE_PATH_TABLES_H

#include "backend/atomic.h"
#include "backend/backend.h"
#include "math/vector.h"

#define RG_TAKE(arena, type, count) ((type *)rg_arena_take(arena, (size_t)(count) * sizeof(type)))

typedef struct rg_table {
    int32_t *cells;
    int32_t *count; /* may pass the capacity */
    int64_t capacity;
    int width;
} rg_table;

RG_KERNEL int32_t *table_row(const rg_table *t, int64_t row) { return t->cells + row * t->width; }

/* Once the task that adds rows has ended. */
RG_KERNEL int64_t table_rows(const rg_table *t) { return RG_MIN(*t->count, t->capacity); }

/* A length takes two cells, which sort as it does. */
RG_KERNEL void write_length(int32_t *cells, double length) {
    cells[0] = (int32_t)((int64_t)to_bits(length) >> 32);
    cells[1] = (int32_t)(uint32_t)to_bits(length);
}

RG_KERNEL double read_length(const int32_t *cells) {
    return from_bits((int64_t)cells[0] << 32 | (uint32_t)cells[1]);
}

RG_KERNEL uint64_t scramble(uint64_t word) {
    word = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ word >> 29) * UINT64_C(0xd2511f53cd9e8d57);
    return word ^ word >> 32;
}

typedef struct rg_extent {
    vec3 low, high;
} rg_extent;

enum { RUN_BITS = 3, MOST_LEVELS = 10 };

/* Level k has a box for each 8^k items in a row, so a range of items needs no tree of its own. */
typedef struct rg_box_levels {
    rg_extent *boxes[MOST_LEVELS + 1];
    int top;
} rg_box_levels;

/* Defines NAME(levels, region, at, end): the first item from `at` on that may touch the region. */
#define RG_NEXT_ITEM(name, type, touches)                                                          \
    RG_INLINE int64_t name(const rg_box_levels *levels, const type *region, int64_t at,            \
                           int64_t end) {                                                          \
        while (at < end) {                                                                         \
            int level = at ? rg_lowest_bit((uint32_t)at) / RUN_BITS : levels->top;                 \
            level = RG_MIN(level, levels->top);                                                    \
            while (level >= 0 && touches(region, &levels->boxes[level][at >> RUN_BITS * level]))   \
                level--;                                                                           \
            if (level < 0)                                                                         \
                return at;                                                                         \
            at += INT64_C(1) << RUN_BITS * level;                                                  \
        }                                                                                          \
        return end;                                                                                \
    }

rg_table rg_new_table(int64_t capacity, int width, rg_arena *arena);

/* How many indices a task over the table's rows needs. Only the host can tell that it has few. */
int64_t rg_rows_to_visit(const rg_table *table, const rg_arena *arena);

/* As rg_launch, for a task whose indices each take long. `watch` may be NULL. */
rg_status rg_launch_long(rg_arena *arena, const rg_task *task, int64_t count, const void *arguments,
                         const rg_watch *watch);

/* The rows in the order of their cells, as unsigned numbers. */
int32_t *rg_order_rows(const rg_table *table, rg_arena *arena);

/* The same, more quickly, if each cell is -1 or less than 2^bits - 1. */
int32_t *rg_order_short_rows(const rg_table *table, int bits, rg_arena *arena);

/* Sorts as rg_sort does, and frees its scratch memory. */
void rg_sort_in_place(uint64_t *keys, int32_t *values, int64_t count, int bits, rg_arena *arena);

/* `boxes` are those of the items. */
rg_box_levels rg_stack_boxes(rg_extent *boxes, int64_t count, rg_arena *arena);

#endif
