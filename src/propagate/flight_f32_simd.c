/* Moves the state of rays in flight, of either precision. */
#define RG_EIGHT_LANES_AT_MOST

#include "backend/cpu/simd.h"
#include "math/compress.h"
#include "propagate/flight.h"

enum { BLOCKS = RG_MOST_RAYS_IN_RANGE / RG_LANES, ROOM = RG_MOST_RAYS_IN_RANGE + RG_LANES };

typedef struct regrouping {
    uint8_t chosen[BLOCKS][2]; /* the lanes of each group */
    int32_t places[ROOM];      /* where the rays come from */
    int64_t blocks, kept;
} regrouping;

/* Columns are padded, so whole blocks fit. */
static void regroup_words(const regrouping *g, int32_t *column) {
    int32_t later[ROOM], *ends[2] = {column, later};
    for (int64_t block = 0; block < g->blocks; block++) {
        ints values = load_int_lanes(column + block * RG_LANES);
        for (int k = 0; k < 2; k++) {
            if (RG_LANES > 1 || g->chosen[block][k])
                store_selected(ends[k], values, g->chosen[block][k]);
            ends[k] += count_bits(g->chosen[block][k]);
        }
    }
    memcpy(ends[0], later, (size_t)(ends[1] - later) * sizeof *later);
}

/* Rows are copied in `reach` bytes, which may be a few more than they have. */
RG_KERNEL void regroup_rows(const regrouping *g, char *column, size_t bytes, size_t reach) {
    char moved[3 * sizeof(double) * ROOM];
    for (int64_t i = 0; i < g->kept; i++) {
        int64_t from = g->places[i];
        if (from + 1 < g->blocks * RG_LANES)
            memcpy(moved + (size_t)i * bytes, column + (size_t)from * bytes, reach);
        else
            memcpy(moved + (size_t)i * bytes, column + (size_t)from * bytes, bytes);
    }
    memcpy(column, moved, (size_t)g->kept * bytes);
}

int64_t RG_ENTRY(rg_regroup_rays)(const rg_job *job, int64_t begin, int64_t end) {
    int32_t *rays = state_ints(job, STATE_RAY) + begin;
    const int32_t *groups = state_ints(job, STATE_SHAPE) + begin;
    regrouping g;
    g.blocks = (end - begin + RG_LANES - 1) / RG_LANES;
    g.kept = 0;
    for (int64_t block = 0; block < g.blocks; block++) {
        ints places = lane_numbers() + (int32_t)(block * RG_LANES);
        unsigned flying = mask_bits((load_int_lanes(rays + block * RG_LANES) >= 0) &
                                    (places < (int32_t)(end - begin)));
        unsigned later = mask_bits(load_int_lanes(groups + block * RG_LANES) != 0);
        g.chosen[block][0] = (uint8_t)(flying & ~later);
        g.chosen[block][1] = (uint8_t)(flying & later);
        g.kept += count_bits(flying);
        store_int_lanes(g.places + block * RG_LANES, places);
    }
    regroup_words(&g, g.places);
    regroup_words(&g, rays);
    size_t size = rg_dtype_size(job->precision);
    for (int column = 0; column < job->ports[FLIGHT_STATE].width;) {
        size_t width = column < STATE_LAST_POINT ? 3 : 1;
        char *values = (char *)state_column(job, column, size) + (size_t)begin * width * size;
        if (job->precision == RG_FLOAT64 && width == 3)
            regroup_rows(&g, values, 24, 24);
        else if (job->precision == RG_FLOAT64)
            regroup_rows(&g, values, 8, 8);
        else if (width == 3)
            regroup_rows(&g, values, 12, 16);
        else
            regroup_words(&g, (int32_t *)values);
        column += (int)width;
    }
    return begin + g.kept;
}
