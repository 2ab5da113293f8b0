#ifndef RG_SDF_SURFACE_H
#define RG_SDF_SURFACE_H

#include "base/job.h"

/* The stage that evaluates hits, in any pass. Its ports are GRID_... and SURFACE_... */
rg_status rg_grid_surface(const rg_job *job, rg_arena *arena);

#endif
