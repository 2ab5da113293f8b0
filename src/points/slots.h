/* Stages that label the slots of a search's results. */
#ifndef RG_POINTS_SLOTS_H
#define RG_POINTS_SLOTS_H

#include "base/job.h"

/* The ports are `index` and `valid`. */
rg_status rg_mark_valid_slots(const rg_job *job, rg_arena *arena);

/* The ports are `starts` and `query_index`. */
rg_status rg_number_slots(const rg_job *job, rg_arena *arena);

#endif
