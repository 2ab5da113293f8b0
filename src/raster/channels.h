/* Rows of any number of channels, taken four at a time. Channels past the last read as zeros. */
#ifndef RG_RASTER_CHANNELS_H
#define RG_RASTER_CHANNELS_H

#include "backend/row.h"

typedef struct channels {
    real c[4];
} channels;

RG_KERNEL channels no_channels(void) {
    channels zero = {{R(0), R(0), R(0), R(0)}};
    return zero;
}

RG_KERNEL channels plus_scaled(channels sum, channels term, real weight) {
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++)
        sum.c[k] += term.c[k] * weight;
    return sum;
}

RG_KERNEL channels keep_channels(mask m, channels v) {
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++)
        v.c[k] = keep(m, v.c[k]);
    return v;
}

RG_KERNEL real dot_channels(channels a, channels b) {
    return a.c[0] * b.c[0] + a.c[1] * b.c[1] + a.c[2] * b.c[2] + a.c[3] * b.c[3];
}

/* Some channels of each row of an array. */
typedef struct channel_group {
    int stride, first, count;
} channel_group;

RG_KERNEL channel_group group_at(int total, int first) {
    channel_group g = {total, first, RG_MIN(total - first, 4)};
    return g;
}

RG_ROUTINE void gather_channels(channels *out, const void *array, channel_group g, ints rows) {
    *out = no_channels();
    gather_strided(out->c, (const scalar *)array + g.first, rows, g.stride, RG_MIN(g.count, 4));
}

/* Of `count` consecutive rows, from row `first`. */
RG_ROUTINE void load_channels(channels *out, const void *array, channel_group g, int64_t first,
                              int count) {
    const scalar *rows = (const scalar *)array + first * g.stride;
    int whole = count == RG_LANES && g.count == g.stride ? g.count : 0;
    *out = no_channels();
    if (whole == 1)
        load_rows(out->c, rows, 1);
    else if (whole == 2)
        load_rows(out->c, rows, 2);
    else if (whole == 3)
        load_rows(out->c, rows, 3);
    else
        gather_channels(out, rows, g,
                        pick_int(lane_numbers() < count, lane_numbers(), splat_int(0)));
}

RG_ROUTINE void store_channels(void *array, channel_group g, int64_t first, int count,
                               const channels *values) {
    RG_LIKE_LANES scalar staged[4 * RG_LANES];
    scalar *rows = (scalar *)array + first * g.stride + g.first;
    int whole = count == RG_LANES && g.count == g.stride ? g.count : 0;
    if (whole == 1) {
        store_rows(rows, values->c, 1);
    } else if (whole == 2) {
        store_rows(rows, values->c, 2);
    } else if (whole == 3) {
        store_rows(rows, values->c, 3);
    } else {
        store_rows(whole ? rows : staged, values->c, 4);
        for (ptrdiff_t lane = 0; lane < count && !whole; lane++)
            for (int k = 0; k < 4; k++)
                if (k < g.count)
                    rows[lane * g.stride + k] = staged[4 * lane + k];
    }
}

/* As sink_at in a VJP. Rows of -1 are left out. */
RG_KERNEL void list_channels(const row *r, int port, int term, ints rows, channel_group g,
                             channels values) {
    const rg_port_data *p = port_of(r, port);
    int64_t at = term * r->job->chunk_rows + (r->first - r->job->chunk_first);
    store_some_ints(p->term_index + at, rows, 1, r->count);
    store_channels(p->term_value, g, at, r->count, &values);
}

#endif
