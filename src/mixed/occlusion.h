/* What shadow tests and transmittance share. */
#ifndef RG_MIXED_OCCLUSION_H
#define RG_MIXED_OCCLUSION_H

#include "mixed/combine.h"
#include "mixed/steps.h"

/* A running result goes back and forth between two arrays, as no call may write what it reads. */
static inline void rg_swap_arrays(rg_array *a, rg_array *b) {
    rg_array first = *a;
    *a = *b;
    *b = first;
}

typedef struct rg_shadow {
    rg_array blocked, spare;
    rg_rays open_rays;
} rg_shadow;

/* One step; `derivatives` is NULL in a forward pass. */
rg_status rg_occlude(rg_steps *s, rg_pass pass, const rg_mixed_occlude *arrays,
                     const rg_mixed_occlude *derivatives);

/* The shadow of the meshes, and of all the grids or only the opaque ones. */
rg_status rg_cast_solid_shadow(rg_steps *s, bool all_grids, rg_shadow *result);

#endif
