#ifndef RG_POINTS_DISTINCT_H
#define RG_POINTS_DISTINCT_H

#include "base/job.h"

/* A procedure whose ports are points, and for each the first that equals it. */
rg_status rg_find_first_copies(const rg_job *job, rg_arena *arena);

#endif
