/* The operation visible_chain. */
#include "visibility/lone_rounds.h"

RG_INLINE int32_t most_segments(const rg_job *job) {
    return RG_MAX(job->ports[LINKS_POINTS].width / 3 - 1, 0);
}

RG_INLINE int32_t segments_of(const rg_job *job, int64_t row) {
    const rg_port_data *lengths = &job->ports[LINKS_LENGTH];
    int32_t most = most_segments(job);
    return lengths->value ? RG_MIN(((const int32_t *)lengths->value)[rg_row_in(lengths, row)], most)
                          : most;
}

RG_INLINE void report(const rg_job *job, int64_t row, bool visible, int32_t link, int32_t prim) {
    if (job->ports[LINKS_VISIBLE].value)
        ((uint8_t *)job->ports[LINKS_VISIBLE].value)[row] = visible;
    if (job->ports[LINKS_SEGMENT].value)
        ((int32_t *)job->ports[LINKS_SEGMENT].value)[row] = link;
    if (job->ports[LINKS_PRIM].value)
        ((int32_t *)job->ports[LINKS_PRIM].value)[row] = prim;
}

RG_INLINE void open_chains(rg_round *round, int64_t end) {
    const rg_job *job = round->job;
    for (int64_t row = round->first; row < end; row++) {
        bool active = rg_is_active(&job->ports[LINKS_SIGHT + SIGHT_ACTIVE], row);
        report(job, row, active, -1, -1);
        round->rows[round->count] = (int32_t)(row - round->first);
        round->count += active & (segments_of(job, row) > 0);
    }
}

RG_KERNEL void copy_links(const rg_round *round, rg_dtype precision) {
    const rg_port_data *points = &round->job->ports[LINKS_POINTS];
    for (int64_t i = 0; i < round->count; i++) {
        int64_t row = rg_row_in(points, round->first + round->rows[i]);
        int64_t link = row * points->width + (int64_t)3 * round->number;
#pragma GCC unroll 6
        for (int k = 0; k < 6; k++)
            rg_write_real(k < 3 ? round->starts : round->ends, precision, 3 * i + k % 3,
                          rg_read_real(points->value, precision, link + k));
    }
}

RG_INLINE void aim_chains(const rg_round *round) {
    if (round->job->precision == RG_FLOAT32)
        copy_links(round, RG_FLOAT32);
    else
        copy_links(round, RG_FLOAT64);
}

RG_INLINE void settle_chains(rg_round *round) {
    int32_t open = 0;
    for (int32_t i = 0; i < round->count; i++) {
        int64_t row = round->first + round->rows[i];
        int32_t id = round->ids[i], none = (id >> 31) | -(id == RG_INERT_SEGMENT);
        report(round->job, row, id < 0, round->number | none, id | none);
        round->rows[open] = round->rows[i];
        open += (id < 0) & (segments_of(round->job, row) > round->number + 1);
    }
    round->count = open;
}

RG_ROUNDS_TASK(follow_chain, open_chains, aim_chains, settle_chains)

#if RG_HOST
#include "scene/scene.h"

rg_status rg_follow_chains(const rg_job *job, rg_arena *arena) {
    rg_rounds rounds = {.sight_port = LINKS_SIGHT,
                        .lists = most_segments(job),
                        .needs_blockers =
                            job->wanted & (RG_BIT(LINKS_SEGMENT) | RG_BIT(LINKS_PRIM)),
                        .open = open_chains,
                        .aim = aim_chains,
                        .settle = settle_chains,
                        .task = &RG_TASK_OF(follow_chain)};
    return rg_run_rounds(&rounds, job, arena);
}

static rg_status count_segments(const rg_call *call, rg_plan *plan) {
    (void)call;
    int64_t points = rg_dim(&plan->dims, 'P'), segments = RG_MAX(points - 1, 0);
    if (points > INT32_MAX / 3)
        return RG_FAIL(RG_INVALID_ARGUMENT, "points has chains of over %d points", INT32_MAX / 3);
    if (rg_dim_known(&plan->dims, 'Q') && rg_dim(&plan->dims, 'Q') != segments)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "ignore must have a list for each of the %lld segments, not %lld",
                       (long long)segments, (long long)rg_dim(&plan->dims, 'Q'));
    return RG_OK;
}

const rg_op rg_op_visible_chain = {.name = "visible_chain",
                                   .independent_rows = true,
                                   .holder = &rg_scene_holder,
                                   .arrays = {{"points", "N,P,3"},
                                              {"chain_length", "N", RG_OPTIONAL, RG_INDEX},
                                              RG_SIGHT_ARRAYS("N,Q,K"),
                                              {"all_visible", "N", RG_OUTPUT, RG_FLAG},
                                              {"first_blocked_segment", "N", RG_OUTPUT, RG_INDEX},
                                              {"first_blocked_prim", "N", RG_OUTPUT, RG_INDEX}},
                                   .resolve = count_segments,
                                   .stages = {{.procedure = rg_follow_chains,
                                               .rows = 'N',
                                               .ports = {{RG_READS, LINKS_POINTS},
                                                         {RG_READS, LINKS_LENGTH},
                                                         RG_SIGHT_PORTS(LINKS_SIGHT),
                                                         {RG_WRITES, LINKS_VISIBLE},
                                                         {RG_WRITES, LINKS_SEGMENT},
                                                         {RG_WRITES, LINKS_PRIM}}}}};

RG_TYPED_QUERY(rg_scene_visible_chain, visible_chain, rg_scene, rg_chain_visibility)
#endif
