#include "mixed/bounce.h"

#include "backend/cpu/simd.h"

RG_ROW_BUILDS(rg_part_bounce_kernel);

/* clang-format off */
#define MAY_VARY (RG_OPTIONAL | RG_DIFFERENTIABLE)
#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define FOUR(role, first) {role, first}, {role, (first) + 1}, {role, (first) + 2}, {role, (first) + 3}

const rg_op rg_op_mixed_bounce = {
    .name = "mixed_bounce",
    .independent_rows = true,
    .arrays = {{"origins", "N,3", RG_DIFFERENTIABLE}, {"directions", "N,3", RG_DIFFERENTIABLE},
               {"image", "N,3", MAY_VARY}, {"bounce_count", "N", RG_OPTIONAL, RG_INDEX},
               {"active", "N", RG_OPTIONAL, RG_FLAG}, {"p", "N,3", MAY_VARY},
               {"geo_n", "N,3", MAY_VARY}, {"shape_id", "N", RG_OPTIONAL, RG_INDEX},
               {"prim_id", "N", RG_OPTIONAL, RG_INDEX},
               {"global_prim_id", "N", RG_OPTIONAL, RG_INDEX}, {"margin", "N", RG_OPTIONAL},
               {"spawned", "N,3", RG_OPTIONAL},
               RG_SLOT_ARRAYS("", "1", SMOOTH, RG_OUTPUT),
               {"origins", "N,3", SMOOTH}, {"directions", "N,3", SMOOTH}, {"image", "N,3", SMOOTH},
               {"bounce_count", "N", RG_OUTPUT, RG_INDEX}, {"active", "N", RG_OUTPUT, RG_FLAG},
               {"starts", "N,3", SMOOTH}, {"leg_t", "N", SMOOTH}},
    .stages = {{.kernel = &rg_part_bounce_kernel, .rows = 'N',
                .ports = {FOUR(RG_READS, 0), FOUR(RG_READS, 4), FOUR(RG_READS, 8),
                          FOUR(RG_WRITES, BOUNCE_SLOT), FOUR(RG_WRITES, BOUNCE_SLOT + 4),
                          FOUR(RG_WRITES, BOUNCE_AFTER), {RG_WRITES, BOUNCE_AFTER + WAY_ACTIVE},
                          {RG_WRITES, BOUNCE_STARTS}, {RG_WRITES, BOUNCE_T}}}}};
/* clang-format on */
