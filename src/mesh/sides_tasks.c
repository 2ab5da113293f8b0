#include "backend/task.h"
#include "mesh/sides.h"

RG_KERNEL void list_sides(const rg_sides *s, int64_t face) {
    for (int k = 0; k < 3; k++) {
        int32_t a = s->faces[3 * face + (k + 1) % 3], b = s->faces[3 * face + (k + 2) % 3];
        s->keys[3 * face + k] = (uint64_t)RG_MIN(a, b) << s->vertex_bits | (uint64_t)RG_MAX(a, b);
        s->side[3 * face + k] = (int32_t)(3 * face + k);
    }
}

RG_TASK(list_sides, rg_sides)

RG_KERNEL void mark_first_sides(const rg_sides *s, int64_t i) {
    s->edges_so_far[i] = rg_starts_edge(s, i);
}

RG_TASK(mark_first_sides, rg_sides)

#if RG_HOST
/* Shorter keys sort faster, but only the host can look before it sorts. */
static int count_vertex_bits(const rg_sides *s, const rg_arena *arena) {
    if (arena->queue || arena->measuring)
        return 31;
    uint32_t every_index = 1;
    for (int64_t i = 0; i < s->count; i++)
        every_index |= (uint32_t)s->faces[i];
    return 32 - __builtin_clz(every_index);
}

rg_sides rg_sort_sides(const int32_t *faces, int64_t face_count, rg_arena *arena) {
    rg_sides s = {.faces = faces, .count = 3 * face_count};
    s.keys = rg_arena_take(arena, (size_t)s.count * sizeof *s.keys);
    s.side = rg_arena_take(arena, (size_t)s.count * sizeof *s.side);
    s.edges_so_far = rg_arena_take(arena, (size_t)s.count * sizeof *s.edges_so_far);
    s.vertex_bits = count_vertex_bits(&s, arena);
    launch_list_sides(arena, face_count, &s);
    rg_sort(s.keys, s.side, s.count, 2 * s.vertex_bits, arena);
    launch_mark_first_sides(arena, s.count, &s);
    rg_scan(s.edges_so_far, s.count, arena);
    return s;
}
#endif
