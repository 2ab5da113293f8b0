/* The two ways to find sequences of mirrors. A sequence is a row of a table: a transmitter, and
 * then surfaces and wedges, padded with -1. Walls that a path passes through are not in it. */
#ifndef RG_PROPAGATE_PATH_SEQUENCES_H
#define RG_PROPAGATE_PATH_SEQUENCES_H

#include "propagate/path_wedges.h"

enum { SEQUENCE_TX = SURFACE_PORTS, SEQUENCE_TRANSPARENT, SEQUENCE_WEDGES };
enum { SEQUENCE_PORTS = SEQUENCE_WEDGES + WEDGE_ARRAYS };
enum { SEQUENCE_DEPTH, SEQUENCE_SAMPLES, SEQUENCE_SEED, SEQUENCE_EXHAUSTIVE, SEQUENCE_CAPACITY };
enum { SEQUENCE_REFLECTION = SEQUENCE_CAPACITY + 1, SEQUENCE_ORDER };

/* Adds the sequences that launched rays follow. If there are too many, the table's count passes
 * its capacity, and its rows mean nothing. */
rg_status rg_launch_for_sequences(const rg_job *job, const rg_faces *faces, const rg_table *found,
                                  rg_arena *arena);

#endif
