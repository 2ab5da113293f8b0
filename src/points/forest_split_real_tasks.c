/* Gives each point of a forest its place. The ids are sorted once along each axis. Then each level
 * halves its nodes in all three lists, keeping their order. */
#include "backend/task.h"
#include "points/forest_nodes.h"

typedef struct splitting {
    rg_forest forest;
    const scalar *points;
    int32_t *lists, *next_lists; /* [3, R] */
    uint64_t *keys;
    uint8_t *goes_high;    /* by id */
    int32_t *highs_so_far; /* like the lists */
    int axis, level;
} splitting;

/* Points that are not finite gather in the last corner. */
RG_KERNEL scalar coordinate_of(const splitting *s, int64_t id, int axis) {
    int columns = s->forest.columns;
    scalar at[3];
    bool finite = copy_point(at, 1, s->points + id * columns, RG_MIN(columns, 3));
    return !finite && axis < columns ? RG_SCALAR_MAX
           : axis == 0               ? at[0]
           : axis == 1               ? at[1]
                                     : at[2];
}

RG_KERNEL int32_t *list_along(const splitting *s, int axis) {
    return s->lists + (int64_t)axis * s->forest.point_count;
}

RG_KERNEL void key_by_coordinate(const splitting *s, int64_t id) {
    uint64_t sign = UINT64_C(1) << (8 * RG_SCALAR_BYTES - 1);
    scalar value = coordinate_of(s, id, s->axis);
    uint64_t size = (uint64_t)to_bits(absolute(value));
    s->keys[id] = value < 0 ? sign - size : sign + size;
    list_along(s, s->axis)[id] = (int32_t)id;
}

RG_TASK(key_by_coordinate, splitting)

RG_KERNEL void key_by_item(const splitting *s, int64_t i) {
    const rg_forest *f = &s->forest;
    s->keys[i] = (uint64_t)rg_item_of(f->first_points, f->item_count, list_along(s, s->axis)[i]);
}

RG_TASK(key_by_item, splitting)

typedef struct halves {
    int32_t begin, middle, end;
} halves;

/* Of the node that holds a place. Below the leaves of its tree, a place is left to itself. */
RG_KERNEL halves halves_around(const splitting *s, int32_t place) {
    const rg_forest *f = &s->forest;
    item_tree t = tree_of_item(f, rg_item_of(f->first_points, f->item_count, place));
    halves h = {place, place + 1, place + 1};
    if (s->level >= level_of(t.leaves))
        return h;
    int64_t rank = (((int64_t)(place - t.first_point + 1) << s->level) - 1) / t.point_count;
    h.begin = first_place(&t, s->level, rank);
    h.middle = first_place(&t, s->level + 1, 2 * rank + 1);
    h.end = first_place(&t, s->level, rank + 1);
    return h;
}

RG_KERNEL void choose_halves(const splitting *s, int64_t place) {
    halves h = halves_around(s, (int32_t)place);
    int widest = 0;
    scalar most = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int32_t *list = list_along(s, axis);
        scalar width =
            coordinate_of(s, list[h.end - 1], axis) - coordinate_of(s, list[h.begin], axis);
        widest = width > most ? axis : widest;
        most = larger(width, most);
    }
    s->goes_high[list_along(s, widest)[place]] = place >= h.middle;
}

RG_TASK(choose_halves, splitting)

RG_KERNEL void flag_high_halves(const splitting *s, int64_t i) {
    s->highs_so_far[i] = s->goes_high[s->lists[i]];
}

RG_TASK(flag_high_halves, splitting)

RG_KERNEL void part_halves(const splitting *s, int64_t place) {
    halves h = halves_around(s, (int32_t)place);
    for (int64_t axis = 0; axis < 3; axis++) {
        int64_t first = axis * s->forest.point_count;
        const int32_t *so_far = s->highs_so_far + first;
        int32_t id = s->lists[first + place];
        int32_t highs = so_far[place] - (first + h.begin ? so_far[h.begin - 1] : 0);
        s->next_lists[first + (s->goes_high[id] ? h.middle + highs - 1 : place - highs)] = id;
    }
}

RG_TASK(part_halves, splitting)

RG_KERNEL void settle_places(const splitting *s, int64_t place) {
    int32_t id = s->lists[place];
    point_at(&s->forest, place)->id = id;
    s->forest.places[id] = (int32_t)place;
}

RG_TASK(settle_places, splitting)

#if RG_HOST
static void sort_along_axes(splitting s, rg_arena *arena) {
    int64_t count = s.forest.point_count, items = s.forest.item_count;
    size_t start = arena->used;
    s.keys = rg_arena_take(arena, (size_t)count * sizeof *s.keys);
    for (size_t mark = arena->used; s.axis < 3; s.axis++, arena->used = mark) {
        int32_t *list = arena->measuring ? NULL : list_along(&s, s.axis);
        launch_key_by_coordinate(arena, count, &s);
        rg_sort(s.keys, list, count, 8 * RG_SCALAR_BYTES, arena);
        if (items == 1)
            continue;
        arena->used = mark;
        launch_key_by_item(arena, count, &s);
        rg_sort(s.keys, list, count, 64 - rg_leading_zeros((uint64_t)items - 1), arena);
    }
    arena->used = start;
}

void RG_ENTRY(rg_split_forest)(const rg_forest *forest, const void *points, rg_arena *arena) {
    int64_t count = forest->point_count;
    size_t list_bytes = 3 * (size_t)count * sizeof(int32_t);
    splitting s = {*forest, points, rg_arena_take(arena, list_bytes)};
    sort_along_axes(s, arena);
    s.next_lists = rg_arena_take(arena, list_bytes);
    s.highs_so_far = rg_arena_take(arena, list_bytes);
    s.goes_high = rg_arena_take(arena, (size_t)count);
    for (size_t mark = arena->used; 1 << s.level < rg_forest_leaves(forest->most_points);
         s.level++, arena->used = mark) {
        launch_choose_halves(arena, count, &s);
        launch_flag_high_halves(arena, 3 * count, &s);
        rg_scan(s.highs_so_far, 3 * count, arena);
        launch_part_halves(arena, count, &s);
        int32_t *parted = s.next_lists;
        s.next_lists = s.lists;
        s.lists = parted;
    }
    launch_settle_places(arena, count, &s);
}
#endif
