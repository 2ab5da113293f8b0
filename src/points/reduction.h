/* The last stage of a loss, which reduces its elements' costs as reduce_items does. */
#ifndef RG_POINTS_REDUCTION_H
#define RG_POINTS_REDUCTION_H

#include "backend/items.h"
#include "raygrad/losses.h"

enum { REDUCED_VALUES, REDUCED_VALID, REDUCED_WEIGHTS, REDUCED_OFFSETS };
enum { REDUCED_BASE = REDUCED_OFFSETS + 1, REDUCED_LOSS, REDUCED_TOTAL };

#if RG_HOST
rg_procedure rg_reduce_costs;

/* The option comes first. The stage takes the places of the costs, offsets and loss among the
 * arrays, and any further ports. */
/* clang-format off */
#define RG_REDUCTION_OPTION {"reduction", RG_REDUCE_MEAN, 0, RG_REDUCE_MAX, true}
#define RG_ITEM_OFFSETS {"offsets", "O", RG_OPTIONAL, RG_INDEX}
#define RG_LOSSES \
    {"loss", "B", RG_OUTPUT | RG_DIFFERENTIABLE}, {"total", "", RG_OUTPUT | RG_DIFFERENTIABLE}
#define RG_REDUCTION_STAGE(letter, costs, offsets, loss, ...) \
    {.procedure = rg_reduce_costs, .rows = (letter), .differentiates = true, \
     .ports = {[REDUCED_VALUES] = {RG_READS, costs}, [REDUCED_OFFSETS] = {RG_READS, offsets}, \
               [REDUCED_LOSS] = {RG_WRITES, loss}, [REDUCED_TOTAL] = {RG_WRITES, (loss) + 1}, \
               __VA_ARGS__}}
/* clang-format on */
#endif

#endif
