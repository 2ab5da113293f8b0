/* The valid states of a call, in the order of their sources. A state without a source of its own
 * stands once for each, and one whose wedge has no material is left out. */
#ifndef RG_PROPAGATE_DFR_LINEUP_H
#define RG_PROPAGATE_DFR_LINEUP_H

#include "propagate/dfr_lanes.h"

enum { LINEUP_SOURCE, LINEUP_EDGES, LINEUP_WIDTH = LINEUP_EDGES + RG_MAX_DIFFRACTION_ORDER };

typedef struct rg_lineup {
    int64_t length;   /* which only shapes decide; rows past the last offset are -1 */
    int32_t *rows;    /* [length, LINEUP_WIDTH]; no edge follows a -1 */
    int32_t *states;  /* [length] */
    int32_t *offsets; /* [sources + 1] */
} rg_lineup;

/* From a job with the ports of dfr_ports.h. The arrays stay in the arena. */
rg_lineup rg_line_up_states(const rg_job *job, rg_arena *arena);

#endif
