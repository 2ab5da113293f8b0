/* The parts of the grids' operations that are more than a row kernel. */
#ifndef RG_SDF_STAGES_H
#define RG_SDF_STAGES_H

#include "base/job.h"

/* The search on a CUDA device. Its ports are GRID_... and TRACE_... */
void rg_launch_grid_rays_f32(const rg_job *job, rg_arena *arena);
void rg_launch_grid_rays_f64(const rg_job *job, rg_arena *arena);

/* Evaluates hits, in any pass. Its ports are GRID_... and SURFACE_... */
rg_status rg_grid_surface(const rg_job *job, rg_arena *arena);

#endif
