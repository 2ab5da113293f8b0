#include "propagate/emitter_arrays.h"

#include "math/elementary.h"

rg_status rg_resolve_emitter(const rg_call *call, rg_plan *plan, const double *options) {
    int64_t rows = rg_dim(&plan->dims, 'N'),
            samples = (int64_t)options[RAYS_SAMPLES - RAYS_BOUNCES];
    bool has_directions = plan->given & RG_ARRAY_BIT(EMITTER_DIRECTIONS);
    if (has_directions && samples)
        return RG_FAIL(RG_INVALID_ARGUMENT, "give directions or samples, not both");
    if (!has_directions && (!samples || rows != 1))
        return RG_FAIL(
            RG_INVALID_ARGUMENT,
            "without directions, give samples, and just one source, tx_polarization and active");
    if (rows > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "directions has over %d rows; use samples", INT32_MAX);
    int64_t rays = has_directions ? rows : samples;
    double first = options[RAYS_FIRST - RAYS_BOUNCES], count = options[RAYS_COUNT - RAYS_BOUNCES];
    if (first + RG_MAX(count, 0) > (double)rays)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "lane_offset %.0f and lane_count %.0f reach past the %lld rays", first,
                       count, (long long)rays);
    rg_set_dim(&plan->dims, 'B', (int64_t)options[0]);
    rg_set_dim(&plan->dims, 'R', rays);
    return rg_resolve_materials(call, plan);
}

rg_job rg_emitter_job(const rg_job *job, const double *options) {
    rg_job own = *job;
    double *to = own.options, rays = (double)rg_dim(&job->dims, 'R');
    memcpy(to + RAYS_BOUNCES, options, EMITTER_OPTIONS * sizeof *options);
    to[RAYS_SOLID_ANGLE] =
        to[RAYS_SOLID_ANGLE] ? to[RAYS_SOLID_ANGLE] : 4 * RG_PI / RG_MAX(rays, 1);
    to[RAYS_COUNT] = to[RAYS_COUNT] < 0 ? rays - to[RAYS_FIRST] : to[RAYS_COUNT];
    to[RAYS_STRIDE] = 1;
    own.ports[PATH_ACTIVE].broadcast = own.ports[PATH_ACTIVE].length == 1;
    return own;
}
