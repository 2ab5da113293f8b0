/* The stage that decides which exact paths exist. */
#ifndef RG_PROPAGATE_EPC_H
#define RG_PROPAGATE_EPC_H

#include "propagate/mirror_ports.h"

/* Besides those of a path, where PATH_FACES is written and PATH_DIRECTION is the seed's. */
enum {
    JUDGE_COUNT = MATERIAL_EPS_R,
    JUDGE_VALID,
    JUDGE_MET,
    JUDGE_MET_GROUPS,
    JUDGE_BLOCKED_LEG,
    JUDGE_BLOCKER,
    JUDGE_BLOCKED_GROUP,
    JUDGE_EXPECTED = FLIGHT_PORTS_END,
    JUDGE_GROUPS,
    JUDGE_FINAL_GROUPS
};

rg_status rg_judge_paths(const rg_job *job, rg_arena *arena);

#endif
