#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(wedge_topology) X(wedge_table) X(dfr_states) X(dfr_state_pairs) X(trace_dfr_paths) \
    X(accum_dfr) X(accum_dfr_coherent_direct) \
    X(path_surfaces) X(transparent_faces) X(path_sequences) X(connect_paths) X(evaluate_paths) \
    X(path_patches) X(join_paths) X(split_paths) X(scatter_paths) \
    X(trace_reflections) X(group_chains) X(take_rays) X(trace_refl_epc) X(trace_refl_epc_field) \
    X(accumulate_reflections) X(wedge_events) \
    X(radio_map_rays) X(radio_map_edges) X(precoded_power) X(combine_maps) X(serve_cells)
/* clang-format on */

RG_AREA(propagate, OPERATIONS);
