/* Adds up what the corners of faces, edges or hinges hand to their vertices. A vertex has few
 * terms, so they are added plainly, in the order of the rows, which is several times quicker than
 * the exact scatter-add. That remains for arrays that are mostly repeats. */
#ifndef RG_MESH_CORNER_SUMS_H
#define RG_MESH_CORNER_SUMS_H

#include "backend/items.h"

static inline bool rg_adds_plainly(int64_t terms, int64_t target_rows) {
    return terms <= 1024 * target_rows;
}

/* For a procedure: runs a stage whose kernel gathers from CORNER_VERTICES by CORNER_INDEX, and
 * calls sink_listed_corners. One output, whose port has terms, may be added up by emit_to_corners.
 */
rg_status rg_run_over_corners(const rg_stage *stage, const rg_job *job, rg_arena *arena);

/* Runs the kernel face_measures, with the ports of ports.h. */
rg_procedure rg_run_face_measures;

#endif
