#include "propagate/dfr_lanes.h"

#include "backend/cpu/simd.h"
#include "backend/stage.h"

#include <string.h>

RG_ROW_BUILDS(rg_edge_points_kernel);

/* A slice's columns stay in the second-level cache, and it still has rays enough to interleave. */
enum { LEAST_SLICE = 512, MOST_SLICE = 4096, DEVICE_BATCH = 1 << 20 };

static size_t row_bytes(const rg_job *lanes, int port) {
    bool is_index = port == LANES_IDS || port == LANES_EDGES || port == LANES_EARLIER_EDGES ||
                    port == LANES_HIT;
    rg_dtype type = port >= LANES_OPEN ? RG_BOOL : is_index ? RG_INT32 : lanes->precision;
    return (size_t)lanes->ports[port].width * rg_dtype_size(type);
}

static char *row_of(const rg_job *lanes, int port, int64_t row) {
    return (char *)lanes->ports[port].value + (size_t)row * row_bytes(lanes, port);
}

rg_job rg_new_lanes(const rg_job *job, int64_t rows, int order, rg_arena *arena) {
    static const int tables[] = {DFR_SOURCE, DFR_PREFIX_PRIM, DFR_START,       DFR_END,
                                 DFR_N0,     DFR_N1,          DFR_PLANE_POINT, DFR_PLANE_NORMAL};
    const int32_t widths[LANES_PORTS] = {
        [LANES_IDS] = 4,       [LANES_EDGES] = order, [LANES_POINTS] = 3 * (order + 1),
        [LANES_TARGET] = 3,    [LANES_WEIGHT] = 1,    [LANES_EARLIER_EDGES] = order - 1,
        [LANES_DIRECTION] = 3, [LANES_LEG_START] = 3, [LANES_LEG_END] = 3,
        [LANES_HIT] = 1};
    rg_job lanes = {.precision = job->precision,
                    .slots = 1,
                    .wanted = ~0U,
                    .dims = job->dims,
                    .object = job->object};
    for (int port = 0; port <= LANES_PLANE_NORMAL; port++)
        lanes.ports[port] = job->ports[tables[port]];
    for (int port = LANES_IDS; port < LANES_PORTS; port++) {
        lanes.ports[port] =
            (rg_port_data){.length = rows, .width = port >= LANES_OPEN ? 1 : widths[port]};
        lanes.ports[port].value = rg_arena_take(arena, (size_t)rows * row_bytes(&lanes, port));
    }
    lanes.ports[LANES_POINTS].width = 3 * order; /* until a mirror needs the last */
    return lanes;
}

int64_t rg_lane_batch_rows(int64_t lane_count, const rg_arena *arena) {
    return RG_MIN(lane_count, arena->queue ? DEVICE_BATCH : RG_CHUNK_ROWS);
}

typedef struct sifting {
    const rg_job *batch;
    int64_t first, grain;
    rg_sifter *sift;
    const void *data;
    int32_t *kept; /* by slice */
} sifting;

static void sift_slice(void *data, int64_t begin, int64_t end) {
    const sifting *s = data;
    rg_job slice = *s->batch;
    slice.rows = end - begin;
    for (int port = LANES_IDS; port < LANES_PORTS; port++)
        slice.ports[port].value = row_of(s->batch, port, begin);
    rg_arena nothing = {0};
    (void)s->sift(s->data, &slice, s->first + begin, begin, &nothing); /* nothing can cancel it */
    for (int64_t i = 0; !slice.ports[LANES_RECEIVERS].value && i < slice.rows; i++)
        lane_ints(&slice, LANES_IDS, i)[DIFFRACTION_TARGET_ID] += (int32_t)begin;
    s->kept[begin / s->grain] = (int32_t)slice.rows;
}

rg_status rg_sift_lanes(rg_job *batch, int64_t first, int64_t rows, rg_sifter *sift,
                        const void *data, rg_arena *arena) {
    batch->rows = rows;
    if (arena->measuring)
        return RG_OK;
    if (arena->queue)
        return sift(data, batch, first, 0, arena);
    int32_t kept[RG_CHUNK_ROWS / LEAST_SLICE];
    sifting s = {batch, first, rg_grain(rows, LEAST_SLICE, MOST_SLICE), sift, data, kept};
    RG_TRY(rg_for_each(rows, s.grain, sift_slice, &s, NULL));
    static const int results[] = {LANES_IDS, LANES_EDGES, LANES_WEIGHT, LANES_OPEN};
    batch->rows = 0;
    for (int64_t slice = 0; slice * s.grain < rows; batch->rows += kept[slice++])
        for (int k = 0; k < 4; k++)
            memmove(row_of(batch, results[k], batch->rows),
                    row_of(batch, results[k], slice * s.grain),
                    (size_t)kept[slice] * row_bytes(batch, results[k]));
    return RG_OK;
}

rg_status rg_run_on_lanes(const rg_row_kernel *kernel, rg_job *lanes, rg_arena *arena) {
    return rg_run_stage(&(rg_stage){kernel}, lanes, arena);
}

RG_KERNEL void move_rows(char *column, const int32_t *rows, int64_t count, size_t bytes) {
    for (int64_t i = 0; i < count; i++)
        memmove(column + (size_t)i * bytes, column + (size_t)rows[i] * bytes, bytes);
}

void rg_keep_lanes(rg_job *lanes, int flag, int last_column, const rg_arena *arena) {
    if (arena->queue)
        return;
    uint8_t *flags = lane_flags(lanes, flag);
    int32_t *rows = lane_ints(lanes, LANES_HIT, 0);
    int64_t count = 0, before = lanes->rows;
    for (int32_t i = 0; i < before; i++) {
        rows[count] = i;
        count += flags[i];
    }
    for (int port = LANES_IDS; port <= last_column && count < before; port++) {
        size_t bytes = row_bytes(lanes, port);
        char *column = lanes->ports[port].value;
        /* The usual sizes are constants, so that they need no call. */
        if (bytes == 4)
            move_rows(column, rows, count, 4);
        else if (bytes == 12)
            move_rows(column, rows, count, 12);
        else if (bytes == 16)
            move_rows(column, rows, count, 16);
        else
            move_rows(column, rows, count, bytes);
    }
    memset(flags, 1, (size_t)count);
    lanes->rows = count;
}

rg_status rg_solve_lanes(rg_job *lanes, int edges, rg_arena *arena) {
    const rg_port_data *own = lanes->ports;
    bool is_whole = edges == LANES_EDGES;
    int result = is_whole ? DIFFRACTION_POINTS : DIFFRACTION_DIRECTION;
    rg_job job = {.precision = lanes->precision, .rows = lanes->rows, .slots = 1};
    job.wanted = job.outputs = RG_BIT(DIFFRACTION_VALID) | RG_BIT(result);
    memcpy(job.options, lanes->options, DIFFRACTION_OPTIONS * sizeof *job.options);
    job.ports[DIFFRACTION_ACTIVE] = job.ports[DIFFRACTION_VALID] = own[LANES_OPEN];
    job.ports[DIFFRACTION_IDS] = own[LANES_IDS];
    job.ports[DIFFRACTION_WEDGE_IDS] = own[edges];
    job.ports[DIFFRACTION_FRACTIONS] = own[LANES_FRACTIONS];
    job.ports[DIFFRACTION_SOURCE] = own[LANES_SOURCE];
    job.ports[DIFFRACTION_TARGET] =
        own[own[LANES_RECEIVERS].value ? LANES_RECEIVERS : LANES_TARGET];
    memcpy(&job.ports[DIFFRACTION_WEDGE_START], &own[LANES_START], 4 * sizeof *own);
    if (is_whole && own[LANES_POINTS].width > 3 * own[LANES_EDGES].width)
        memcpy(&job.ports[DIFFRACTION_MIRROR_POINT], &own[LANES_PLANE_POINT], 2 * sizeof *own);
    job.ports[result] = own[is_whole ? LANES_POINTS : LANES_DIRECTION];
    return rg_run_on_lanes(&rg_edge_points_kernel, &job, arena);
}

void rg_preset_outputs(const rg_job *job, int first, int end, uint8_t byte, size_t element_bytes,
                       rg_arena *arena) {
    for (int port = first; port < end; port++) {
        const rg_port_data *array = &job->ports[port];
        if (job->wanted & RG_BIT(port))
            rg_fill(arena, array->value, byte,
                    (size_t)array->length * (size_t)array->width * element_bytes);
    }
}
