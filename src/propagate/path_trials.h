/* A trial is a sequence of mirrors and a receiver that are joined by a path, unless walls are in
 * its way. Trials are made and tested in rounds, so that memory does not grow with their number. */
#ifndef RG_PROPAGATE_PATH_TRIALS_H
#define RG_PROPAGATE_PATH_TRIALS_H

#include "propagate/path_wedges.h"

enum { TRIAL_TX = SURFACE_PORTS, TRIAL_RX, TRIAL_SEQUENCES, TRIAL_TRANSPARENT, TRIAL_WEDGES };
enum { TRIAL_SOLIDS = TRIAL_WEDGES + WEDGE_ARRAYS, TRIAL_SITES, TRIAL_OWNERS, TRIAL_PORTS };
enum { TRIAL_DEPTH, TRIAL_LINE_OF_SIGHT, TRIAL_CAPACITY, TRIAL_ORDER, TRIAL_SHADOW_ONLY };

/* The cells of a path that has been found; rows sort by link, length and steps. The length is two
 * cells. A step is STEP_KINDS times a face or wedge plus its kind, or -1. */
enum { FOUND_TX, FOUND_RX, FOUND_LENGTH, FOUND_STEPS = FOUND_LENGTH + 2 };
enum { STEP_REFLECTS, STEP_PASSES, STEP_DIFFRACTS, STEP_EXITS, STEP_KINDS };

/* Tells paths of one length apart, whichever faces they name at a seam or corner. */
typedef struct rg_path_print {
    vec3 image;    /* in the last leg's line, as far back as the path is long */
    vec3 centroid; /* of the points where it turns, weighted by their order */
    int mirrors, turns;
} rg_path_print;

typedef struct rg_found_paths {
    rg_table table;
    rg_path_print *prints;
    int32_t *unfinished; /* not 0 if a device's rounds did not suffice */
} rg_found_paths;

rg_status rg_try_sequences(const rg_job *job, const rg_faces *faces, const rg_found_paths *found,
                           rg_arena *arena);

#endif
