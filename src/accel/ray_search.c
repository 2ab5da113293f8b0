#include "accel/ray_search.h"

#include "backend/cpu/simd.h"

#include <string.h>

RG_FLOAT_BUILDS(rg_trace_function, rg_trace_packets);
RG_FLOAT_BUILDS(rg_trace_function, rg_trace_singly);

enum { LEAST_WIDTH = 16, MOST_WIDTH = RG_MAX_RAYS_PER_SEARCH / RG_RUNS, JUMP = 4 };

static double gap(const rg_ray_batch *batch, const rg_port_data *field, int64_t a, int64_t b) {
    double sum = 0;
    for (int k = 0; k < 3 && !field->broadcast; k++)
        sum += fabs(rg_read_real(field->value, batch->precision, 3 * a + k) -
                    rg_read_real(field->value, batch->precision, 3 * b + k));
    return sum;
}

/* Whether the step to `row` is far longer than the one before. */
static bool jumps(const rg_ray_batch *batch, const rg_port_data *field, int64_t row) {
    return gap(batch, field, row, row - 1) > JUMP * gap(batch, field, row - 1, row - 2);
}

int64_t rg_guess_image_width(const rg_ray_batch *batch, int64_t count) {
    int64_t most = RG_MIN(count / RG_RUNS, MOST_WIDTH);
    if (most < LEAST_WIDTH)
        return 0;
    bool turns = gap(batch, &batch->directions, 0, LEAST_WIDTH - 1) > 0;
    const rg_port_data *field = turns ? &batch->directions : &batch->origins;
    int64_t width = 2;
    while (width <= most && !jumps(batch, field, width))
        width++;
    bool regular = width >= LEAST_WIDTH && width <= most && jumps(batch, field, 2 * width) &&
                   JUMP * gap(batch, field, width, 0) < gap(batch, field, width - 1, 0);
    return regular ? width : 0;
}

static void search_groups(const rg_ray_batch *batch, int64_t begin, int64_t end, int64_t line) {
    if (begin == end)
        return;
    rg_ray_groups groups;
    groups.begin = begin;
    groups.end = end;
    groups.line = (int32_t)line;
    groups.per_band = (groups.line - 1) / RG_RUN_LENGTH + 1;
    groups.count = (int32_t)((end - begin - 1) / (RG_RUNS * line) + 1) * groups.per_band;
    memset(groups.pending, 1, (size_t)groups.count);
    int level = rg_simd_level();
    if (end - begin >= RG_PACKET && !(batch->segments && batch->segments->lists))
        rg_trace_packets[level](batch, &groups);
    rg_trace_singly[level](batch, &groups);
}

void rg_search_rays(const rg_ray_batch *batch, int64_t begin, int64_t end) {
    int64_t band = RG_RUNS * batch->image_width;
    int64_t rest = band ? begin + (end - begin) / band * band : begin;
    search_groups(batch, begin, rest, batch->image_width);
    search_groups(batch, rest, end, RG_RUN_LENGTH);
}
