#include "backend/task.h"
#include "propagate/path_tables.h"

typedef struct row_sorting {
    rg_table table;
    uint64_t *keys;
    int32_t *order;
    int column, columns, bits; /* those that make up a key, and the bits of each */
    bool is_first;
} row_sorting;

RG_KERNEL void key_table_rows(const row_sorting *s, int64_t place) {
    if (s->is_first)
        s->order[place] = (int32_t)place;
    bool exists = s->order[place] < table_rows(&s->table);
    const int32_t *cells = table_row(&s->table, s->order[place]) + s->column;
    uint64_t key = 0, ones = (UINT64_C(1) << s->bits) - 1;
    for (int k = 0; k < s->columns; k++)
        key = key << s->bits | (exists ? (uint32_t)cells[k] & ones : ones);
    s->keys[place] = key;
}

RG_TASK(key_table_rows, row_sorting)

typedef struct box_level {
    const rg_extent *below;
    rg_extent *above;
    int64_t count;
} box_level;

RG_KERNEL void join_box_runs(const box_level *l, int64_t run) {
    int64_t first = run << RUN_BITS, end = RG_MIN(first + (1 << RUN_BITS), l->count);
    rg_extent box = l->below[first];
    for (int64_t i = first + 1; i < end; i++) {
        box.low = smaller3(box.low, l->below[i].low);
        box.high = larger3(box.high, l->below[i].high);
    }
    l->above[run] = box;
}

RG_TASK(join_box_runs, box_level)

#if RG_HOST
rg_table rg_new_table(int64_t capacity, int width, rg_arena *arena) {
    int32_t *count = RG_TAKE(arena, int32_t, 1);
    rg_fill(arena, count, 0, sizeof *count);
    return (rg_table){RG_TAKE(arena, int32_t, capacity * width), count, capacity, width};
}

int64_t rg_rows_to_visit(const rg_table *table, const rg_arena *arena) {
    return arena->queue || arena->measuring ? table->capacity : table_rows(table);
}

typedef struct long_launch {
    const rg_task *task;
    const void *arguments;
} long_launch;

static void run_long(void *data, int64_t begin, int64_t end) {
    const long_launch *l = data;
    l->task->run(l->arguments, begin, end);
}

rg_status rg_launch_long(rg_arena *arena, const rg_task *task, int64_t count, const void *arguments,
                         const rg_watch *watch) {
    if (!arena->queue && !arena->measuring)
        return rg_for_each(count, rg_grain(count, 64, 256), run_long,
                           &(long_launch){task, arguments}, watch);
    rg_launch(arena, task, count, arguments);
    return RG_OK;
}

void rg_sort_in_place(uint64_t *keys, int32_t *values, int64_t count, int bits, rg_arena *arena) {
    size_t mark = arena->used;
    rg_sort(keys, values, count, bits, arena);
    arena->used = mark;
}

int32_t *rg_order_rows(const rg_table *table, rg_arena *arena) {
    return rg_order_short_rows(table, 32, arena);
}

int32_t *rg_order_short_rows(const rg_table *table, int bits, rg_arena *arena) {
    int64_t rows = rg_rows_to_visit(table, arena);
    int32_t *order = RG_TAKE(arena, int32_t, rows);
    size_t mark = arena->used;
    row_sorting s = {*table, RG_TAKE(arena, uint64_t, rows), order, .bits = bits, .is_first = true};
    for (s.column = table->width; s.column > 0;) {
        s.columns = RG_MIN(64 / bits, s.column);
        s.column -= s.columns;
        launch_key_table_rows(arena, rows, &s);
        rg_sort_in_place(s.keys, order, rows, s.columns * bits, arena);
        s.is_first = false;
    }
    arena->used = mark;
    return order;
}

rg_box_levels rg_stack_boxes(rg_extent *boxes, int64_t count, rg_arena *arena) {
    rg_box_levels levels = {{boxes}};
    for (; count > 1 && levels.top < MOST_LEVELS; levels.top++) {
        int64_t runs = ((count - 1) >> RUN_BITS) + 1;
        box_level l = {levels.boxes[levels.top], RG_TAKE(arena, rg_extent, runs), count};
        launch_join_box_runs(arena, runs, &l);
        levels.boxes[levels.top + 1] = l.above;
        count = runs;
    }
    return levels;
}
#endif
