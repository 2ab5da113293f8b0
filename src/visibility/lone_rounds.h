/* The rounds of one row, for a thread of a CUDA device. */
#ifndef RG_VISIBILITY_LONE_ROUNDS_H
#define RG_VISIBILITY_LONE_ROUNDS_H

#include "accel/radix_ray.h"
#include "backend/task.h"
#include "visibility/rounds.h"

RG_KERNEL int32_t trace_round(const rg_lone_rounds *lone, const rg_round *round) {
    rg_segment_rules rules = lone->rules;
    if (rules.ignored.ids && lone->has_list_per_round)
        rules.ignored.ids += (int64_t)round->number * rules.ignored.width;
    rg_ray_batch batch = {&lone->world, lone->job.precision, {round->starts}, {round->ends}};
    batch.segments = &rules;
    ray_rows rows = {0, RG_RUN_LENGTH, 1};
    ray r;
    if (!load_ray(&batch, rows, &r))
        return RG_INERT_SEGMENT;
    return trace_ray(&lone->world, lone->world.instances, &rules, round->first, lone->any_hit, &r);
}

#define RG_ROUNDS_TASK(name, open, aim, settle)                                                    \
    RG_KERNEL void name(const rg_lone_rounds *lone, int64_t row) {                                 \
        int32_t offset, id;                                                                        \
        double start[3], end[3];                                                                   \
        rg_round round = {&lone->job, 0, 0, row, &offset, start, end, &id};                        \
        for (open(&round, row + 1); round.count; round.number++) {                                 \
            aim(&round);                                                                           \
            id = trace_round(lone, &round);                                                        \
            settle(&round);                                                                        \
        }                                                                                          \
    }                                                                                              \
    RG_TASK(name, rg_lone_rounds)

#endif
