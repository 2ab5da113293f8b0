/* Guesses which rays of a batch are alike. A wrong guess only costs time. */
#include "accel/ray_search.h"
#include "base/array.h"

enum { LEAST_WIDTH = 16, MOST_WIDTH = 16384, JUMP = 4 };
enum { PROBES = 4, DRIFT = 12, LEAST_UNTILED = 64 * RG_PACKET };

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

/* The field that moves evenly from `row` through the next 15, as along a line of pixels. */
static const rg_port_data *field_in_line(const rg_ray_batch *batch, int64_t row) {
    bool moves = gap(batch, &batch->origins, row, row + 1) > 0;
    const rg_port_data *field = moves ? &batch->origins : &batch->directions;
    double step = gap(batch, field, row, row + 1),
           run = gap(batch, field, row, row + RG_PACKET - 1);
    return run > 8 * step && run < 32 * step ? field : NULL;
}

/* How far ahead, from `least` to `most`, the ray is that lies beside this one; 0 if none does. */
static int64_t find_neighbor(const rg_ray_batch *batch, const rg_port_data *field, int64_t row,
                             int64_t least, int64_t most) {
    double nearest = gap(batch, field, row, row + RG_PACKET - 1) / 3;
    int64_t found = 0;
    for (int64_t ahead = least; ahead <= (found ? RG_MIN(most, found + DRIFT) : most); ahead++) {
        double distance = gap(batch, field, row, row + ahead);
        if (distance < nearest) {
            nearest = distance;
            found = ahead;
        }
    }
    return found;
}

/* Rays that leave the hits of an image have no regular jumps, and if the misses were dropped each
 * line has a length of its own. So each band looks for the neighbor of a ray in its middle. */
rg_band rg_next_band(const rg_ray_batch *batch, rg_band last, int64_t end) {
    int64_t first = last.end, most = RG_MIN((end - first) / RG_RUNS, MOST_WIDTH);
    if (batch->image_width && batch->image_width <= most)
        return (rg_band){batch->image_width, first + RG_RUNS * batch->image_width};
    if (batch->image_width || most / 2 < LEAST_WIDTH || last.width > most)
        return (rg_band){0, end};
    for (int64_t probe = 0; probe < PROBES; probe++) {
        int64_t row = first + last.width + probe * (last.width ? last.width : most / 8) / PROBES;
        const rg_port_data *field = field_in_line(batch, row);
        if (!field)
            continue;
        int64_t width = 0;
        if (last.width)
            width = find_neighbor(batch, field, row, RG_MAX(last.width - DRIFT, LEAST_WIDTH),
                                  RG_MIN(last.width + DRIFT, most));
        if (!width)
            width = find_neighbor(batch, field, row, LEAST_WIDTH, most);
        /* A search in vain is paid for by the rays that are then left as they are. */
        return (rg_band){width,
                         first + (width ? RG_RUNS * width : most / RG_PACKET * 2 * RG_PACKET)};
    }
    return (rg_band){0, RG_MIN(first + LEAST_UNTILED, end)};
}

bool rg_segments_converge(const rg_ray_batch *batch, int64_t begin, int64_t end) {
    int votes = 0;
    for (int64_t k = 0; k < PROBES && end - begin >= RG_PACKET; k++) {
        int64_t row = begin + (end - begin - 2) * (2 * k + 1) / PROBES / 2;
        double starts = gap(batch, &batch->origins, row, row + 1);
        double ends = gap(batch, &batch->directions, row, row + 1);
        votes += (ends < starts) - (starts < ends);
    }
    return votes > 0;
}
