#ifndef RG_FLAME_CHECKS_H
#define RG_FLAME_CHECKS_H

#include "base/operation.h"

/* The values of the arrays of an rg_flame_system, which come first in the plan. */
rg_status rg_check_flame_system(const rg_call *call, const rg_plan *plan, rg_arena *arena);

#endif
