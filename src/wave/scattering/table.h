/* Packed scattering tables, as operations list them and as kernels' ports. */
#ifndef RG_WAVE_SCATTERING_TABLE_H
#define RG_WAVE_SCATTERING_TABLE_H

#include "base/operation.h"

/* These arrays come first in an operation, and these ports first in its kernel. */
enum { TABLE_VALUES, TABLE_DIMS, TABLE_OFFSET, TABLE_ACTIVE, TABLE_SLOT, AFTER_TABLE };

/* The further arrays and ports of scattering_table_eval. */
enum { LOOKUP_WI = AFTER_TABLE, LOOKUP_WO, LOOKUP_TE, LOOKUP_TM, LOOKUP_VALID };

/* The ports of the kernel that samples a distribution and reads its density. */
enum { DRAW_DENSITY, DRAW_ACTIVE, DRAW_WI, DRAW_UNIFORMS, DRAW_MARGINAL, DRAW_CONDITIONAL };
enum { DRAW_GIVEN_WO = DRAW_CONDITIONAL + 1, DRAW_WO, DRAW_FORWARD, DRAW_REVERSE, DRAW_VALID };

enum { RG_MOST_TABLE_SIDE = 1 << 16 };

#if RG_HOST
/* clang-format off */
#define TABLE_ARRAYS \
    {"values", "E,2", RG_DIFFERENTIABLE | RG_ANY_RANK}, {"dims", "S,4", 0, RG_INDEX}, \
    {"table_offset", "S", 0, RG_INDEX}, {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}, \
    {"slot", "N", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'S'}
#define TABLE_PORTS \
    {RG_READS, TABLE_VALUES, 16}, {RG_READS, TABLE_DIMS}, {RG_READS, TABLE_OFFSET}, \
    {RG_READS, TABLE_ACTIVE}, {RG_READS, TABLE_SLOT}
/* clang-format on */

/* The `resolve` and `check` of an operation that begins with TABLE_ARRAYS. */
rg_status rg_resolve_tables(const rg_call *call, rg_plan *plan);
rg_status rg_check_tables(const rg_call *call, const rg_plan *plan, rg_arena *arena);

/* The stage of scattering_distribution: a table, then its three results. */
rg_status rg_build_distribution(const rg_job *job, rg_arena *arena);
#endif

#endif
