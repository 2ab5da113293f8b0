/* Queries whose rows test one segment after another until they know their answer. On the host each
 * round packs the open rows' segments together, so settled rows cost nothing more. On a CUDA device
 * a thread has rounds of its one row. */
#ifndef RG_VISIBILITY_ROUNDS_H
#define RG_VISIBILITY_ROUNDS_H

#include "backend/backend.h"
#include "visibility/sight.h"

/* The open rows of one range. */
typedef struct rg_round {
    const rg_job *job;
    int32_t number, count;
    int64_t first; /* `rows` count from this one */
    int32_t *rows;
    void *starts, *ends; /* [count, 3] */
    int32_t *ids;        /* -1 for a visible segment, or else as rg_search_rays gives them */
} rg_round;

typedef struct rg_rounds {
    int sight_port;
    int32_t lists; /* of ignored faces in a row: 1, or one for each round */
    bool needs_blockers;
    /* Presets the outputs of rows from `first` to `end`, and lists those with a segment to test. */
    void (*open)(rg_round *round, int64_t end);
    void (*aim)(const rg_round *round); /* fills the starts and ends */
    void (*settle)(rg_round *round);    /* writes outputs, and drops the rows that are done */
    const rg_task *task;                /* the same three, through RG_ROUNDS_TASK */
} rg_rounds;

typedef struct rg_lone_rounds {
    rg_job job;
    rg_world world;
    rg_segment_rules rules;
    bool any_hit, has_list_per_round;
} rg_lone_rounds;

rg_status rg_run_rounds(const rg_rounds *rounds, const rg_job *job, rg_arena *arena);

#endif
