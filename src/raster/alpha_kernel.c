/* The alpha of one sample of a volume, and of one disc at a pixel. */
#include "backend/row.h"
#include "math/elementary.h"
#include "raster/compositing.h"

typedef struct absorption_state {
    real density, step, thickness, passed;
} absorption_state;

RG_KERNEL mask absorption_load(row *r, absorption_state *s) {
    load(r, VOLUME_DENSITY, &s->density, 1);
    load(r, VOLUME_STEP, &s->step, 1);
    s->thickness = s->density * s->step;
    s->passed = exponential(-s->thickness);
    return all_lanes();
}

/* A thin sample takes the series, as 1 - exp would cancel. */
RG_KERNEL void absorption_forward(row *r, const absorption_state *s) {
    real x = s->thickness, series = R(1);
#pragma GCC unroll 12
    for (int k = RG_DOUBLE ? 13 : 7; k > 1; k--)
        series = R(1) - series * x * R(1.0 / k);
    real alpha = pick(x < R(0), R(0), pick(x > R(0.25), R(1) - s->passed, x * series));
    emit(r, VOLUME_ALPHA, &alpha, 1);
    emit(r, VOLUME_SPAN, &s->step, 1);
}

RG_KERNEL void absorption_vjp(row *r, const absorption_state *s) {
    real by_alpha, by_span;
    cotangent(r, VOLUME_ALPHA, &by_alpha, 1);
    cotangent(r, VOLUME_SPAN, &by_span, 1);
    mask matters = (s->thickness >= R(0)) & (s->passed > R(0));
    real by_thickness = by_alpha * s->passed;
    real by_density = keep(matters, by_thickness * s->step);
    real by_step = keep(matters, by_thickness * s->density) + by_span;
    sink(r, VOLUME_DENSITY, &by_density, 1);
    sink(r, VOLUME_STEP, &by_step, 1);
}

RG_ROW_KERNEL(absorption)

typedef struct falloff_state {
    ints disc;
    real per_radius, ratio;
} falloff_state;

RG_KERNEL mask falloff_load(row *r, falloff_state *s) {
    ints index = load_int(r, DISC_INDEX);
    real radius, distance;
    s->disc = pick_int(index >= 0, index, splat_int(0));
    s->disc = port_of(r, DISC_RADIUS)->length > 1 ? s->disc : splat_int(0);
    gather(r, DISC_RADIUS, s->disc, &radius, 1);
    load(r, DISC_DISTANCE, &distance, 1);
    s->per_radius = R(1) / radius;
    s->ratio = distance * s->per_radius * s->per_radius;
    return (index >= 0) & (s->ratio < R(1)) & is_finite(s->per_radius * s->per_radius);
}

RG_KERNEL void falloff_forward(row *r, const falloff_state *s) {
    real alpha = R(1) - s->ratio;
    emit(r, DISC_ALPHA, &alpha, 1);
}

RG_KERNEL void falloff_vjp(row *r, const falloff_state *s) {
    real by_alpha;
    cotangent(r, DISC_ALPHA, &by_alpha, 1);
    real by_distance = -by_alpha * s->per_radius * s->per_radius;
    real by_radius = by_alpha * R(2) * s->ratio * s->per_radius;
    sink(r, DISC_DISTANCE, &by_distance, 1);
    sink_at(r, DISC_RADIUS, 0, s->disc, &by_radius, 1);
}

RG_ROW_KERNEL(falloff)
