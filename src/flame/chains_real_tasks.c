/* The forward passes. In float32 the CPU runs them in pools instead of these tasks. */
#include "backend/task.h"
#include "flame/film.h"
#include "flame/walker.h"

RG_KERNEL void plot_flame_chain(const cloud *c, int64_t number) {
    machine m;
    clear_machine(&m);
    walker w = start_walker(c, number);
    while (walks_on(c, &w)) {
        outcome o;
        int64_t at = walk(c, &m, &w, number, false, &o);
        if (!o.plots)
            continue;
        real fraction;
        const scalar *shade = c->g.shades + (int64_t)shade_of(&c->g, o.color, &fraction) * 8;
        if (c->positions)
            c->positions[at * 3] = o.p.x, c->positions[at * 3 + 1] = o.p.y,
                              c->positions[at * 3 + 2] = o.p.z;
        for (int k = 0; k < 4 && c->colors; k++)
            c->colors[at * 4 + k] = k < 3 ? shade[k] + shade[4 + k] * fraction : o.opacity;
        if (c->shades)
            c->shades[at] = o.color;
        if (c->iterators)
            c->iterators[at] = o.step.k;
    }
    close_slice(c, number, w.next, (int32_t)w.c.clock);
}
RG_TASK(plot_flame_chain, cloud)

RG_KERNEL void expose_flame_chain(const film *f, int64_t number) {
    machine m;
    clear_machine(&m);
    chain c;
    start_chains(&f->g, number, &c);
    if (f->earlier_state)
        resume_chain(f, number, &c, 0);
    view v = view_of(f);
    int32_t plotted = 0;
    for (ints end = last_clock(f, c.clock); c.clock < end;) {
        outcome o;
        take_step(&f->g, &m, &c, number, false, &o);
        plotted += o.plots;
        ints cell;
        if (o.plots && find_cell(f, &v, o.p, o.draws, &o.opacity, &cell)) {
            real fraction;
            ints shade = shade_of(&f->g, o.color, &fraction);
            add_sample(f, cell, shade, fraction, o.opacity);
        }
    }
    suspend_chain(f, number, &c, 0, plotted);
}
RG_TASK(expose_flame_chain, film)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/items.h"
#include "flame/pools.h"

#if !RG_DOUBLE
RG_FLOAT_BUILDS(rg_range_function, rg_plot_flame_pool);
RG_FLOAT_BUILDS(rg_range_function, rg_expose_flame_pool);
RG_FLOAT_BUILDS(rg_range_function, rg_fold_flame_copies);
#endif

static bool uses_pools(const rg_arena *arena) {
    return !RG_DOUBLE && rg_device_of(arena) == RG_CPU;
}

/* Equal pools, as many for each thread. */
__attribute__((unused)) static int64_t pool_size(int64_t chains) {
    int64_t threads = rg_get_num_threads(), each = (chains + threads - 1) / threads;
    int64_t pools = (each + POOL_CHAINS - 1) / POOL_CHAINS;
    return ((each + pools - 1) / pools + 63) / 64 * 64;
}

cloud RG_ENTRY(rg_prepare_cloud)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *port = job->ports;
    int32_t *tallies = job->pass == RG_FORWARD ? port[CLOUD_TALLIES].value : NULL;
    return (cloud){RG_ENTRY(rg_prepare_game)(job, tallies, false, arena),
                   port[CLOUD_OFFSETS].value,
                   rg_result_of(job, CLOUD_POSITIONS),
                   rg_result_of(job, CLOUD_COLORS),
                   rg_result_of(job, CLOUD_SHADES),
                   rg_result_of(job, CLOUD_ITERATORS),
                   (int32_t)job->options[RULE_CHAINS],
                   (int32_t)job->options[CLOUD_COUNT],
                   (int32_t)job->options[CLOUD_PATIENCE],
                   (int32_t)job->options[CLOUD_MOST_STEPS]};
}

rg_status RG_ENTRY(rg_plot_flame)(const rg_job *job, rg_arena *arena) {
    cloud c = RG_ENTRY(rg_prepare_cloud)(job, arena);
#if !RG_DOUBLE
    if (uses_pools(arena) && !arena->measuring)
        return rg_for_each(c.chains, pool_size(c.chains), rg_plot_flame_pool[rg_simd_level()], &c,
                           &job->watch);
#endif
    return launch_chains(arena, &RG_TASK_OF(plot_flame_chain), c.chains, &c, &job->watch);
}

static void *result_or_scratch(const rg_job *job, int port, size_t bytes, rg_arena *arena) {
    return job->wanted & RG_BIT(port) ? job->ports[port].value : rg_arena_take(arena, bytes);
}

static film prepare_film(const rg_job *job, rg_arena *arena) {
    const rg_port_data *port = job->ports;
    const double *option = job->options;
    size_t chains = (size_t)option[RULE_CHAINS], cells = (size_t)rg_dim(&job->dims, 'M');
    film f = {RG_ENTRY(rg_prepare_game)(job, port[FILM_TALLIES].value, true, arena),
              port[FILM_ORIGIN].value,
              port[FILM_AXES].value,
              port[FILM_LENS].value,
              .earlier_state = port[FILM_EARLIER_STATE].value,
              .earlier_phase = port[FILM_EARLIER_PHASE].value,
              .projection = (int32_t)option[FILM_PROJECTION],
              .rows = (int32_t)option[FILM_ROWS],
              .columns = (int32_t)option[FILM_COLUMNS],
              .layers = (int32_t)option[FILM_LAYERS],
              .cells = (int32_t)cells - 1,
              .copies = uses_pools(arena) ? (int32_t)option[FILM_COPIES] : 0,
              .copy_words = (int64_t)(cells + 3) / 4 * 16};
    f.sums = result_or_scratch(job, FILM_SUMS, cells * 4 * sizeof *f.sums, arena);
    f.state = result_or_scratch(job, FILM_STATE, chains * 4 * sizeof *f.state, arena);
    f.phase = result_or_scratch(job, FILM_PHASE, chains * 3 * sizeof *f.phase, arena);
    size_t partial_bytes = (size_t)(f.copies * f.copy_words) * sizeof *f.partial;
    f.partial = rg_arena_take(arena, partial_bytes);
    f.owners = rg_arena_take(arena, (size_t)f.copies * sizeof *f.owners);
    rg_fill(arena, f.partial, 0, partial_bytes);
    rg_fill(arena, f.owners, 0xff, (size_t)f.copies * sizeof *f.owners);
    if (port[FILM_EARLIER_SUMS].value)
        rg_copy(arena, f.sums, port[FILM_EARLIER_SUMS].value, cells * 4 * sizeof *f.sums);
    else
        rg_fill(arena, f.sums, 0, cells * 4 * sizeof *f.sums);
    return f;
}

static rg_status expose_round(film *f, int64_t chains, const rg_watch *watch, rg_arena *arena) {
#if !RG_DOUBLE
    if (uses_pools(arena))
        return rg_for_each(chains, pool_size(chains), rg_expose_flame_pool[rg_simd_level()], f,
                           watch);
#endif
    return launch_chains(arena, &RG_TASK_OF(expose_flame_chain), chains, f, watch);
}

rg_status RG_ENTRY(rg_expose_flame)(const rg_job *job, rg_arena *arena) {
    enum { ROUND_STEPS = 8192 }; /* so that a long call reports its progress, and can be stopped */
    film f = prepare_film(job, arena);
    int64_t steps = (int64_t)job->options[FILM_STEPS];
    for (int64_t done = 0; done < steps && !arena->measuring; done += f.steps) {
        f.steps = (int32_t)RG_MIN(steps - done, ROUND_STEPS);
        double span = job->watch.span / (double)steps;
        rg_watch watch = {job->watch.context, job->watch.start + span * (double)done,
                          span * f.steps};
        RG_TRY(expose_round(&f, (int64_t)job->options[RULE_CHAINS], &watch, arena));
        f.earlier_state = f.state;
        f.earlier_phase = f.phase;
    }
#if !RG_DOUBLE
    if (f.copies && !arena->measuring)
        return rg_for_each(f.cells + 1, 1 << 15, rg_fold_flame_copies[rg_simd_level()], &f, NULL);
#endif
    return RG_OK;
}
#endif
