/* Interleaved traversal. One query at a time spends its time on mispredicted branches and cache
 * misses, so a thread keeps many in flight and advances them all by a step each round, in short
 * loops that have no data-dependent branch. What a query will visit next is prefetched a round
 * ahead.
 *
 * Include this after defining the types `search` and `walker` (with a `cursor cursor`), the
 * constant WALKERS, and
 *   bool start_query(search *, walker *)     false when none is left
 *   void step_node(search *, walker *)       pushes the children to visit
 *   void step_leaves(search *, walker **, int count)
 *   bool enter(search *, walker *, const rg_instance *)   false to pass it by
 *   void leave(search *, walker *)
 *   void finish_query(search *, walker *)
 * With WAVE_WITHOUT_INSTANCES defined, enter and leave are not needed. With
 * WAVE_ENTERS_IN_BATCHES, void finish_entering(search *) is called after a round's enters. */
#ifndef RG_ACCEL_WAVE_H
#define RG_ACCEL_WAVE_H

#include "accel/cursor.h"
#include "accel/ray_search.h"

/* Trees smaller than this stay in the cache, where prefetching only costs. */
enum { PREFETCH_ABOVE_BYTES = 1 << 19 };
#ifndef PREFETCH_LINES
#define PREFETCH_LINES 5
#endif

#ifdef WAVE_WITHOUT_INSTANCES
#define enter(s, w, instance) false
#define leave(s, w) (void)0
#endif

RG_KERNEL bool start_walker(search *s, const rg_world *world, walker *w) {
    w->cursor.at = w->cursor.tree = world->tree;
    drop_stack(&w->cursor);
    return start_query(s, w);
}

/* Handles the instance or marker just popped, and any that follow it. Afterwards the walker stands
 * at a node, as nothing else is left in a tree of instances. Returns false if it has retired. */
RG_KERNEL bool step_other(search *s, const rg_world *world, bool two_levels, walker *w) {
    cursor *c = &w->cursor;
    for (uint32_t child = (uint32_t)*c->top; two_levels && child != MARKER_DONE;
         child = (uint32_t) * --c->top) {
        if (child == MARKER_LEAVE) {
            c->tree = world->tree;
            leave(s, w);
        } else if ((child & RG_TAG_MASK) == RG_TAG_NODE) {
            c->at = c->tree + rg_child_offset(child);
            return true;
        } else if (enter(s, w, &world->instances[child >> 3])) {
            c->at = c->tree = world->instances[child >> 3].tree;
            push_marker(c, MARKER_LEAVE);
            return true;
        }
    }
    finish_query(s, w);
    return start_walker(s, world, w);
}

RG_KERNEL void run_wave(search *s, const rg_world *world, bool two_levels) {
    _Alignas(64) int32_t stacks[2 * STACK_WORDS];
    walker walkers[WALKERS];
    walker *live[WALKERS], *at_node[WALKERS + 1], *at_leaf[WALKERS + 1], *at_other[WALKERS + 1];
    /* Two markers, and a push writes a whole node's worth. */
    int stride = (world->stack_need + 2 + RG_WIDTH + 15) / 16 * 16 | 16;
    int live_count = 0;
    for (; live_count < WALKERS && (live_count + 1) * stride <= STACK_WORDS; live_count++) {
        walker *w = &walkers[live_count];
        w->cursor.top = w->cursor.bottom = stacks + (ptrdiff_t)live_count * stride;
        push_marker(&w->cursor, MARKER_DONE);
        if (!start_walker(s, world, w))
            break;
        live[live_count] = at_node[live_count] = w;
    }
    const bool prefetch = world->bytes > PREFETCH_ABOVE_BYTES;
    const char *const root = world->tree;
    for (size_t nodes = (size_t)live_count, leaves = 0; live_count;) {
        /* NOLINTBEGIN(clang-analyzer-core.*): it cannot see that counts cover written entries */
        for (size_t i = 0; i < nodes; i++)
            step_node(s, at_node[i]);
        step_leaves(s, at_leaf, (int)leaves);
        /* NOLINTEND(clang-analyzer-core.*) */

        size_t others = 0;
        nodes = leaves = 0;
        for (int i = 0; i < live_count; i++) {
            walker *w = live[i];
            uint32_t child = (uint32_t) * --w->cursor.top;
            /* For an instance or marker this address is meaningless, and only prefetched. */
            uintptr_t next = (uintptr_t)(two_levels ? w->cursor.tree : root) +
                             (uintptr_t)(child & ~(uint32_t)RG_TAG_MASK) * 8;
            w->cursor.at = (const char *)next; /* NOLINT(performance-no-int-to-ptr) */
            at_node[nodes] = at_leaf[leaves] = at_other[others] = w;
            leaves += child & 1;
            others += child >> 1 & 1;
            nodes = (size_t)i + 1 - leaves - others;
#pragma GCC unroll 8
            for (size_t line = 0; prefetch && line < PREFETCH_LINES; line++)
                __builtin_prefetch((const char *)(next + 64 * line)); /* NOLINT(performance-*) */
        }
        for (size_t i = 0; i < others; i++) {
            walker *w = at_other[i];
            if (step_other(s, world, two_levels, w)) {
                at_node[nodes++] = w;
                continue;
            }
            int place = 0;
            while (live[place] != w)
                place++;
            live[place] = live[--live_count];
        }
#ifdef WAVE_ENTERS_IN_BATCHES
        if (two_levels)
            finish_entering(s);
#endif
    }
}

#endif
