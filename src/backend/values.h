#ifndef RG_BACKEND_VALUES_H
#define RG_BACKEND_VALUES_H

#include "base/operation.h"

/* Makes the checks of values that the table entry asks for; see check.h. */
rg_status rg_check_values(const rg_op *op, const rg_call *call, const rg_plan *plan,
                          rg_arena *arena);

#endif
