/* What the acoustic operations ask of their inputs. */
#include "acoustics/ports.h"
#include "backend/check.h"
#include "backend/task.h"

typedef struct bounded_values {
    const void *values, *size;
    rg_dtype precision;
    double least, most;
} bounded_values;

RG_KERNEL bool sound_value_in_range(const bounded_values *b, int64_t i) {
    double value = rg_read_real(b->values, b->precision, i);
    return value >= b->least &&
           value <= (b->size ? rg_read_real(b->size, b->precision, i % 3) : b->most);
}

RG_CHECK(sound_value_in_range, bounded_values)

#if RG_HOST
static rg_status check_range(const rg_array *array, bounded_values b, const char *name,
                             const char *problem, rg_arena *arena) {
    if (!array || !array->dtype)
        return RG_OK;
    b.values = array->data;
    b.precision = array->dtype;
    int64_t bad = find_not_sound_value_in_range(arena, rg_element_count(array), &b, name, problem);
    if (bad < 0)
        return RG_OK;
    return RG_FAIL(RG_INVALID_ARGUMENT, "%s[%s] is %g, and %s", name,
                   rg_position_of(array, bad).text, rg_read_real(b.values, b.precision, bad),
                   problem);
}

rg_status rg_check_sound_walls(const rg_call *call, int first, rg_arena *arena) {
    static const char *const names[] = {"absorption", "scattering", "impedance", "air_loss"};
    for (int k = 0; k < WALL_ARRAYS; k++)
        RG_TRY(check_range(&call->arrays[first + k], (bounded_values){.most = k < 2 ? 1 : 1e15},
                           names[k], k < 2 ? "must be from 0 to 1" : "must be from 0 to 1e15",
                           arena));
    return RG_OK;
}

rg_status rg_check_shoebox(const rg_array *size, const rg_array *points, const char *name,
                           rg_arena *arena) {
    RG_TRY(check_range(size, (bounded_values){.least = 1e-6, .most = 1e9}, "size",
                       "must be from 1e-6 to 1e9", arena));
    return check_range(points, (bounded_values){.size = size->data}, name,
                       "must be in the room, from 0 to its size", arena);
}

rg_status rg_resolve_bands(const rg_plan *plan) {
    int64_t bands = rg_dim(&plan->dims, 'K');
    if (bands != 1 && bands != BANDS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "there must be 1 band or %d, not %lld", BANDS,
                       (long long)bands);
    if (rg_dim_known(&plan->dims, 'M') && !rg_dim(&plan->dims, 'M'))
        return RG_FAIL(RG_INVALID_ARGUMENT, "absorption must have a material");
    return RG_OK;
}

rg_status rg_resolve_sound_pattern(const rg_plan *plan, int first) {
    const rg_array_spec *specs = &plan->op->arrays[first];
    uint64_t given = plan->given >> first & (RG_ARRAY_BIT(PATTERN_ARRAYS) - 1);
    if (given && !(given & RG_ARRAY_BIT(PATTERN_ORIENTATION)))
        return RG_FAIL(RG_INVALID_ARGUMENT, "a pattern needs %s", specs[PATTERN_ORIENTATION].name);
    const int64_t *sides = plan->arrays[first + PATTERN_TABLE].shape;
    if ((given & RG_ARRAY_BIT(PATTERN_TABLE)) &&
        (sides[0] < 2 || sides[1] < 1 || sides[0] * sides[1] > 1 << 24))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "%s needs at least 2 zeniths and 1 azimuth, and at most 2^24 directions",
                       specs[PATTERN_TABLE].name);
    return RG_OK;
}
#endif
