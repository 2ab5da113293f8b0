#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(wedge_topology) X(wedge_table) X(dfr_states) X(dfr_state_pairs) X(trace_dfr_paths) \
    X(accum_dfr) X(accum_dfr_coherent_direct)
/* clang-format on */

RG_AREA(propagate, OPERATIONS);
