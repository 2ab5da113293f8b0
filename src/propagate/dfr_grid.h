/* Sums diffracted paths over the cells of a receiver grid. Derivative passes find the same paths
 * again, and hold their targets and weights fixed. */
#ifndef RG_PROPAGATE_DFR_GRID_H
#define RG_PROPAGATE_DFR_GRID_H

#include "propagate/dfr_sampling.h"

/* The ports of such a stage, after those of dfr_ports.h. The three tallies have a bin for each
 * strategy, or with RG_DFR_CENTERS for each row of the sum. */
enum {
    MAP_NEXT_EDGES = DFR_OWN_PORTS,
    MAP_FRACTIONS,
    MAP_SUM, /* of power, or with RG_DFR_CENTERS of fields */
    MAP_COUNT,
    MAP_REJECTED_GEOMETRY,
    MAP_REJECTED_VISIBILITY,
    MAP_EDGE_USE,
    MAP_PORTS_END
};

/* Its options begin with the grid's and the diffraction kernel's. */
enum { MAP_LANE_OFFSET = GRID_OPTIONS + DIFFRACTION_OPTIONS, MAP_LANE_COUNT, MAP_OWN_OPTIONS };

/* The parts of a table entry that go with those, beside those of dfr_arrays.h. */
/* clang-format off */
#define RG_DFR_TALLY_ARRAYS(bins) \
    {"count", bins, RG_OUTPUT, RG_INDEX}, {"rejected_geometry", bins, RG_OUTPUT, RG_INDEX}, \
    {"rejected_visibility", bins, RG_OUTPUT, RG_INDEX}, {"edge_use", "K", RG_OUTPUT, RG_INDEX}
#define RG_DFR_TALLY_NAMES COUNT, REJECTED_GEOMETRY, REJECTED_VISIBILITY, EDGE_USE
#define RG_DFR_MAP_OPTIONS \
    RG_GRID_OPTIONS, RG_DFR_FIELD_OPTIONS, {"lane_offset", 0, 0, RG_MOST_DFR_LANES, true}, \
    {"lane_count", -1, -1, RG_MOST_DFR_LANES, true}
#define RG_DFR_MAP_STAGES(function, sum, ...) \
    RG_DFR_PLANE_STAGE, RG_DFR_WEDGE_MATERIAL_STAGE, \
    {.procedure = (function), .differentiates = true, \
     .ports = {RG_DFR_WEDGE_PORTS, RG_DFR_SOURCE_PORTS, RG_DFR_FIELD_PORTS, RG_DFR_STATE_PORTS, \
               [MAP_SUM] = {RG_WRITES, sum}, {RG_WRITES, COUNT}, {RG_WRITES, REJECTED_GEOMETRY}, \
               {RG_WRITES, REJECTED_VISIBILITY}, {RG_WRITES, EDGE_USE}, __VA_ARGS__}}
/* clang-format on */

/* Where the window of a run of so many lanes ends. */
RG_INLINE double rg_dfr_window_end(const double *options, double lanes) {
    return options[MAP_LANE_COUNT] < 0 ? lanes : options[MAP_LANE_OFFSET] + options[MAP_LANE_COUNT];
}

rg_status rg_check_dfr_window(const double *options, double lanes);

typedef struct rg_dfr_run {
    int64_t samples[RG_DFR_CENTERS + 1]; /* by strategy, which is also the order of the lanes */
    int least_order, most_order;         /* each has all of the lanes */
    double seed;
    bool is_coherent, uses_sobol, tests_visibility;
} rg_dfr_run;

rg_status rg_sum_dfr_lanes(const rg_dfr_run *run, const rg_job *job, rg_arena *arena);

#endif
