#include "mixed/combine.h"

#include "accel/tree.h"
#include "backend/cpu/simd.h"

RG_ROW_BUILDS(rg_part_limit_kernel);
RG_ROW_BUILDS(rg_part_choice_kernel);
RG_ROW_BUILDS(rg_part_merge_kernel);
RG_ROW_BUILDS(rg_part_shade_kernel);

enum { VALID = MERGED + HIT_UV + 1, WON, MOST_FIRST_ID = INT32_MAX - RG_MAX_PRIMITIVES };

#define MAY_VARY (RG_OPTIONAL | RG_DIFFERENTIABLE)
#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

/* clang-format off */
#define READS(array) [array] = {RG_READS, array}
#define WRITES(array) [array] = {RG_WRITES, array}
#define FEEDS(array, output) [array] = {RG_READS, array, 0, RG_BIT(MERGED + (output))}
#define RECORD_ARRAYS(reals, ids) \
    {"t", "N", reals}, {"shape_id", "N", ids, RG_INDEX}, {"prim_id", "N", ids, RG_INDEX}, \
    {"global_prim_id", "N", ids, RG_INDEX}, {"p", "N,3", reals}, {"barycentric", "N,3", reals}, \
    {"geo_n", "N,3", reals}, {"n", "N,3", reals}, {"uv", "N,2", reals}

const rg_op rg_op_mixed_limit = {
    .name = "mixed_limit",
    .independent_rows = true,
    .arrays = {{"origins", "N,3"}, {"active", "N", RG_OPTIONAL, RG_FLAG},
               {"best_t", "N", RG_OPTIONAL}, {"directions", "N,3", RG_OPTIONAL}, {"tmin", "N", RG_OPTIONAL},
               {"tmax", "N", RG_OPTIONAL}, {"part_tmin", "N", RG_OUTPUT},
               {"part_tmax", "N", RG_OUTPUT}},
    .stages = {{.kernel = &rg_part_limit_kernel, .rows = 'N',
                .ports = {READS(LIMIT_BEST), READS(LIMIT_DIRECTIONS), READS(LIMIT_TMIN),
                          READS(LIMIT_TMAX), WRITES(LIMIT_PART_TMIN), WRITES(LIMIT_PART_TMAX)}}}};

const rg_op rg_op_mixed_merge = {
    .name = "mixed_merge",
    .independent_rows = true,
    .arrays = {RECORD_ARRAYS(MAY_VARY, RG_OPTIONAL),
               {"part_t", "N", RG_DIFFERENTIABLE}, {"part_id", "N", 0, RG_INDEX},
               {"part_p", "N,3", MAY_VARY}, {"part_n", "N,3", MAY_VARY},
               {"part_uv", "N,2", MAY_VARY}, {"directions", "N,3", MAY_VARY},
               RECORD_ARRAYS(SMOOTH, RG_OUTPUT),
               {"valid", "N", RG_OUTPUT, RG_FLAG}, {"won", "N", RG_OUTPUT | RG_SAVED, RG_FLAG}},
    .options = {{"first_shape_id", 0, 0, MOST_FIRST_ID, true},
                {"first_prim_id", 0, 0, MOST_FIRST_ID, true}},
    .stages = {
        {.kernel = &rg_part_choice_kernel, .rows = 'N',
         .ports = {READS(HIT_T), READS(HIT_SHAPE), READS(HIT_PRIM), READS(HIT_GLOBAL_PRIM),
                   READS(PART_T), READS(PART_ID), READS(PART_DIRECTIONS),
                   WRITES(MERGED + HIT_SHAPE), WRITES(MERGED + HIT_PRIM),
                   WRITES(MERGED + HIT_GLOBAL_PRIM), [CHOICE_VALID] = {RG_WRITES, VALID},
                   [CHOICE_WON] = {RG_WRITES, WON}}},
        {.kernel = &rg_part_merge_kernel, .rows = 'N',
         .ports = {FEEDS(HIT_T, HIT_T), FEEDS(HIT_P, HIT_P), FEEDS(HIT_WEIGHTS, HIT_WEIGHTS),
                   FEEDS(HIT_GEO_N, HIT_GEO_N), FEEDS(HIT_N, HIT_N), FEEDS(HIT_UV, HIT_UV),
                   FEEDS(PART_T, HIT_T), FEEDS(PART_DIRECTIONS, HIT_T), FEEDS(PART_P, HIT_P),
                   FEEDS(PART_UV, HIT_UV), [MERGE_WON] = {RG_READS, WON},
                   [PART_N] = {RG_READS, PART_N, 0,
                               RG_BIT(MERGED + HIT_GEO_N) | RG_BIT(MERGED + HIT_N)},
                   WRITES(MERGED + HIT_T), WRITES(MERGED + HIT_P), WRITES(MERGED + HIT_WEIGHTS),
                   WRITES(MERGED + HIT_GEO_N), WRITES(MERGED + HIT_N), WRITES(MERGED + HIT_UV)}}}};

const rg_op rg_op_mixed_occlude = {
    .name = "mixed_occlude",
    .independent_rows = true,
    .arrays = {{"blocked_before", "N", 0, RG_FLAG}, {"blocked_by_part", "N", RG_OPTIONAL, RG_FLAG},
               {"active", "N", RG_OPTIONAL, RG_FLAG}, {"transmittance_before", "N", MAY_VARY},
               {"part_transmittance", "N", MAY_VARY}, {"blocked", "N", RG_OUTPUT, RG_FLAG},
               {"open", "N", RG_OUTPUT, RG_FLAG}, {"transmittance", "N", SMOOTH}},
    .stages = {{.kernel = &rg_part_shade_kernel, .rows = 'N',
                .ports = {READS(SHADE_BLOCKED_BEFORE), READS(SHADE_BLOCKED_BY_PART),
                          READS(SHADE_ACTIVE), READS(SHADE_BEFORE), READS(SHADE_PART),
                          WRITES(SHADE_BLOCKED), WRITES(SHADE_OPEN),
                          WRITES(SHADE_TRANSMITTANCE)}}}};
/* clang-format on */
