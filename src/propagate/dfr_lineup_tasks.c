#include "backend/task.h"
#include "propagate/dfr_lineup.h"

typedef struct lining_up {
    rg_lineup lineup;
    rg_port_data source, edge, valid;
    const int32_t *materials; /* [wedges, 2] */
    int64_t source_count;
    uint64_t *keys; /* the source, or the number of sources for an invalid state */
} lining_up;

RG_KERNEL void key_states_by_source(const lining_up *l, int64_t i) {
    int64_t state = i % l->edge.length;
    int64_t source =
        l->source.value ? ((const int32_t *)l->source.value)[state] : i / l->edge.length;
    const int32_t *edges = (const int32_t *)l->edge.value + state * l->edge.width;
    bool valid = rg_is_active(&l->valid, state) && edges[0] >= 0;
    for (int k = 0; valid && k < l->edge.width && edges[k] >= 0; k++)
        valid =
            (l->materials[2 * (int64_t)edges[k]] | l->materials[2 * (int64_t)edges[k] + 1]) >= 0;
    l->keys[i] = (uint64_t)(valid ? source : l->source_count);
    l->lineup.states[i] = (int32_t)state;
}

RG_TASK(key_states_by_source, lining_up)

RG_KERNEL void write_lineup_rows(const lining_up *l, int64_t i) {
    int32_t *row = l->lineup.rows + LINEUP_WIDTH * i;
    const int32_t *edges =
        (const int32_t *)l->edge.value + (int64_t)l->lineup.states[i] * l->edge.width;
    row[LINEUP_SOURCE] = l->keys[i] < (uint64_t)l->source_count ? (int32_t)l->keys[i] : -1;
    for (int k = 0; k < RG_MAX_DIFFRACTION_ORDER; k++)
        row[LINEUP_EDGES + k] = k < l->edge.width && row[k] >= 0 ? edges[k] : -1;
}

RG_TASK(write_lineup_rows, lining_up)

RG_KERNEL void find_lineup_offsets(const lining_up *l, int64_t source) {
    l->lineup.offsets[source] = (int32_t)rg_keys_below(l->keys, l->lineup.length, (uint64_t)source);
}

RG_TASK(find_lineup_offsets, lining_up)

#if RG_HOST
rg_lineup rg_line_up_states(const rg_job *job, rg_arena *arena) {
    lining_up l = {.source = job->ports[DFR_STATE_SOURCE],
                   .edge = job->ports[DFR_STATE_EDGE],
                   .valid = job->ports[DFR_STATE_VALID],
                   .materials = job->ports[DFR_WEDGE_MATERIALS].value,
                   .source_count = rg_dim(&job->dims, 'T')};
    int64_t length = l.lineup.length = rg_dim(&job->dims, 'A');
    l.lineup.rows = rg_arena_take(arena, (size_t)length * LINEUP_WIDTH * sizeof(int32_t));
    l.lineup.states = rg_arena_take(arena, (size_t)length * sizeof(int32_t));
    l.lineup.offsets = rg_arena_take(arena, (size_t)(l.source_count + 1) * sizeof(int32_t));
    size_t mark = arena->used;
    l.keys = rg_arena_take(arena, (size_t)length * sizeof *l.keys);
    launch_key_states_by_source(arena, length, &l);
    rg_sort(l.keys, l.lineup.states, length, 64 - rg_leading_zeros((uint64_t)l.source_count | 1),
            arena);
    launch_write_lineup_rows(arena, length, &l);
    launch_find_lineup_offsets(arena, l.source_count + 1, &l);
    arena->used = mark;
    return l.lineup;
}
#endif
