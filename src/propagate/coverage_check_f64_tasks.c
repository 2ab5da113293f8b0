/* Rays within a map's plane never cross it, so from there a map would lack its strongest paths. */
#include "backend/check.h"
#include "backend/task.h"
#include "propagate/any_precision.h"

typedef struct mast_and_map {
    const void *position, *rectangle;
    rg_dtype precision;
} mast_and_map;

RG_KERNEL bool mast_is_off_plane(const mast_and_map *m, int64_t row) {
    vec3 normal =
        cross(read_point(m->rectangle, m->precision, 1), read_point(m->rectangle, m->precision, 2));
    vec3 offset =
        sub(read_point(m->position, m->precision, row), read_point(m->rectangle, m->precision, 0));
    return !(absolute(dot(offset, normal)) < 1e-5 * root(dot(normal, normal)));
}

RG_CHECK(mast_is_off_plane, mast_and_map)

#if RG_HOST
#include "propagate/coverage_run.h"

rg_status rg_check_ray_map(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    static const char problem[] = "lies in the plane of the map, where rays cannot cross it; "
                                  "change its height or the map's, or make the map noise-free";
    RG_TRY(rg_check_materials(call, plan, arena));
    const rg_array *position = &plan->arrays[COVER_ARRAY_POSITION];
    mast_and_map m = {position->data, plan->arrays[COVER_ARRAY_RECTANGLE].data, position->dtype};
    if (!(plan->given & RG_ARRAY_BIT(COVER_ARRAY_RECTANGLE)) ||
        (!arena && (rg_is_measured_only(m.position) || rg_is_measured_only(m.rectangle))) ||
        find_not_mast_is_off_plane(arena, 1, &m, "position", problem) < 0)
        return RG_OK;
    vec3 at = read_point(m.position, m.precision, 0);
    return RG_FAIL(RG_INVALID_ARGUMENT, "the transmitter at (%g, %g, %g) %s", at.x, at.y, at.z,
                   problem);
}
#endif
