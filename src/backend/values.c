#include "backend/values.h"

#include "backend/check.h"

/* An input that shares the mask's rows may hold anything in those that are false. */
static const rg_array *row_mask_of(const rg_op *op, const rg_plan *plan, int index) {
    for (int i = 0; i < plan->array_count && !(op->arrays[index].flags & RG_OUTPUT); i++)
        if ((op->arrays[i].flags & RG_ROW_MASK) && (plan->given & RG_ARRAY_BIT(i)) &&
            op->arrays[i].shape[0] == op->arrays[index].shape[0])
            return &plan->arrays[i];
    return NULL;
}

static int64_t row_count(const rg_array *array, const char *shape) {
    int leading = array->ndim;
    for (; *shape; shape++)
        leading -= *shape == ',';
    int64_t count = 1;
    for (int d = 0; d < leading; d++)
        count *= array->shape[d];
    return count;
}

static rg_status check_array(const rg_op *op, const rg_plan *plan, int index, rg_arena *arena) {
    const rg_array_spec *spec = &op->arrays[index];
    const rg_array *array = &plan->arrays[index];
    if (!spec->bound && !(spec->flags & RG_NOT_NEGATIVE))
        return RG_OK;
    const rg_array *mask = row_mask_of(op, plan, index);
    if (!arena && (rg_is_measured_only(array->data) || (mask && rg_is_measured_only(mask->data))))
        return RG_OK;
    if (mask && rg_element_count(mask) != 1 &&
        rg_element_count(mask) != row_count(array, spec->shape))
        mask = NULL; /* its one row serves all */
    if (!spec->bound)
        return rg_check_not_negative(array, spec->name, mask, arena);
    return rg_check_indices(array, spec->name, spec->flags & RG_MAY_BE_NONE ? -1 : 0,
                            rg_dim(&plan->dims, spec->bound), mask, arena);
}

rg_status rg_check_values(const rg_op *op, const rg_call *call, const rg_plan *plan,
                          rg_arena *arena) {
    if (op->check)
        RG_TRY(op->check(call, plan, arena));
    for (int i = 0; i < plan->array_count && !(op->arrays[i].flags & RG_INTERNAL); i++)
        if ((plan->given & RG_ARRAY_BIT(i)) &&
            !(call->pass == RG_FORWARD && (op->arrays[i].flags & RG_OUTPUT)))
            RG_TRY(check_array(op, plan, i, arena));
    return RG_OK;
}
