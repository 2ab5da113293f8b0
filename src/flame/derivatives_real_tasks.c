/* Derivatives of the points. A chain is played again from its seed, so no tape is kept between
 * calls. The adjoint marks every so many steps, and goes back through one stretch at a time. */
#include "backend/task.h"
#include "flame/walker.h"

/* A change of a chain's point and color, or a gradient by them. */
typedef struct change {
    vec3 p;
    real color;
} change;

/* A row of `sums` has the gradients by the maps, the color indices and the palette, in turn. */
typedef struct replay {
    cloud c; /* whose results are the derivative arrays */
    scalar *maps, *color_index, *palette;
    walker *marks;
    outcome *stretches;
    double *sums;
    int64_t first;
    int32_t stretch, mark_count, width, rows;
} replay;

/* color' = color + speed (index - color) + pull . (to - from), to first order. */
typedef struct blending {
    real speed;
    vec3 pull;
} blending;

RG_KERNEL blending blending_of(const game *g, const move *v) {
    paint p = paint_of(g, v->k);
    blending b = {color_speed(&p, v->from, v->to), zero3()};
    if (has_flag(p.flags, IS_SHADED)) {
        real length = step_length(v->from, v->to);
        real rate = p.speed * (p.color - v->color) / ((1 + length) * (1 + length));
        b.pull = scale(sub(v->to, v->from), rate * reciprocal_or_zero(length));
    }
    return b;
}

RG_KERNEL vec3 map_row(const game *g, int64_t k, int64_t row) {
    return from_array(g->rows + k * TRAITS + row * 4);
}

RG_ROUTINE change move_jvp(const replay *r, const move *v, change d) {
    const game *g = &r->c.g;
    change next = {zero3(), 0};
    if (r->maps) {
        vec3 rows[3] = {map_row(g, v->k, 0), map_row(g, v->k, 1), map_row(g, v->k, 2)};
        next.p = blend(v->slopes,
                       add(dot_each(rows, d.p), mapped(r->maps + (int64_t)v->k * 12, v->from)));
    }
    blending b = blending_of(g, v);
    real index = r->color_index ? r->color_index[v->k] : 0;
    next.color = d.color + b.speed * (index - d.color) + dot(b.pull, sub(next.p, d.p));
    return next;
}

RG_ROUTINE change move_vjp(const replay *r, const move *v, change grad, double *sums) {
    const game *g = &r->c.g;
    blending b = blending_of(g, v);
    sums[(int64_t)g->iterators * 12 + v->k] += (double)(b.speed * grad.color);
    change before = {scale(b.pull, -grad.color), grad.color - b.speed * grad.color};
    for (int64_t row = 0; row < 3 && r->maps; row++) {
        real part = dot(v->slopes[row], add_scaled(grad.p, b.pull, grad.color));
        double *sum = sums + (int64_t)v->k * 12 + row * 4;
        sum[0] += (double)(part * v->from.x);
        sum[1] += (double)(part * v->from.y);
        sum[2] += (double)(part * v->from.z);
        sum[3] += (double)part;
        before.p = add_scaled(before.p, map_row(g, v->k, row), part);
    }
    return before;
}

/* A color is (1 - fraction) palette[low] + fraction palette[high]. */
typedef struct shading {
    int64_t low, high;
    real fraction;
    vec3 slope;
} shading;

RG_KERNEL shading shading_of(const game *g, real color) {
    shading s;
    s.low = shade_of(g, color, &s.fraction);
    s.high = g->palette_span < (scalar)g->colors ? RG_MIN(s.low + 1, g->colors - 1) : s.low;
    s.slope =
        scale(from_array(g->shades + s.low * 8 + 4), color > 0 && color < 1 ? g->palette_span : 0);
    return s;
}

RG_KERNEL void store3(scalar *target, vec3 value) {
    target[0] = value.x, target[1] = value.y, target[2] = value.z;
}

RG_KERNEL void push_flame_chain(const replay *r, int64_t number) {
    const cloud *c = &r->c;
    machine m;
    clear_machine(&m);
    walker w = start_walker(c, number);
    change d = {zero3(), 0};
    while (walks_on(c, &w)) {
        outcome o;
        int64_t at = walk(c, &m, &w, -1, r->maps != NULL, &o);
        if (o.was_reset) {
            d.p = zero3();
            d.color = r->color_index && !c->g.planar ? r->color_index[o.step.k] : 0;
        }
        d = move_jvp(r, &o.step, d);
        if (!o.plots)
            continue;
        change shown = o.took_final ? move_jvp(r, &o.final, d) : d;
        shading s = shading_of(&c->g, o.color);
        vec3 color = scale(s.slope, shown.color);
        if (r->palette) {
            color = add_scaled(color, from_array(r->palette + s.low * 3), 1 - s.fraction);
            color = add_scaled(color, from_array(r->palette + s.high * 3), s.fraction);
        }
        if (c->positions)
            store3(c->positions + at * 3, shown.p);
        if (c->colors)
            store3(c->colors + at * 4, color), c->colors[at * 4 + 3] = 0;
        if (c->shades)
            c->shades[at] = shown.color;
    }
    close_slice(c, number, w.next, (int32_t)w.c.clock);
}
RG_TASK(push_flame_chain, replay)

RG_KERNEL change plot_vjp(const replay *r, const outcome *o, int64_t at, double *sums) {
    const cloud *c = &r->c;
    change grad = {c->positions ? from_array(c->positions + at * 3) : zero3(),
                   c->shades ? c->shades[at] : 0};
    if (c->colors) {
        shading s = shading_of(&c->g, o->color);
        double *palette = sums + (int64_t)c->g.iterators * 13;
        grad.color += dot(s.slope, from_array(c->colors + at * 4));
        for (int k = 0; k < 3 && r->palette; k++) {
            palette[s.low * 3 + k] += (double)(c->colors[at * 4 + k] * (1 - s.fraction));
            palette[s.high * 3 + k] += (double)(c->colors[at * 4 + k] * s.fraction);
        }
    }
    return o->took_final ? move_vjp(r, &o->final, grad, sums) : grad;
}

/* Plays up to a stretch of steps, and returns how many. */
RG_ROUTINE int32_t play_stretch(const replay *r, machine *m, walker *w, outcome *steps) {
    int32_t count = 0;
    while (count < r->stretch && walks_on(&r->c, w))
        (void)walk(&r->c, m, w, -1, r->maps != NULL, &steps[count++]);
    return count;
}

RG_KERNEL void pull_flame_chain(const replay *r, int64_t row) {
    const game *g = &r->c.g;
    walker *marks = r->marks + row * r->mark_count, w = start_walker(&r->c, r->first + row);
    outcome *steps = r->stretches + row * r->stretch;
    double *sums = r->sums + row * r->width;
    machine m;
    clear_machine(&m);
    int32_t stretches = 0, count = 0;
    while (walks_on(&r->c, &w)) {
        marks[stretches++] = w;
        count = play_stretch(r, &m, &w, steps);
    }
    change grad = {zero3(), 0}, none = grad;
    for (int64_t at = w.next; stretches--;) {
        if (!count) {
            w = marks[stretches];
            count = play_stretch(r, &m, &w, steps);
        }
        for (; count; count--) {
            const outcome *o = &steps[count - 1];
            if (o->plots) {
                change shown = plot_vjp(r, o, --at, sums);
                grad.p = add(grad.p, shown.p), grad.color += shown.color;
            }
            /* Nothing depends on a lost point, whose coordinates would spoil the sums. */
            if (grad.color != 0 || dot(absolute3(grad.p), make3(1, 1, 1)) != 0)
                grad = move_vjp(r, &o->step, grad, sums);
            if (o->was_reset && !g->planar)
                sums[(int64_t)g->iterators * 12 + o->step.k] += (double)grad.color;
            grad = o->was_reset ? none : grad;
        }
    }
}
RG_TASK(pull_flame_chain, replay)

RG_KERNEL void total_flame_gradients(const replay *r, int64_t column) {
    double total = 0;
    for (int64_t row = 0; row < r->rows; row++)
        total += r->sums[row * r->width + column];
    int64_t maps = (int64_t)r->c.g.iterators * 12, indices = maps + r->c.g.iterators;
    scalar *target = column < maps ? r->maps : column < indices ? r->color_index : r->palette;
    if (target)
        target[column - (column < maps ? 0 : column < indices ? maps : indices)] = (scalar)total;
}
RG_TASK(total_flame_gradients, replay)

#if RG_HOST
#include "backend/items.h"

rg_status RG_ENTRY(rg_differentiate_flame)(const rg_job *job, rg_arena *arena) {
    enum { MOST_ROWS = 512 }; /* chains at a time, which bounds the memory */
    replay r = {RG_ENTRY(rg_prepare_cloud)(job, arena), rg_derivative_of(job, FLAME_MAPS),
                rg_derivative_of(job, FLAME_COLOR_INDEX), rg_derivative_of(job, FLAME_PALETTE)};
    if (job->pass == RG_JVP)
        return launch_chains(arena, &RG_TASK_OF(push_flame_chain), r.c.chains, &r, &job->watch);

    int64_t steps = (int64_t)r.c.most_steps + r.c.g.burn_in;
    for (r.stretch = 256; (int64_t)r.stretch * r.stretch * 4 < steps;)
        r.stretch *= 2;
    r.mark_count = (int32_t)(steps / r.stretch) + 1;
    r.width = r.c.g.iterators * 13 + (r.palette ? r.c.g.colors * 3 : 0);
    r.rows = RG_MIN(r.c.chains, MOST_ROWS);
    size_t rows = (size_t)r.rows, sum_bytes = rows * (size_t)r.width * sizeof *r.sums;
    r.marks = rg_arena_take(arena, rows * (size_t)r.mark_count * sizeof *r.marks);
    r.stretches = rg_arena_take(arena, rows * (size_t)r.stretch * sizeof *r.stretches);
    r.sums = rg_arena_take(arena, sum_bytes);
    rg_fill(arena, r.sums, 0, sum_bytes);
    for (; r.first < r.c.chains; r.first += r.rows) {
        double span = job->watch.span / r.c.chains;
        int64_t count = RG_MIN(r.c.chains - r.first, r.rows);
        rg_watch watch = {job->watch.context, job->watch.start + span * (double)r.first,
                          span * (double)count};
        RG_TRY(launch_chains(arena, &RG_TASK_OF(pull_flame_chain), count, &r, &watch));
    }
    launch_total_flame_gradients(arena, r.width, &r);
    return RG_OK;
}
#endif
