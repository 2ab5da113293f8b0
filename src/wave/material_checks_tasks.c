/* Checks the shapes and values of an rg_materials. */
#include "backend/check.h"
#include "backend/task.h"
#include "wave/material_arrays.h"

typedef struct bounded {
    const void *values;
    rg_dtype dtype;
    double least, most;
} bounded;

RG_KERNEL bool property_in_range(const bounded *b, int64_t i) {
    double value = rg_read_real(b->values, b->dtype, i);
    return (value >= b->least) & (value <= b->most);
}

RG_CHECK(property_in_range, bounded)

typedef struct layer_lists {
    const int32_t *offset, *count;
    int64_t layers;
} layer_lists;

RG_KERNEL bool layers_exist(const layer_lists *l, int64_t i) {
    return (l->offset[i] >= 0) & (l->count[i] >= 0) & (l->count[i] <= RG_MAX_LAYERS) &
           ((int64_t)l->offset[i] + l->count[i] <= l->layers);
}

RG_CHECK(layers_exist, layer_lists)

RG_KERNEL bool lobe_in_range(const bounded *b, int64_t i) {
    double value = rg_read_real(b->values, b->dtype, i);
    return (value >= 0) &
           (value <= (i % RG_DIFFUSE_WIDTH < RG_DIFFUSE_FORWARD_EXPONENT ? 1 : b->most));
}

RG_CHECK(lobe_in_range, bounded)

#if RG_HOST
/* Returns -1 if there is none. */
static int array_named(const rg_plan *plan, const char *name) {
    for (int index = 0; index < RG_MAX_ARRAYS && plan->op->arrays[index].name; index++)
        if (strcmp(plan->op->arrays[index].name, name) == 0)
            return index;
    return -1;
}

/* The index of the array that a port reads. */
static int array_at(const rg_plan *plan, int port) {
    return array_named(plan, "eps_r") + port - MATERIAL_EPS_R;
}

static bool is_given(const rg_plan *plan, int port) {
    return plan->given & RG_ARRAY_BIT(array_at(plan, port));
}

rg_status rg_resolve_materials(const rg_call *call, rg_plan *plan) {
    (void)call;
    bool stacked = is_given(plan, MATERIAL_COUNT);
    int64_t layers = rg_dim(&plan->dims, 'L');
    if (stacked != is_given(plan, MATERIAL_OFFSET))
        return RG_FAIL(RG_INVALID_ARGUMENT, "offset and count must be given together");
    if (!stacked && rg_dim_known(&plan->dims, 'M') && rg_dim(&plan->dims, 'M') != layers)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "gain and diffuse must have one row for each of %lld materials",
                       (long long)layers);
    if (!stacked)
        rg_set_dim(&plan->dims, 'M', layers);
    if (RG_MAX(layers, rg_dim(&plan->dims, 'M')) > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "there are over %d layers or materials", INT32_MAX);
    rg_set_dim(&plan->dims, 'Y', stacked ? RG_MIN(layers, RG_MAX_LAYERS) : 1);
    return RG_OK;
}

static const struct rule {
    int port;
    double least, most;
    const char *problem;
} rules[] = {{MATERIAL_EPS_R, -1e9, 1e9, "must be from -1e9 to 1e9"},
             {MATERIAL_SIGMA, -INFINITY, INFINITY, "must be a number"},
             {MATERIAL_MU_R, 1e-9, 1e9, "must be from 1e-9 to 1e9"},
             {MATERIAL_THICKNESS, -INFINITY, INFINITY, "must be a number"},
             {MATERIAL_GAIN, -FLT_MAX, FLT_MAX, "must be finite"},
             {MATERIAL_FREQUENCY, 1e-3, 1e18, "must be from 1e-3 to 1e18 Hz"}};

enum { RULE_COUNT = sizeof rules / sizeof *rules };

static rg_status check_rule(const struct rule *rule, int index, const rg_plan *plan,
                            rg_arena *arena) {
    const rg_array *array = &plan->arrays[index];
    const char *name = plan->op->arrays[index].name;
    if (!(plan->given & RG_ARRAY_BIT(index)) || (!arena && rg_is_measured_only(array->data)))
        return RG_OK;
    bounded values = {array->data, array->dtype, rule->least, rule->most};
    int64_t bad =
        find_not_property_in_range(arena, rg_element_count(array), &values, name, rule->problem);
    if (bad < 0)
        return RG_OK;
    double value = rg_read_real(array->data, array->dtype, bad);
    return array->ndim ? RG_FAIL(RG_INVALID_ARGUMENT, "%s[%lld] %s, not %g", name, (long long)bad,
                                 rule->problem, value)
                       : RG_FAIL(RG_INVALID_ARGUMENT, "%s %s, not %g", name, rule->problem, value);
}

rg_status rg_check_frequency(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)call;
    return check_rule(&rules[RULE_COUNT - 1], array_named(plan, "frequency"), plan, arena);
}

static rg_status check_diffuse(const rg_plan *plan, rg_arena *arena) {
    static const char problem[] =
        "must have three shares from 0 to 1 and two exponents from 0 to 100";
    int index = array_named(plan, "diffuse");
    if (index < 0 || !(plan->given & RG_ARRAY_BIT(index)))
        return RG_OK;
    const rg_array *array = &plan->arrays[index];
    if (!arena && rg_is_measured_only(array->data))
        return RG_OK;
    bounded values = {array->data, array->dtype, 0, RG_MAX_LOBE_EXPONENT};
    int64_t bad =
        find_not_lobe_in_range(arena, rg_element_count(array), &values, "diffuse", problem);
    return bad < 0 ? RG_OK
                   : RG_FAIL(RG_INVALID_ARGUMENT, "diffuse[%lld] %s, not %g",
                             (long long)(bad / RG_DIFFUSE_WIDTH), problem,
                             rg_read_real(array->data, array->dtype, bad));
}

rg_status rg_check_materials(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)call;
    for (int i = 0; i < RULE_COUNT; i++)
        RG_TRY(check_rule(&rules[i], array_at(plan, rules[i].port), plan, arena));
    RG_TRY(check_diffuse(plan, arena));
    if (!is_given(plan, MATERIAL_COUNT))
        return RG_OK;
    layer_lists lists = {plan->arrays[array_at(plan, MATERIAL_OFFSET)].data,
                         plan->arrays[array_at(plan, MATERIAL_COUNT)].data,
                         rg_dim(&plan->dims, 'L')};
    int64_t bad = find_not_layers_exist(arena, rg_dim(&plan->dims, 'M'), &lists, "count",
                                        "is over 16, or with its offset out of range");
    return bad < 0 ? RG_OK
                   : RG_FAIL(RG_INVALID_ARGUMENT,
                             "material %lld has offset %d and count %d, but there are %lld layers, "
                             "and a material can have %d at most",
                             (long long)bad, lists.offset[bad], lists.count[bad],
                             (long long)lists.layers, RG_MAX_LAYERS);
}
#endif
