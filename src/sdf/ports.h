/* The ports and options of the distance grids' kernels. */
#ifndef RG_SDF_PORTS_H
#define RG_SDF_PORTS_H

#include "base/job.h"

enum { FRAME_POSITION, FRAME_ROTATION, FRAME_SCALE, FRAME_FRAMES, FRAME_SPACING };

/* The search and the evaluation begin alike. A search for segments has their ends as its rays. */
enum { GRID_VALUES, GRID_FRAMES, GRID_ORIGINS, GRID_DIRECTIONS, GRID_PORTS };

enum {
    TRACE_SPACING = GRID_PORTS,
    TRACE_ACTIVE,
    TRACE_ONLY_GRID,
    TRACE_TMIN,
    TRACE_TMAX,
    TRACE_VALID,
    TRACE_GRID_ID,
    TRACE_STEPS,
    TRACE_CELL,
    TRACE_FOUND_T,
    TRACE_VISIBLE
};

enum { SURFACE_CELL = GRID_PORTS, SURFACE_FOUND_T, SURFACE_T, SURFACE_POSITION, SURFACE_NORMAL };

/* In a VJP, this takes the place of GRID_VALUES: [N, 8] gradients of the corners of a hit's cell.
 */
enum { SURFACE_CORNERS = SURFACE_NORMAL + 1 };

#define RG_SDF_TOLERANCE 1e-3 /* the default eps_hit, in shortest sides of a cell */

enum { TRACE_MAX_STEPS, TRACE_RELAXATION, TRACE_EPS_HIT, TRACE_EXACT };

/* Then a VJP sums its frame's gradient over runs of rows. */
RG_KERNEL bool has_one_grid(const rg_job *job) { return job->ports[GRID_FRAMES].length == 1; }

#endif
