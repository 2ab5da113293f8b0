#include "backend/task.h"
#include "propagate/dfr_lanes.h"

RG_KERNEL void mark_listed_lanes(const rg_lane_list *list, int64_t row) {
    list->listed_so_far[row] = list->is_listed[row];
}

RG_TASK(mark_listed_lanes, rg_lane_list)

/* Runs once, on a list whose batch begins at its last row. */
RG_KERNEL void total_listed_lanes(const rg_lane_list *list, int64_t row) {
    *list->total = (int32_t)RG_MIN(rg_place_in_list(list, row) + 1, INT32_MAX);
}

RG_TASK(total_listed_lanes, rg_lane_list)

#if RG_HOST
rg_lane_list rg_new_lane_list(const uint8_t *is_listed, int64_t rows, int32_t *count,
                              rg_arena *arena) {
    rg_lane_list list = {is_listed, rg_arena_take(arena, (size_t)rows * sizeof(int32_t)),
                         rg_arena_take(arena, sizeof(int32_t))};
    list.total = count ? count : list.total;
    rg_fill(arena, list.total, 0, sizeof(int32_t));
    return list;
}

void rg_extend_lane_list(const rg_lane_list *list, int64_t rows, const rg_task *write,
                         const void *arguments, rg_arena *arena) {
    if (!rows)
        return;
    size_t mark = arena->used;
    launch_mark_listed_lanes(arena, rows, list);
    rg_scan(list->listed_so_far, rows, arena);
    rg_launch(arena, write, rows, arguments);
    launch_total_listed_lanes(arena, 1,
                              &(rg_lane_list){NULL, list->listed_so_far + rows - 1, list->total});
    arena->used = mark;
}
#endif
