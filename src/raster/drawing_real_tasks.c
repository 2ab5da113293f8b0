/* Drawing on a CUDA device. A thread draws a small figure itself, and lists a larger one for a
 * team.
 *
 * Depths and ids together fit no atomic word, so everything is drawn twice. The first time sorts
 * depths into each pixel's layers; the second gives layers of equal depth their lowest ids. In
 * both, a value swaps itself into a layer if it comes first, and carries on with the one that lost.
 */
#include "backend/atomic.h"
#include "backend/task.h"
#include "base/offsets.h"
#include "raster/figure.h"

enum { MOST_ALONE = 64, MOST_FOR_FEW = 96, TEAM_THREADS = 1 << 17, MOST_LISTED = 1 << 24 };

/* The threads of a team, across and down. */
enum { FEW_COLUMNS = 8, FEW_ROWS = 4, MANY_COLUMNS = 32, MANY_ROWS = 128 };

typedef struct device_drawing {
    rg_drawing drawing;
    int64_t first_image;
    int32_t figures;
    int32_t *listed; /* for small teams from the front, and for large ones from the back */
    int32_t *counts; /* of the two */
    bool names;      /* the second time */
} device_drawing;

/* Positive, and larger for nearer. The depths array holds these meanwhile, with 0 for none. */
RG_KERNEL scalar_int nearness_of(scalar depth) {
    scalar_int size = to_bits(absolute(depth));
    return to_bits(R(1)) + 1 + (depth < 0 ? size : -size);
}

RG_KERNEL scalar_int raise_nearness(scalar_int *place, scalar_int value) {
#if RG_DOUBLE
    return (scalar_int)rg_raise_word((uint64_t *)place, (uint64_t)value);
#else
    return rg_raise(place, value);
#endif
}

RG_KERNEL void enter(const device_drawing *t, int64_t at, scalar depth, int32_t id) {
    const rg_drawing *d = &t->drawing;
    scalar_int *layers = (scalar_int *)d->depths + at * d->window.layers, own = nearness_of(depth);
    int32_t *ranks = d->ids + at * d->window.layers, rank = INT32_MAX - id;
    for (int32_t k = 0; k < d->window.layers && own && rank; k++)
        if (!t->names) {
            scalar_int held = raise_nearness(&layers[k], own);
            own = RG_MIN(own, held);
        } else if (layers[k] == own) {
            int32_t held = rg_raise(&ranks[k], rank);
            rank = RG_MIN(rank, held);
        }
}

typedef struct placed_figure {
    figure shape;
    pixel_box box;
    int32_t image, id;
} placed_figure;

RG_KERNEL bool place_figure(const device_drawing *t, int32_t number, placed_figure *p) {
    const rg_drawing *d = &t->drawing;
    p->image = (int32_t)(d->offsets ? rg_item_of(d->offsets, d->window.images, number)
                                    : t->first_image + number / d->figure_count);
    p->id = d->offsets ? number : number % d->figure_count;
    return load_figure(d, p->image, p->id, &p->shape, &p->box);
}

RG_KERNEL void draw_share(const device_drawing *t, const placed_figure *p, int32_t member,
                          int32_t across, int32_t down) {
    const rg_drawing *d = &t->drawing;
    const canvas *c = &d->window;
    for (ints row = p->box.rows.begin + member / across; row < p->box.rows.end; row += down) {
        pixel_range span = across > 1 ? span_of(d, &p->shape, row, p->box.columns) : p->box.columns;
        real y = row_center(c, row), depth;
        for (ints column = span.begin + member % across; column < span.end; column += across)
            if (covers(d, d->kind, &p->shape, column_center(c, column), y, 1, &depth))
                enter(t, ((int64_t)p->image * c->rows + row) * c->columns + column, depth, p->id);
    }
}

RG_KERNEL void draw_alone(const device_drawing *t, int64_t number) {
    placed_figure p;
    if (!place_figure(t, (int32_t)number, &p))
        return;
    int64_t rows = p.box.rows.end - p.box.rows.begin;
    int64_t columns = p.box.columns.end - p.box.columns.begin;
    bool for_many = RG_MAX(rows, columns) > MOST_FOR_FEW;
    if (rows * columns <= MOST_ALONE) {
        draw_share(t, &p, 0, 1, 1);
    } else if (!t->names) {
        int32_t place = rg_add_count(&t->counts[for_many], 1);
        t->listed[for_many ? t->figures - 1 - place : place] = (int32_t)number;
    }
}

RG_TASK(draw_alone, device_drawing)

RG_KERNEL void draw_in_teams(const device_drawing *t, int64_t thread) {
    for (int many = 0; many < 2; many++) {
        int32_t across = many ? MANY_COLUMNS : FEW_COLUMNS, down = many ? MANY_ROWS : FEW_ROWS;
        int32_t team = across * down;
        for (int64_t i = (int32_t)thread / team; i < t->counts[many]; i += TEAM_THREADS / team) {
            placed_figure p;
            (void)place_figure(t, t->listed[many ? t->figures - 1 - i : i], &p);
            draw_share(t, &p, (int32_t)thread % team, across, down);
        }
    }
}

RG_TASK(draw_in_teams, device_drawing)

RG_KERNEL void finish_layers(const rg_drawing *d, int64_t i) {
    scalar_int nearness = ((scalar_int *)d->depths)[i], size = nearness - to_bits(R(1)) - 1;
    ((scalar *)d->depths)[i] = !nearness  ? INFINITY
                               : size > 0 ? -from_bits(size)
                                          : from_bits(-size);
    d->ids[i] = nearness ? INT32_MAX - d->ids[i] : -1;
}

RG_TASK(finish_layers, rg_drawing)

#if RG_HOST
rg_status RG_ENTRY(rg_draw_on_device)(const rg_drawing *d, const rg_watch *watch, rg_arena *arena) {
    (void)watch;
    const canvas *c = &d->window;
    int64_t group = d->offsets ? c->images : MOST_LISTED / (d->figure_count + 1) + 1;
    int64_t most = (d->offsets ? 1 : RG_MIN(group, c->images)) * d->figure_count;
    int64_t slots = (int64_t)c->images * c->rows * c->columns * c->layers;
    device_drawing t = {*d, .listed = rg_arena_take(arena, (size_t)most * sizeof *t.listed)};
    t.counts = rg_arena_take(arena, 2 * sizeof *t.counts);
    rg_fill(arena, d->depths, 0, (size_t)slots * sizeof(scalar));
    rg_fill(arena, d->ids, 0, (size_t)slots * sizeof *d->ids);
    for (; t.first_image < c->images && most; t.first_image += group) {
        t.figures = (int32_t)RG_MIN(most, (c->images - t.first_image) * d->figure_count);
        rg_fill(arena, t.counts, 0, 2 * sizeof *t.counts);
        /* Fewer figures than teams leave the last teams nothing to do. */
        int64_t threads = RG_MIN((int64_t)t.figures * MANY_COLUMNS * MANY_ROWS, TEAM_THREADS);
        for (int time = 0; time < 2; time++) {
            t.names = time;
            launch_draw_alone(arena, t.figures, &t);
            launch_draw_in_teams(arena, threads, &t);
        }
    }
    launch_finish_layers(arena, slots, d);
    return RG_OK;
}
#endif
