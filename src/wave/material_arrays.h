/* The arrays of an rg_materials, in an entry of the operation table. Their dimensions are L layers
 * and M materials, and Y is the most layers that a material can have. */
#ifndef RG_WAVE_MATERIAL_ARRAYS_H
#define RG_WAVE_MATERIAL_ARRAYS_H

#include "base/operation.h"
#include "raygrad/wave.h"

/* Every kernel with materials has them at these ports, which follow those of a placed face. */
enum {
    MATERIAL_EPS_R = 4,
    MATERIAL_SIGMA,
    MATERIAL_MU_R,
    MATERIAL_THICKNESS,
    MATERIAL_OFFSET,
    MATERIAL_COUNT,
    MATERIAL_GAIN,
    MATERIAL_FREQUENCY,
    MATERIAL_PORTS_END
};

enum { RG_MATERIAL_ARRAY_COUNT = MATERIAL_PORTS_END - MATERIAL_EPS_R };

/* clang-format off */
#define RG_MATERIAL_ARRAYS RG_MATERIAL_ARRAYS_WITH(RG_DIFFERENTIABLE)
#define RG_MATERIAL_ARRAYS_WITH(flags) \
    {"eps_r", "L", (flags) | RG_FIRST_OPTIONAL}, \
    {"sigma", "L", (flags) | RG_FIRST_OPTIONAL | RG_OPTIONAL}, \
    {"mu_r", "L", (flags) | RG_FIRST_OPTIONAL | RG_OPTIONAL}, \
    {"thickness", "L", (flags) | RG_FIRST_OPTIONAL | RG_OPTIONAL}, \
    {"offset", "M", RG_OPTIONAL, RG_INDEX}, \
    {"count", "M", RG_OPTIONAL, RG_INDEX}, \
    {"gain", "M", (flags) | RG_FIRST_OPTIONAL | RG_OPTIONAL}, \
    {"frequency", "", (flags)}

/* How the materials scatter; see wave/rough_walls.h. It may be anywhere in the entry. */
#define RG_DIFFUSE_ARRAY(flags) {"diffuse", "M,5", (flags) | RG_FIRST_OPTIONAL | RG_OPTIONAL}

/* A row meets at most `uses` walls, times the dimensions in the string `times`, which may be "". */
#define RG_MATERIAL_PORTS(first, uses, times) RG_MATERIAL_PORTS_FEEDING(first, uses, times, 0)
#define RG_MATERIAL_PORTS_FEEDING(first, uses, times, feeds) \
    [MATERIAL_EPS_R] = {RG_READS, (first), uses, feeds, times "Y"}, \
    {RG_READS, (first) + 1, uses, feeds, times "Y"}, {RG_READS, (first) + 2, uses, feeds, times "Y"}, \
    {RG_READS, (first) + 3, uses, feeds, times "Y"}, {RG_READS, (first) + 4}, {RG_READS, (first) + 5}, \
    {RG_READS, (first) + 6, uses, feeds, times}, {RG_READS, (first) + 7, 1, feeds}
/* clang-format on */

/* An entry's `resolve` and `check`, or the start of them. They find the materials by name, and
 * `diffuse` if the entry has it. */
rg_status rg_resolve_materials(const rg_call *call, rg_plan *plan);
rg_status rg_check_materials(const rg_call *call, const rg_plan *plan, rg_arena *arena);

/* The `check` of an entry that has one frequency, but no materials. */
rg_status rg_check_frequency(const rg_call *call, const rg_plan *plan, rg_arena *arena);

#endif
