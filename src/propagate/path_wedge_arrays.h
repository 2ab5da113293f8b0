/* The arrays of an rg_path_wedges, in an entry of the operation table. */
#ifndef RG_PROPAGATE_PATH_WEDGE_ARRAYS_H
#define RG_PROPAGATE_PATH_WEDGE_ARRAYS_H

#include "base/operation.h"

/* These arrays follow one another among the ports: start, end, n0, n1, prim0 and prim1. */
enum { WEDGE_PRIMS = 4, WEDGE_ARRAYS = 6 };

/* clang-format off */
#define RG_PATH_WEDGE_ARRAYS(flags) \
    {"start", "X,3", RG_OPTIONAL | (flags)}, {"end", "X,3", RG_OPTIONAL | (flags)}, \
    {"n0", "X,3", RG_OPTIONAL | (flags)}, {"n1", "X,3", RG_OPTIONAL | (flags)}, \
    {"prim0", "X", RG_OPTIONAL, RG_INDEX, 'G'}, {"prim1", "X", RG_OPTIONAL, RG_INDEX, 'G'}
#define RG_PATH_WEDGE_PORTS(first) \
    {RG_READS, (first)}, {RG_READS, (first) + 1}, {RG_READS, (first) + 2}, \
    {RG_READS, (first) + 3}, {RG_READS, (first) + 4}, {RG_READS, (first) + 5}
/* clang-format on */

/* For a `resolve`: checks that they are all given or none is. */
rg_status rg_resolve_path_wedges(rg_plan *plan, int first);

#endif
