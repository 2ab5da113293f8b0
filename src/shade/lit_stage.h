/* Stages that sum the light of any number of lamps, in memory that does not depend on how many. */
#ifndef RG_SHADE_LIT_STAGE_H
#define RG_SHADE_LIT_STAGE_H

#include "base/job.h"

/* The first arrays of such an operation, and ports of its kernel. */
enum { LIT_LAMPS, LIT_KINDS, LIT_SHADOWS, LIT_PORTS };

/* The dimensions of the lamps, of their frames, and of the frames that the rows fall into. */
#define LIT_LAMP_COUNT 'L'
#define LIT_LAMP_FRAMES 'G'
#define LIT_FRAMES 'I'

/* A VJP runs once for each group of lamps, whose gradients it sums as one element of the lamps'
 * port. These options say where the group begins, and whether the other lamps matter. */
enum { LIT_GROUP = 8, LIT_GROUP_FIRST = RG_MAX_OPTIONS - 2, LIT_GROUP_ONLY };

#if RG_HOST
#include "base/operation.h"

/* clang-format off */
#define RG_LIT_ARRAYS \
    {"lamps", "G,L,12", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL}, \
    {"kinds", "L", 0, RG_INDEX, 'K'}, {"shadows", "W,P", RG_OPTIONAL, RG_INDEX}
#define RG_LIT_PORTS(color) \
    {RG_READS, LIT_LAMPS, 1, RG_BIT(color)}, {RG_READS, LIT_KINDS}, {RG_READS, LIT_SHADOWS}
/* clang-format on */

/* `frames` is the batch of another input that serves the rows' first dimension, or 1. */
rg_status rg_resolve_lamps(bool has_shadows, int64_t frames, rg_dims *dims);

/* Runs the stage's kernel. `color` is the port that the lamps affect. */
rg_status rg_run_lit(const rg_stage *stage, int color, const rg_job *job, rg_arena *arena);
#endif

#endif
