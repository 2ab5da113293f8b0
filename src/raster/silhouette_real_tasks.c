/* The steps of soft silhouettes that go by pixels.
 *
 * Each pixel outside the faces is the center of a disc that touches them. A covered pixel's
 * distance to the outline is taken as that to the nearest such disc, which depends on the union
 * alone. */
#include "backend/atomic.h"
#include "backend/task.h"
#include "math/elementary.h"
#include "raster/silhouette.h"

/* Larger discs would add little accuracy. */
#define LARGEST_DISC 3.0

typedef struct outlining {
    canvas padded, window;
    scalar radius, reach;
    const int32_t *covering, *nearest; /* faces, on the padded canvas */
    const scalar *distances;           /* squared, as a share of the reach's square */
    int32_t *bare_before;
    uint64_t *bids; /* by pixel of the window: the highest is for the nearest disc */
    int32_t *faces, *witnesses;
} outlining;

RG_KERNEL void count_bare_in_row(const outlining *o, int64_t line) {
    int64_t image = line / (o->padded.rows + 1), above = line % (o->padded.rows + 1);
    int32_t *counts = o->bare_before + line * (o->padded.columns + 1), count = counts[0] = 0;
    for (int64_t i = 0; i < o->padded.columns; i++)
        counts[i + 1] = count +=
            above && o->covering[(line - image - 1) * o->padded.columns + i] < 0;
}

RG_TASK(count_bare_in_row, outlining)

/* An index is a column of an image. */
RG_KERNEL void add_rows_above(const outlining *o, int64_t begin, int64_t end) {
    int64_t width = o->padded.columns + 1;
    for (int64_t count; begin < end; begin += count) {
        int32_t *counts = o->bare_before + begin / width * o->padded.rows * width + begin;
        count = RG_MIN(end - begin, width - begin % width);
        for (int32_t line = 0; line < o->padded.rows; line++, counts += width)
            for (int64_t i = 0; i < count; i++)
                counts[width + i] += counts[i];
    }
}

RG_RANGE_TASK(add_rows_above, outlining)

RG_KERNEL int64_t padded_place(const outlining *o, pixel p) {
    const canvas *c = &o->padded;
    return ((int64_t)p.image * c->rows + p.row + o->window.top - c->top) * c->columns + p.column +
           o->window.left - c->left;
}

RG_KERNEL void offer_disc(const outlining *o, int64_t own) {
    if (o->covering[own] >= 0 || o->nearest[own] < 0)
        return;
    scalar size = root(o->distances[own]) * o->reach;
    pixel center = pixels_from(&o->padded, own, 1), p = center;
    center.row -= o->window.top - o->padded.top;
    center.column -= o->window.left - o->padded.left;
    ints span = size <= R(LARGEST_DISC) ? (ints)(size + o->radius) : -1;
    for (p.row = RG_MAX(center.row - span, 0);
         p.row < RG_MIN(center.row + span + 1, o->window.rows); p.row++)
        for (p.column = RG_MAX(center.column - span, 0);
             p.column < RG_MIN(center.column + span + 1, o->window.columns); p.column++) {
            if (o->covering[padded_place(o, p)] < 0)
                continue;
            ints down = center.row - p.row, right = center.column - p.column;
            double spare = (double)o->radius + size - root((scalar)(down * down + right * right));
            uint64_t *best =
                &o->bids[((int64_t)p.image * o->window.rows + p.row) * o->window.columns +
                         p.column];
            uint64_t bid = (uint64_t)(int64_t)(RG_MAX(spare, 0) * 0x1p28) << 2 * OFFSET_BITS |
                           (uint64_t)(down * (1 << OFFSET_BITS) + right + OWN_PIXEL);
            if (spare > 0 && bid > rg_peek_word(best))
                (void)rg_raise_word(best, bid);
        }
}

RG_TASK(offer_disc, outlining)

RG_KERNEL void choose_witness(const outlining *o, int64_t i) {
    int64_t own = padded_place(o, pixels_from(&o->window, i, 1));
    int32_t witness =
        o->covering[own] < 0 ? OWN_PIXEL : (int32_t)(o->bids[i] % (1U << 2 * OFFSET_BITS));
    int64_t down = (witness >> OFFSET_BITS) - NO_OFFSET,
            right = witness % (1 << OFFSET_BITS) - NO_OFFSET;
    if (o->faces)
        o->faces[i] = witness ? o->nearest[own + down * o->padded.columns + right] : -1;
    if (o->witnesses)
        o->witnesses[i] = witness;
}

RG_TASK(choose_witness, outlining)

typedef struct multiplying {
    const uint64_t *sums;
    const int32_t *exponents; /* in a JVP */
    scalar *results;
} multiplying;

RG_KERNEL void finish_product(const multiplying *m, int64_t i) {
    uint64_t sum = m->sums[i];
    if (m->exponents)
        m->results[i] =
            (scalar)ldexp((double)(int64_t)sum, m->exponents[i] - EXPONENT_BIAS - JVP_BITS);
    else if (!sum || sum >= (uint64_t)OPAQUE << PRODUCT_BITS)
        m->results[i] = (scalar)(sum != 0);
    else
        m->results[i] = 1 - exponential((scalar)sum * R(-1.0 / (INT64_C(1) << PRODUCT_BITS)));
}

RG_TASK(finish_product, multiplying)

#if RG_HOST
/* Discs beyond the window count too, as far as ndc of -2 and 2, which drawing allows. */
static void pad(int32_t *first, int32_t *count, int32_t size, double margin) {
    int32_t pixels = (int32_t)ceil(margin), end = RG_MIN(*first + *count + pixels, size + size / 2);
    *first = RG_MAX(*first - pixels, -(size / 2));
    *count = end - *first;
}

rg_status RG_ENTRY(rg_find_outline)(const rg_job *job, rg_arena *arena) {
    double radius = job->options[SOFT_RADIUS];
    rg_drawing d = drawing_of(job, SHARP_FACES, 0);
    outlining o = {d.window, d.window, (scalar)radius, (scalar)fmax(radius, LARGEST_DISC)};
    canvas *c = &o.padded;
    pad(&c->top, &c->rows, c->height, radius + LARGEST_DISC);
    pad(&c->left, &c->columns, c->width, radius + LARGEST_DISC);
    int64_t lines = (int64_t)c->images * (c->rows + 1);
    if (lines * (c->columns + 1) > INT32_MAX)
        return RG_FAIL(RG_OUT_OF_MEMORY,
                       "with their margins, the images pass the limit of 2^31 pixels for one call");
    size_t pixels = (size_t)c->images * (size_t)c->rows * (size_t)c->columns;
    d.window = o.padded;
    o.distances = d.depths = rg_arena_take(arena, pixels * sizeof(scalar));
    o.covering = d.ids = rg_arena_take(arena, pixels * sizeof *d.ids);
    RG_TRY(rg_draw(&d, job, arena));

    d.wanted_before = o.bare_before =
        rg_arena_take(arena, (size_t)(lines * (c->columns + 1)) * sizeof(int32_t));
    launch_count_bare_in_row(arena, lines, &o);
    launch_add_rows_above(arena, (int64_t)c->images * (c->columns + 1), &o);
    d.kind = NEAR_FACES;
    d.blur = o.reach;
    o.nearest = d.ids = rg_arena_take(arena, pixels * sizeof *d.ids);
    RG_TRY(rg_draw(&d, job, arena));

    o.bids = rg_arena_take(arena, (size_t)job->rows * sizeof *o.bids);
    o.faces = job->ports[OUTLINE_FACE].value;
    o.witnesses = job->ports[OUTLINE_WITNESS].value;
    rg_fill(arena, o.bids, 0, (size_t)job->rows * sizeof *o.bids);
    launch_offer_disc(arena, (int64_t)pixels, &o);
    launch_choose_witness(arena, job->rows, &o);
    return RG_OK;
}

rg_status RG_ENTRY(rg_finish_product)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports, *alpha = &ports[SOFT_ALPHA];
    multiplying m = {ports[PRODUCT_SUMS].value, ports[PRODUCT_EXPONENTS].value,
                     job->pass == RG_JVP ? alpha->derivative : alpha->value};
    launch_finish_product(arena, job->rows, &m);
    return RG_OK;
}
#endif
