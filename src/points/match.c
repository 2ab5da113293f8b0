#include "points/match.h"

#include "backend/cpu/simd.h"
#include "raygrad/losses.h"

#include <math.h>

RG_ROW_BUILDS(rg_match_kernel);

const rg_op rg_op_match_costs = {
    .name = "match_costs",
    .arrays = {{"x", "P,D", RG_DIFFERENTIABLE},
               {"y", "R,D", RG_DIFFERENTIABLE},
               {"index", "P,1", RG_MAY_BE_NONE, RG_INDEX, 'R'},
               {"cost", "P", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"valid", "P", RG_OUTPUT, RG_FLAG}},
    .options = {{"measure", RG_SQUARED_DISTANCE, 0, RG_MISALIGNMENT, true},
                {"truncate", 0, 0, INFINITY}},
    .stages = {{.kernel = &rg_match_kernel,
                .rows = 'P',
                .ports = {{RG_READS, MATCH_X},
                          {RG_READS, MATCH_Y, 1},
                          {RG_READS, MATCH_INDEX},
                          {RG_WRITES, MATCH_COST},
                          {RG_WRITES, MATCH_VALID}}}}};

RG_TYPED_FUNCTIONS(rg_points_match_costs, match_costs, rg_match_costs)
