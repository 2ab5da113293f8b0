#include "mesh/sides.h"

#include "backend/backend.h"

enum { GRAIN = 16384 };

static void list_sides(void *data, int64_t begin, int64_t end) {
    const rg_sides *s = data;
    const int32_t *faces = s->faces;
    for (int64_t face = begin; face < end; face++)
        for (int k = 0; k < 3; k++) {
            int32_t a = faces[3 * face + (k + 1) % 3], b = faces[3 * face + (k + 2) % 3];
            s->keys[3 * face + k] =
                (uint64_t)RG_MIN(a, b) << s->vertex_bits | (uint64_t)RG_MAX(a, b);
            s->side[3 * face + k] = (int32_t)(3 * face + k);
        }
}

static void mark_edges(void *data, int64_t begin, int64_t end) {
    const rg_sides *s = data;
    for (int64_t i = begin; i < end; i++)
        s->edges_so_far[i] = rg_starts_edge(s, i);
}

rg_sides rg_sort_sides(const int32_t *faces, int64_t face_count, rg_arena *arena) {
    rg_sides s = {.faces = faces, .count = 3 * face_count};
    s.keys = rg_arena_take(arena, (size_t)s.count * sizeof *s.keys);
    s.side = rg_arena_take(arena, (size_t)s.count * sizeof *s.side);
    s.edges_so_far = rg_arena_take(arena, (size_t)s.count * sizeof *s.edges_so_far);
    if (!arena->measuring) {
        uint32_t every_index = 1;
        for (int64_t i = 0; i < s.count; i++)
            every_index |= (uint32_t)faces[i];
        s.vertex_bits = 32 - __builtin_clz(every_index);
        (void)rg_for_each(face_count, GRAIN, list_sides, &s, NULL);
    }
    rg_sort(s.keys, s.side, s.count, 2 * s.vertex_bits, arena);
    if (!arena->measuring) {
        (void)rg_for_each(s.count, GRAIN, mark_edges, &s, NULL);
        rg_scan(s.edges_so_far, s.count, arena);
    }
    return s;
}
