/* Drawing on the CPU. Threads first sort pieces of the figures into bins, and then each draws a
 * band of rows straight into the results, which stay in its cache meanwhile.
 *
 * The bins are a binary tree over the bands, numbered as a heap. A figure goes into at most two, on
 * the lowest level where those hold it, so the lists' size is known beforehand. */
#include "backend/backend.h"
#include "math/compress.h"
#include "raster/figure.h"

enum { BAND_ROWS = 16, LEAST_PIECE = 4096, MOST_SORTED = 1 << 21, BATCH = 256 };

/* Figures with boxes of up to so many pixels are drawn one to a lane, and others by rows. */
enum { SMALL_BOX = 4 * RG_LANES + 8 };

typedef struct sorting {
    rg_drawing drawing;
    int64_t first_image, images;
    int32_t bands, leaves, piece; /* `leaves` is a power of two; a piece has so many figures */
    int32_t *ends;                /* [pieces, 2 leaves]: of each bin's list */
    int32_t *bins, *lists;        /* one and two for each figure */
} sorting;

static int64_t sorted_before(const sorting *s, int64_t image) {
    return figures_before(&s->drawing, s->first_image + image) -
           figures_before(&s->drawing, s->first_image);
}

/* Images do not share pieces. Some numbers go unused. */
static int64_t pieces_before(const sorting *s, int64_t image) {
    return image + sorted_before(s, image) / s->piece;
}

static int64_t image_of_piece(const sorting *s, int64_t piece) {
    int64_t image = 0;
    for (int64_t span = s->images; span > 1; span -= span / 2)
        image += pieces_before(s, image + span / 2) <= piece ? span / 2 : 0;
    return image;
}

static __attribute__((noinline)) mask load_figures(const rg_drawing *d, int64_t image, ints id,
                                                   figure *f, pixel_box *box) {
    return load_figure(d, splat_int((int32_t)image), id, f, box);
}

/* Twice the first bin, plus 1 if the next is needed too. */
RG_KERNEL ints bins_for(pixel_range rows, int32_t leaves, mask drawn) {
    ints first = rows.begin / BAND_ROWS + leaves, last = (rows.end - 1) / BAND_ROWS + leaves;
    for (mask tall; any_of(tall = drawn & (last - first > 1));) {
        first = pick_int(tall, first >> 1, first);
        last = pick_int(tall, last >> 1, last);
    }
    return first + last;
}

static void sort_piece(const sorting *s, int64_t piece) {
    int64_t image = image_of_piece(s, piece);
    int64_t skipped = (piece - pieces_before(s, image)) * s->piece;
    int64_t first = sorted_before(s, image) + skipped;
    int32_t count = (int32_t)RG_MIN(sorted_before(s, image + 1) - first, s->piece);
    image += s->first_image;
    int32_t first_id = (int32_t)((s->drawing.offsets ? s->drawing.offsets[image] : 0) + skipped);
    int32_t *ends = s->ends + piece * 2 * s->leaves, *bins = s->bins + first;
    memset(ends, 0, 2 * (size_t)s->leaves * sizeof *ends);
    for (int32_t i = 0; i < count; i += RG_LANES) {
        figure f;
        pixel_box box;
        mask used = lane_numbers() < count - i;
        ints id = pick_int(used, lane_numbers(), splat_int(0)) + (first_id + i);
        mask drawn = used & load_figures(&s->drawing, image, id, &f, &box);
        ints found = pick_int(drawn, bins_for(box.rows, s->leaves, drawn), splat_int(0));
        store_some_ints(bins + i, found, 1, RG_MIN(count - i, RG_LANES));
        for (unsigned left = mask_bits(drawn); left; left &= left - 1) {
            int32_t pair = bins[i + rg_lowest_bit(left)];
            ends[pair >> 1]++;
            ends[(pair + 1) >> 1] += pair & 1;
        }
    }
    for (int32_t bin = 0, total = 0; bin < 2 * s->leaves; bin++) {
        total += ends[bin];
        ends[bin] = total - ends[bin];
    }
    int32_t *lists = s->lists + 2 * first;
    for (int32_t i = 0; i < count; i += RG_LANES) {
        int length = RG_MIN(count - i, RG_LANES);
        mask drawn = (load_some_ints(bins + i, 1, length) != 0) & (lane_numbers() < length);
        for (unsigned left = mask_bits(drawn); left; left &= left - 1) {
            int32_t at = i + rg_lowest_bit(left), pair = bins[at];
            int32_t second = ends[(pair + 1) >> 1], place = ends[pair >> 1]++;
            lists[place] = lists[second] = first_id + at;
            ends[(pair + 1) >> 1] += pair & 1;
        }
    }
}

static void sort_pieces(void *data, int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; piece++)
        sort_piece(data, piece);
}

typedef struct band {
    rg_drawing drawing;
    int64_t image;
    int32_t first_row, end_row;
    int32_t *ids; /* of the image */
    scalar *depths;
} band;

/* Keeps a pixel's layers in order. */
RG_KERNEL void insert(const band *b, int32_t layers, int64_t at, scalar depth, int32_t id) {
    scalar *depths = b->depths + at * layers;
    int32_t *ids = b->ids + at * layers;
    for (int32_t k = layers - 1; k >= 0; k--) {
        scalar held = depths[k];
        int32_t held_id = ids[k], nearer = (depth < held) | ((depth == held) & (id < held_id));
        if (layers == 1) { /* without a branch, which would be a guess */
            *depths = depth < held ? depth : held;
            *ids = held_id ^ ((held_id ^ id) & -nearer);
            return;
        }
        if (!nearer)
            return;
        depths[k] = depth;
        ids[k] = id;
        if (k + 1 < layers) {
            depths[k + 1] = held;
            ids[k + 1] = held_id;
        }
    }
}

/* Each lane steps through its own box. */
RG_KERNEL void draw_small(const band *b, figure_kind kind, const figure *f, const pixel_box *box,
                          const int32_t *ids, mask going) {
    const canvas *c = &b->drawing.window;
    RG_LIKE_LANES scalar depths[SMALL_BOX * RG_LANES];
    RG_LIKE_LANES int32_t pixels[SMALL_BOX * RG_LANES], found[(SMALL_BOX + 1) * RG_LANES];
    int32_t count = 0;
    ints row = box->rows.begin, column = box->columns.begin, at = row * c->columns + column;
    ints to_next_row = c->columns + 1 - (box->columns.end - column);
    for (int step = 0; any_of(going); step += RG_LANES) {
        real depth;
        unsigned covered = mask_bits(covers(&b->drawing, kind, f, column_center(c, column),
                                            row_center(c, row), going, &depth));
        store_lanes(depths + step, depth);
        store_int_lanes(pixels + step, at);
        store_selected(found + count, lane_numbers() + step, covered);
        count += count_bits(covered);
        mask wraps = column + 1 >= box->columns.end;
        column = pick_int(wraps, box->columns.begin, column + 1);
        row = pick_int(wraps, row + 1, row);
        going &= row < box->rows.end;
        at += pick_int(going, pick_int(wraps, to_next_row, splat_int(1)), splat_int(0));
    }
    for (int i = 0; i < count && c->layers == 1; i++)
        insert(b, 1, pixels[found[i]], depths[found[i]], ids[found[i] & (RG_LANES - 1)]);
    for (int i = 0; i < count && c->layers > 1; i++)
        insert(b, c->layers, pixels[found[i]], depths[found[i]], ids[found[i] & (RG_LANES - 1)]);
}

RG_KERNEL void draw_span(const band *b, figure_kind kind, const figure *f, int32_t id, int32_t row,
                         int32_t begin, int32_t end) {
    const canvas *c = &b->drawing.window;
    real y = row_center(c, splat_int(row));
    bool in_lanes = c->layers == 1 && c->columns >= RG_LANES;
    for (int32_t first = begin; first < end; first += RG_LANES) {
        /* Lanes may not reach into the next row, which can be another thread's. */
        int32_t start = in_lanes ? RG_MIN(first, c->columns - RG_LANES) : first;
        ints column = lane_numbers() + start;
        real depth;
        mask covered = covers(&b->drawing, kind, f, column_center(c, column), y,
                              (column >= first) & (column < end), &depth);
        int64_t at = (int64_t)row * c->columns + start;
        if (in_lanes) {
            real held = load_lanes(b->depths + at);
            ints held_id = load_int_lanes(b->ids + at);
            covered &= precedes(depth, splat_int(id), held, held_id);
            store_lanes(b->depths + at, pick(covered, depth, held));
            store_int_lanes(b->ids + at, pick_int(covered, splat_int(id), held_id));
            continue;
        }
        for (unsigned left = mask_bits(covered); left; left &= left - 1)
            insert(b, c->layers, at + rg_lowest_bit(left), LANE(depth, rg_lowest_bit(left)), id);
    }
}

RG_KERNEL void draw_large(const band *b, figure_kind kind, const figure *figures,
                          const pixel_box *box, int lane, int32_t id) {
    figure f;
#pragma GCC unroll 32
    for (size_t k = 0; k < sizeof f / sizeof(real); k++)
        ((real *)&f)[k] = splat(((const scalar *)figures)[k * RG_LANES + (size_t)lane]);
    pixel_range columns = {splat_int(LANE(box->columns.begin, lane)),
                           splat_int(LANE(box->columns.end, lane))};
    int32_t end = (int32_t)LANE(box->rows.end, lane);
    for (int32_t row = (int32_t)LANE(box->rows.begin, lane); row < end; row += RG_LANES) {
        pixel_range spans = span_of(&b->drawing, &f, lane_numbers() + row, columns);
        for (int k = 0; k < RG_MIN(end - row, RG_LANES); k++)
            draw_span(b, kind, &f, id, row + k, (int32_t)LANE(spans.begin, k),
                      (int32_t)LANE(spans.end, k));
    }
}

RG_KERNEL void draw_lanes(const band *b, figure_kind kind, const int32_t *ids, int count) {
    figure f;
    pixel_box box;
    mask drawn = load_figures(&b->drawing, b->image, load_some_ints(ids, 1, count), &f, &box);
    pixel_range *rows = &box.rows;
    rows->begin = pick_int(rows->begin > b->first_row, rows->begin, splat_int(b->first_row));
    rows->end = pick_int(rows->end < b->end_row, rows->end, splat_int(b->end_row));
    drawn &= (rows->begin < rows->end) & (lane_numbers() < count);
    mask small = (rows->end - rows->begin) * (box.columns.end - box.columns.begin) <= SMALL_BOX;
    const figure own = f;
    draw_small(b, kind, &own, &box, ids, drawn & small);
    for (unsigned left = mask_bits(drawn & invert(small)); left; left &= left - 1)
        draw_large(b, kind, &f, &box, rg_lowest_bit(left), ids[rg_lowest_bit(left)]);
}

static void draw_batch(const band *shared, const int32_t *ids, int count) {
    const band b = *shared;
    for (int i = 0; i < count; i += RG_LANES)
        if (b.drawing.kind == SHARP_FACES)
            draw_lanes(&b, SHARP_FACES, ids + i, RG_MIN(count - i, RG_LANES));
        else
            draw_lanes(&b, b.drawing.kind, ids + i, RG_MIN(count - i, RG_LANES));
}

static void draw_band(const sorting *s, int64_t image, int32_t number) {
    const canvas *c = &s->drawing.window;
    int64_t line = (int64_t)c->columns * c->layers,
            start = (s->first_image + image) * c->rows * line;
    band b = {s->drawing,
              s->first_image + image,
              number * BAND_ROWS,
              RG_MIN((number + 1) * BAND_ROWS, c->rows),
              s->drawing.ids + start,
              (scalar *)s->drawing.depths + start};
    for (int64_t i = b.first_row * line, end = b.end_row * line; i < end; i++) {
        b.ids[i] = -1;
        b.depths[i] = INFINITY;
    }
    int32_t batch[BATCH], count = 0;
    int64_t piece = pieces_before(s, image), end = sorted_before(s, image + 1);
    for (int64_t first = sorted_before(s, image); first < end; first += s->piece, piece++) {
        const int32_t *ends = s->ends + piece * 2 * s->leaves, *lists = s->lists + 2 * first;
        for (int32_t bin = s->leaves + number; bin; bin /= 2)
            for (int32_t i = ends[bin - 1], taken; i < ends[bin]; i += taken) {
                taken = RG_MIN(ends[bin] - i, BATCH - count);
                memcpy(batch + count, lists + i, (size_t)taken * sizeof *batch);
                count = (count + taken) % BATCH;
                if (!count)
                    draw_batch(&b, batch, BATCH);
            }
    }
    draw_batch(&b, batch, count);
}

static void draw_bands(void *data, int64_t begin, int64_t end) {
    const sorting *s = data;
    for (int64_t i = begin; i < end; i++)
        draw_band(s, i / s->bands, (int32_t)(i % s->bands));
}

rg_status RG_ENTRY(rg_draw_in_bands)(const rg_drawing *d, const rg_watch *watch, rg_arena *arena) {
    sorting s = {*d, .bands = (d->window.rows + BAND_ROWS - 1) / BAND_ROWS, .leaves = 1};
    while (s.leaves < s.bands)
        s.leaves *= 2;
    s.piece = RG_MAX(LEAST_PIECE, 2 * s.leaves);
    int64_t images = d->window.images;
    int64_t group = d->offsets ? images : RG_MIN(MOST_SORTED / (d->figure_count + 1) + 1, images);
    size_t figures = (size_t)(d->offsets ? 1 : group) * (size_t)d->figure_count;
    size_t pieces = (size_t)group + figures / (size_t)s.piece;
    s.ends = rg_arena_take(arena, pieces * 2 * (size_t)s.leaves * sizeof *s.ends);
    s.bins = rg_arena_take(arena, figures * sizeof *s.bins);
    s.lists = rg_arena_take(arena, 2 * figures * sizeof *s.lists);
    for (; s.first_image < images && !arena->measuring; s.first_image += group) {
        s.images = RG_MIN(group, images - s.first_image);
        double share = watch->span / (double)images;
        rg_watch part = {watch->context, watch->start + share * (double)s.first_image,
                         share * (double)s.images};
        int64_t bands = s.images * s.bands;
        RG_TRY(rg_for_each(pieces_before(&s, s.images), 1, sort_pieces, &s, NULL));
        RG_TRY(rg_for_each(bands, LEAST_PIECE / (BAND_ROWS * d->window.columns) + 1, draw_bands, &s,
                           &part));
    }
    return RG_OK;
}
