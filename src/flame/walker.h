/* One chain at a time, as a device's thread, float64 and the derivatives play the game. */
#ifndef RG_FLAME_WALKER_H
#define RG_FLAME_WALKER_H

#include "flame/cloud.h"

/* One use of an iterator. `slopes` are its program's derivatives by x, y and z, if asked for. */
typedef struct move {
    int32_t k;
    vec3 from, to, slopes[3];
    real color;
} move;

typedef struct outcome {
    move step, final;
    bool was_reset, plots, took_final;
    dice draws;
    vec3 p; /* the plotted copy */
    real color, opacity;
} outcome;

RG_KERNEL void clear_machine(machine *m) {
    for (int i = 0; i < RG_FLAME_REGISTERS; i++)
        m->registers[i][0] = 0;
}

RG_KERNEL void make_move(const game *g, machine *m, move *v, bool linearized, uint32_t first_draw) {
    program p = program_of(g, v->k, linearized, first_draw);
    v->to = apply_map(g, v->k, v->from);
    if (p.begin < p.end) {
        put_point(m, 0, v->to);
        run_program(m, &p, 1);
        v->to = point_at(m, RG_FLAME_RESULT, 0);
    }
    for (int axis = 0; axis < 3 && linearized; axis++) {
        vec3 slope = p.begin < p.end ? point_at(m, RG_FLAME_SLOPES + 3 * axis, 0)
                                     : make3(R(axis == 0), R(axis == 1), R(axis == 2));
        v->slopes[axis] = keep3(is_finite3(slope), slope);
    }
}

/* Resets are counted unless the chain's `number` is negative. */
RG_ROUTINE void take_step(const game *g, machine *m, chain *c, int64_t number, bool linearized,
                          outcome *o) {
    ints k;
    o->draws = m->draws[0] = dice_at(c->key, c->clock);
    o->was_reset = choose(g, c->last, c->clock, o->draws, &k);
    if (o->was_reset) {
        beginning b;
        begin_orbits(g, &o->draws, &b);
        if (number >= 0)
            count_reset(g, number, (int32_t)c->last, (int32_t)c->clock);
        c->p = b.p, c->color = b.color, c->depth = 0, k = b.k;
    }
    m->registers[RG_FLAME_DEPTH][0] = (real)c->depth;
    o->step.k = (int32_t)k, o->step.from = c->p, o->step.color = c->color;
    make_move(g, m, &o->step, linearized, DRAW_PROGRAM);
    o->plots = arrive(g, c, k, o->step.to, &o->opacity);
    o->p = c->p, o->color = c->color;
    o->took_final = o->plots && g->final_chance > 0 && takes_final(g, o->draws);
    if (o->took_final) {
        m->registers[RG_FLAME_DEPTH][0] = (real)c->depth;
        o->final.k = g->iterators - 1, o->final.from = c->p, o->final.color = c->color;
        make_move(g, m, &o->final, linearized, DRAW_FINAL_PROGRAM);
        o->plots = arrive_finally(g, all_lanes(), o->final.to, &o->p, &o->color);
    }
}

/* A chain on its way through its slice. */
typedef struct walker {
    chain c;
    int32_t next, end, plotted_at;
} walker;

RG_KERNEL walker start_walker(const cloud *c, int64_t number) {
    walker w;
    start_chains(&c->g, number, &w.c);
    w.next = slice_start(c, number), w.end = slice_start(c, number + 1), w.plotted_at = 0;
    return w;
}

RG_KERNEL bool walks_on(const cloud *c, const walker *w) {
    return !is_done(c, w->next, w->end, w->c.clock, w->plotted_at);
}

/* Returns the place of the point that the step plots, if it does. */
RG_KERNEL int64_t walk(const cloud *c, machine *m, walker *w, int64_t number, bool linearized,
                       outcome *o) {
    take_step(&c->g, m, &w->c, number, linearized, o);
    w->plotted_at = o->plots ? (int32_t)w->c.clock : w->plotted_at;
    return o->plots ? w->next++ : w->next;
}

#if RG_HOST
/* The forward pass's view of a job. */
cloud RG_ENTRY(rg_prepare_cloud)(const rg_job *job, rg_arena *arena);

/* A chain is far more work than the host's tasks usually are, so it gets smaller ranges. */
static inline rg_status launch_chains(rg_arena *arena, const rg_task *task, int64_t count,
                                      const void *arguments, const rg_watch *watch) {
    if (rg_device_of(arena) == RG_CPU && !arena->measuring)
        return rg_for_each(count, 8, (rg_range_function *)task->run, (void *)arguments, watch);
    rg_launch(arena, task, count, arguments);
    return RG_OK;
}
#endif

#endif
