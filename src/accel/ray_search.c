#include "accel/ray_search.h"

#include "backend/cpu/simd.h"

RG_FLOAT_BUILDS(rg_trace_function, rg_trace_walls);
RG_FLOAT_BUILDS(rg_trace_function, rg_trace_packets);
RG_FLOAT_BUILDS(rg_trace_function, rg_trace_singly);

static void trace(const rg_ray_batch *batch, rg_ray_groups *groups) {
    int level = rg_simd_level();
    if (groups->end - groups->begin >= RG_PACKET && !rg_lists_hits(batch)) {
        if (batch->world->walls)
            rg_trace_walls[level](batch, groups);
        rg_trace_packets[level](batch, groups);
    }
    rg_trace_singly[level](batch, groups);
    groups->count = 0;
}

static void add_group(const rg_ray_batch *batch, rg_ray_groups *groups, int64_t start,
                      int64_t line) {
    if (groups->count == RG_MAX_GROUPS)
        trace(batch, groups);
    groups->items[groups->count++] =
        (rg_ray_group){(int32_t)(start - groups->begin), (uint16_t)line, RG_WHOLE_GROUP};
}

void rg_search_rays(const rg_ray_batch *given, int64_t begin, int64_t end) {
    /* Packets are tightest where their rays start together, and sight is the same either way. */
    rg_ray_batch batch = *given;
    if (batch.blocked && batch.segments && rg_segments_converge(given, begin, end)) {
        batch.origins = given->directions;
        batch.directions = given->origins;
    }
    rg_ray_groups groups;
    groups.begin = begin;
    groups.end = end;
    groups.count = 0;
    rg_band band = {0, begin};
    for (int64_t first = begin; first < end; first = band.end) {
        /* A band's last two groups may overlap, and a ray must not fill its list twice. */
        band = rg_lists_hits(&batch) ? (rg_band){0, end} : rg_next_band(&batch, band, end);
        for (int64_t column = 0; column < band.width; column += RG_RUN_LENGTH)
            add_group(&batch, &groups, first + RG_MIN(column, band.width - RG_RUN_LENGTH),
                      band.width);
        for (int64_t row = first; !band.width && row < band.end; row += RG_PACKET)
            add_group(&batch, &groups, row, RG_RUN_LENGTH);
    }
    trace(&batch, &groups);
}
