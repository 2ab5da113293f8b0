/* Mixes the colors of the pixels on either side of each boundary. The one whose half of the gap
 * holds the boundary gains the other's color, by as much as the boundary has shifted. */
#include "backend/task.h"
#include "raster/boundary.h"

typedef struct blending {
    rg_pass pass;
    bool blends; /* if not, only derivatives change, and the two pixels share those */
    int64_t pixels, columns, channels;
    const int32_t *boundaries;
    const scalar *colors, *shifts;
    /* Results start as copies of the sources. A JVP has either of the first two. */
    const scalar *sources, *shift_rates;
    scalar *results, *shift_gradients;
} blending;

RG_KERNEL void blend_with(const blending *b, int64_t own, int64_t other, int64_t pair) {
    bool is_first = own < other, gains = (b->shifts[pair] > 0) != is_first;
    scalar amount = b->blends ? absolute(b->shifts[pair]) : 0, by_shift = 0;
    scalar share = b->blends ? (scalar)gains : R(0.5);
    for (int64_t k = 0; k < b->channels; k++) {
        int64_t i = own * b->channels + k, j = other * b->channels + k;
        scalar step = is_first ? b->colors[i] - b->colors[j] : b->colors[j] - b->colors[i];
        if (b->pass == RG_VJP) {
            by_shift += (share * b->sources[i] + (1 - share) * b->sources[j]) * step;
            if (b->results && amount > 0)
                b->results[i] += amount * (gains ? -b->sources[i] : b->sources[j]);
            continue;
        }
        if (b->sources && gains && amount > 0)
            b->results[i] += amount * (b->sources[j] - b->sources[i]);
        if (b->shift_rates && share > 0)
            b->results[i] += share * b->shift_rates[pair] * step;
    }
    if (b->shift_gradients && is_first)
        b->shift_gradients[pair] = by_shift;
}

enum { STRETCH = 32 };

/* Whether no boundary touches the STRETCH pixels from `first`, which is past the first row. */
RG_KERNEL bool is_smooth_stretch(const blending *b, int64_t first) {
    const int32_t *own = b->boundaries + 2 * first, *above = own - 2 * b->columns;
    int32_t signs = own[-2];
    for (int k = 0; k < 2 * STRETCH; k++)
        signs &= own[k] & above[k];
    return signs < 0;
}

RG_KERNEL void blend_pairs(const blending *b, int64_t begin, int64_t end) {
    for (int64_t i = begin * b->channels; b->results && b->sources && i < end * b->channels; i++)
        b->results[i] = b->sources[i];
    for (int64_t i = begin * b->channels; b->results && !b->sources && i < end * b->channels; i++)
        b->results[i] = 0;
    for (int64_t i = 2 * begin; b->shift_gradients && i < 2 * end; i++)
        b->shift_gradients[i] = 0;
    for (int64_t own = begin; own < end; own++) {
        if (own % STRETCH == 0 && own + STRETCH <= end && own >= b->columns &&
            is_smooth_stretch(b, own)) {
            own += STRETCH - 1;
            continue;
        }
        const int32_t *codes = b->boundaries + 2 * own;
        int32_t left = own ? codes[-2] : -1,
                up = own >= b->columns ? codes[1 - 2 * b->columns] : -1;
        if ((codes[0] & codes[1] & left & up) < 0)
            continue;
        for (int axis = 0; axis < 2; axis++) {
            int64_t step = axis ? b->columns : 1;
            if (codes[axis] >= 0 && own + step < b->pixels)
                blend_with(b, own, own + step, 2 * own + axis);
            if ((axis ? up : left) >= 0)
                blend_with(b, own, own - step, 2 * (own - step) + axis);
        }
    }
}

RG_RANGE_TASK(blend_pairs, blending)

#if RG_HOST
static scalar *derivative_of(const rg_job *job, int port) {
    return job->wanted & RG_BIT(port) ? job->ports[port].derivative : NULL;
}

rg_status RG_ENTRY(rg_blend_pairs)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    blending b = {.pass = job->pass,
                  .blends = job->options[PAIR_BLENDS] != 0,
                  .pixels = job->rows,
                  .columns = rg_dim(&job->dims, CANVAS_COLUMNS),
                  .channels = ports[PAIR_COLOR].width,
                  .boundaries = ports[PAIR_BOUNDARY].value,
                  .colors = ports[PAIR_COLOR].value,
                  .shifts = ports[PAIR_SHIFT].value,
                  .sources = ports[PAIR_COLOR].value,
                  .results = ports[PAIR_RESULT].value};
    if (job->pass != RG_FORWARD) {
        bool is_vjp = job->pass == RG_VJP;
        b.sources = derivative_of(job, is_vjp ? PAIR_RESULT : PAIR_COLOR);
        b.results = derivative_of(job, is_vjp ? PAIR_COLOR : PAIR_RESULT);
        b.shift_gradients = is_vjp ? derivative_of(job, PAIR_SHIFT) : NULL;
        b.shift_rates = is_vjp ? NULL : derivative_of(job, PAIR_SHIFT);
    }
    return rg_launch_rows(arena, &RG_TASK_OF(blend_pairs), job, &b);
}
#endif
