/* Checks a call against its table entry. Values are checked in backend/check.c. */
#include "base/device.h"
#include "base/operation.h"

#include <math.h>

static bool is_input(const rg_array_spec *spec) {
    return !(spec->flags & (RG_OUTPUT | RG_INTERNAL));
}

static rg_dtype dtype_of(const rg_array_spec *spec, rg_dtype precision) {
    return spec->element == RG_REAL ? precision : spec->element == RG_INDEX ? RG_INT32 : RG_BOOL;
}

static rg_status check_options(const rg_op *op, const rg_call *call) {
    for (int i = 0; i < RG_MAX_OPTIONS && op->options[i].name; i++) {
        const rg_option_spec *spec = &op->options[i];
        double value = call->options[i];
        if (!(value >= spec->least && value <= spec->most) ||
            (spec->is_integer && value != floor(value)))
            return RG_FAIL(RG_INVALID_ARGUMENT, "%s must be %s from %.10g to %.10g, not %.10g",
                           spec->name, spec->is_integer ? "a whole number" : "a number",
                           spec->least, spec->most, value);
    }
    return RG_OK;
}

static rg_dtype precision_of(const rg_op *op, const rg_call *call, int array_count) {
    if (call->precision)
        return call->precision == RG_FLOAT64 ? RG_FLOAT64 : RG_FLOAT32;
    for (int i = 0; i < array_count; i++)
        if (op->arrays[i].element == RG_REAL && call->arrays[i].dtype)
            return call->arrays[i].dtype == RG_FLOAT64 ? RG_FLOAT64 : RG_FLOAT32;
    return RG_FLOAT32;
}

static int32_t device_of(const rg_call *call, int array_count) {
    for (int i = 0; i < array_count; i++)
        if (call->arrays[i].dtype)
            return call->arrays[i].device;
    return RG_CPU;
}

/* A derivative pass that brings all held values along does not depend on the object's state. */
static bool needs_current_state(const rg_op *op, const rg_call *call, int array_count) {
    for (int i = 0; i < array_count; i++)
        if (((op->arrays[i].flags & RG_HELD) && !call->arrays[i].dtype) ||
            (op->arrays[i].flags & RG_REPLAYED))
            return true;
    return call->pass == RG_FORWARD || call->version;
}

static bool lacks_first_dimension(const rg_array_spec *spec, const rg_array *array) {
    if (!(spec->flags & RG_FIRST_OPTIONAL) || spec->shape[0] < 'A')
        return false;
    int commas = 0;
    for (const char *c = spec->shape; *c; c++)
        commas += *c == ',';
    return array->ndim <= commas;
}

bool rg_op_has_independent_rows(const rg_op *op, const rg_call *call) {
    if (!op || !call || !op->independent_rows)
        return false;
    for (int i = 0; i < RG_MAX_ARRAYS && op->arrays[i].name; i++) {
        const rg_array_spec *spec = &op->arrays[i];
        const rg_array *array = &call->arrays[i];
        if (array->dtype ? (spec->flags & RG_TIES_ROWS) && !lacks_first_dimension(spec, array)
                         : (spec->flags & RG_PLACES_ROWS) != 0)
            return false;
    }
    for (int i = 0; i < RG_MAX_OPTIONS; i++)
        if (op->options[i].ties_rows && call->options[i] != 0)
            return false;
    return true;
}

static rg_status match_input(const rg_array_spec *spec, const rg_array *array, rg_plan *plan) {
    const char *shape = spec->shape;
    rg_array flat = *array;
    if ((spec->flags & RG_ANY_RANK) && flat.ndim <= RG_MAX_DIMS) {
        for (; flat.ndim > 2; flat.ndim--) {
            int64_t merged = flat.shape[flat.ndim - 2];
            if (merged < 0 || __builtin_mul_overflow(flat.shape[0], merged, &flat.shape[0]))
                return RG_FAIL(RG_INVALID_ARGUMENT, "%s has a negative or huge size", spec->name);
            flat.shape[flat.ndim - 2] = flat.shape[flat.ndim - 1];
        }
    }
    if (lacks_first_dimension(spec, array) &&
        (!rg_dim_known(&plan->dims, shape[0]) || rg_dim(&plan->dims, shape[0]) == 1)) {
        rg_set_dim(&plan->dims, shape[0], 1);
        shape += shape[1] ? 2 : 1;
    }
    return rg_match_array(&flat, spec->name, dtype_of(spec, plan->precision), shape, &plan->dims);
}

static rg_status match_inputs(const rg_op *op, const rg_call *call, rg_plan *plan) {
    for (int i = 0; i < plan->array_count; i++) {
        const rg_array_spec *spec = &op->arrays[i];
        const rg_array *array = &call->arrays[i];
        bool replaced = (spec->flags & RG_HELD) && call->pass != RG_FORWARD && array->dtype;
        bool outdated = (spec->flags & RG_CACHED) && call->pass != RG_FORWARD;
        if (op->holder && spec->source && !replaced) {
            plan->arrays[i] =
                outdated ? RG_NO_ARRAY : op->holder->array(call->object, spec->source);
            plan->arrays[i].device = plan->dims.device;
            plan->given |= plan->arrays[i].dtype ? RG_ARRAY_BIT(i) : 0;
        } else if (is_input(spec) && (array->dtype || !(spec->flags & RG_OPTIONAL))) {
            RG_TRY(match_input(spec, array, plan));
            plan->arrays[i] = *array;
            plan->given |= RG_ARRAY_BIT(i);
        }
    }
    return RG_OK;
}

static rg_status fill_plan(const rg_op *op, const rg_call *call, rg_plan *plan) {
    if (op->holder && call->version && call->version != plan->version)
        return RG_FAIL(RG_INVALID_STATE,
                       "the %s has changed since these results were computed (version %llu, now "
                       "%llu); query it again",
                       op->holder->name, (unsigned long long)call->version,
                       (unsigned long long)plan->version);
    if (plan->dims.device != RG_CPU)
        RG_TRY(rg_open_device(plan->dims.device));
    RG_TRY(match_inputs(op, call, plan));
    if (op->resolve)
        RG_TRY(op->resolve(call, plan));
    for (int i = 0; i < plan->array_count; i++) {
        const rg_array_spec *spec = &op->arrays[i];
        if (plan->given & RG_ARRAY_BIT(i))
            continue;
        plan->arrays[i] =
            rg_shaped_array(dtype_of(spec, plan->precision), spec->shape, &plan->dims);
        if (plan->arrays[i].ndim < 0)
            return RG_FAIL(RG_INVALID_ARGUMENT, "%s would have more than %d dimensions", spec->name,
                           RG_MAX_DIMS);
    }
    return RG_OK;
}

rg_status rg_plan_begin(const rg_op *op, const rg_call *call, rg_plan *plan) {
    if (!op || !call)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s is NULL", op ? "call" : "op");
    if ((unsigned)call->pass > RG_JVP)
        return RG_FAIL(RG_INVALID_ARGUMENT, "pass must be RG_FORWARD, RG_VJP or RG_JVP");
    if (call->pass != RG_FORWARD && !rg_op_describe(op).differentiable)
        return RG_FAIL(RG_UNSUPPORTED, "%s has no derivative", op->name);
    RG_TRY(check_options(op, call));

    plan->op = op;
    plan->dims = (rg_dims){0};
    plan->given = 0;
    plan->version = 0;
    plan->array_count = 0;
    while (plan->array_count < RG_MAX_ARRAYS && op->arrays[plan->array_count].name)
        plan->array_count++;
    plan->precision = precision_of(op, call, plan->array_count);
    plan->dims.device = op->holder ? RG_CPU : device_of(call, plan->array_count);
    if (op->holder) {
        if (!call->object)
            return RG_FAIL(RG_INVALID_ARGUMENT, "%s is NULL", op->holder->name);
        bool current = needs_current_state(op, call, plan->array_count);
        RG_TRY(op->holder->acquire(call->object, current, plan));
    }
    rg_status status = fill_plan(op, call, plan);
    if (status != RG_OK)
        rg_plan_end(op, call);
    return status;
}

void rg_plan_end(const rg_op *op, const rg_call *call) {
    if (op->holder)
        op->holder->release(call->object);
}

rg_status rg_op_shapes(const rg_op *op, const rg_call *call, rg_array *shapes) {
    rg_plan plan;
    RG_TRY(rg_plan_begin(op, call, &plan));
    for (int i = 0; i < plan.array_count && !(op->arrays[i].flags & RG_INTERNAL); i++) {
        shapes[i] = plan.arrays[i];
        shapes[i].data = NULL;
    }
    rg_plan_end(op, call);
    return RG_OK;
}

typedef struct extent {
    uintptr_t begin, end;
    const char *name;
    bool written;
} extent;

typedef struct extents {
    extent items[2 * RG_MAX_ARRAYS];
    int count;
} extents;

static rg_status add_extent(extents *seen, const rg_array *array, const char *name, bool written) {
    uintptr_t begin = (uintptr_t)array->data, end = begin + rg_array_bytes(array);
    if (begin == end || rg_is_measured_only(array->data))
        return RG_OK;
    for (int i = 0; i < seen->count; i++) {
        const extent *other = &seen->items[i];
        if (begin < other->end && other->begin < end && (written || other->written))
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "the memory of %s overlaps that of %s, and one of them is written", name,
                           other->name);
    }
    seen->items[seen->count++] = (extent){begin, end, name, written};
    return RG_OK;
}

static rg_status check_derivative(const rg_op *op, const rg_call *call, const rg_plan *plan,
                                  int index, extents *seen) {
    const rg_array_spec *spec = &op->arrays[index];
    const rg_array *derivative = &call->derivatives[index];
    if (!(spec->flags & RG_DIFFERENTIABLE))
        return RG_FAIL(RG_UNSUPPORTED, "%s has no derivative", spec->name);
    if (is_input(spec) && !(plan->given & RG_ARRAY_BIT(index)))
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s has a derivative but no value", spec->name);
    RG_TRY(rg_check_like(derivative, "the derivative of ", spec->name, &plan->arrays[index]));
    return add_extent(seen, derivative, spec->name, is_input(spec) == (call->pass == RG_VJP));
}

rg_status rg_plan_check_data(const rg_op *op, const rg_call *call, rg_plan *plan) {
    extents seen;
    seen.count = 0;
    bool forward = call->pass == RG_FORWARD;
    for (int i = 0; i < plan->array_count && !(op->arrays[i].flags & RG_INTERNAL); i++) {
        const rg_array_spec *spec = &op->arrays[i];
        const rg_array *array = &call->arrays[i];
        bool output = spec->flags & RG_OUTPUT;
        if (output && (forward ? array->dtype != RG_NONE : (spec->flags & RG_SAVED) != 0)) {
            RG_TRY(rg_check_like(array, "", spec->name, &plan->arrays[i]));
            plan->arrays[i].data = array->data;
            plan->given |= RG_ARRAY_BIT(i);
        }
        if (plan->given & RG_ARRAY_BIT(i))
            RG_TRY(add_extent(&seen, &plan->arrays[i], spec->name, output && forward));
        if (!forward && call->derivatives[i].dtype)
            RG_TRY(check_derivative(op, call, plan, i, &seen));
    }
    return RG_OK;
}
