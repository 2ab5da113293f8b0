#ifndef RG_BACKEND_STAGE_H
#define RG_BACKEND_STAGE_H

#include "base/operation.h"

/* Runs one pass of one stage, with the scatter-adds that its ports need. */
rg_status rg_run_stage(const rg_stage *stage, rg_job *job, rg_arena *arena);

#endif
