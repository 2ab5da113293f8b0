/* A trial is a sequence of mirrors and a receiver that are joined by a path, unless walls are in
 * its way. Trials are made and tested in rounds, so that memory does not grow with their number. */
#ifndef RG_PROPAGATE_PATH_TRIALS_H
#define RG_PROPAGATE_PATH_TRIALS_H

#include "propagate/surfaces.h"

enum { TRIAL_TX = SURFACE_PORTS, TRIAL_RX, TRIAL_SEQUENCES, TRIAL_TRANSPARENT, TRIAL_PORTS };
enum { TRIAL_DEPTH, TRIAL_LINE_OF_SIGHT, TRIAL_CAPACITY };

/* The cells of a path that has been found; rows sort by link, length and faces. The length is two
 * cells. A step is 2 face + 1 to pass through it, 2 face to reflect, or -1. */
enum { FOUND_TX, FOUND_RX, FOUND_LENGTH, FOUND_STEPS = FOUND_LENGTH + 2 };

typedef struct rg_found_paths {
    rg_table table;
    vec3 *images;        /* of the transmitters, after all reflections */
    int32_t *unfinished; /* not 0 if a device's rounds did not suffice */
} rg_found_paths;

rg_status rg_try_sequences(const rg_job *job, const rg_faces *faces, const rg_found_paths *found,
                           rg_arena *arena);

#endif
