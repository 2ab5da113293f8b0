/* Sphere tracing (Hart, 1996), with bisection where a step crosses the surface. */
#ifndef RG_SDF_MARCH_H
#define RG_SDF_MARCH_H

#include "sdf/slots.h"

enum {
    MARCH_NEXT = RAY_OWN, /* where to sample; past RAY_HIGH on the last step of a march */
    MARCH_TOLERANCE,
    MARCH_HALVINGS,
    MOST_HALVINGS = 32
};

RG_KERNEL void start_march(slots s, real tolerance) {
    put(s, MARCH_NEXT, R(0));
    put(s, MARCH_TOLERANCE, tolerance);
    put(s, MARCH_HALVINGS, R(0));
}

RG_KERNEL void aim_march(const lattice *l, slots s) {
    vec3 point = point_at(s, smaller(get(s, MARCH_NEXT), get(s, RAY_HIGH))), within;
    put_int(s, RAY_CELL, get_int(s, RAY_FIRST) + locate(l, point, &within));
    put3(s, RAY_WITHIN, within);
}

RG_KERNEL void take_sample(const lattice *l, slots s) {
    real corners[8];
    read_cell(l, s, corners);
    put(s, RAY_VALUE, interpolate(corners, get3(s, RAY_WITHIN)).value);
}

/* Acts on the sample, and returns the rays that end with it. A hit is at RAY_LOW. */
RG_KERNEL mask march(slots s, real relaxation, ints max_steps) {
    real next = get(s, MARCH_NEXT), high = get(s, RAY_HIGH), here = smaller(next, high);
    ints cell = get_int(s, RAY_CELL), steps = get_int(s, RAY_STEPS) + 1;
    real value = get(s, RAY_VALUE);
    real side = pick(steps == 1, pick(value >= R(0), R(1), R(-1)), get(s, RAY_SIDE));
    real ahead = side * value, halvings = get(s, MARCH_HALVINGS);

    mask crossed = ahead < R(0), near = absolute(value) < get(s, MARCH_TOLERANCE);
    mask halving = halvings > R(0), marching = invert(halving | crossed);
    mask lost = invert(is_finite(value)) | (marching & ((next > high) | (steps > max_steps)));
    mask hit = invert(lost) & ((near & (marching | halving)) | (halvings == R(MOST_HALVINGS)));

    real low = pick(crossed & invert(hit), get(s, RAY_LOW), here);
    high = pick(crossed, here, high);
    put(s, RAY_LOW, low);
    put(s, RAY_HIGH, high);
    put(s, RAY_SIDE, side);
    put_int(s, RAY_STEPS, steps);
    put(s, MARCH_NEXT, pick(marching, here + relaxation * ahead, (low + high) * R(0.5)));
    put(s, MARCH_HALVINGS, keep(invert(marching), halvings + R(1)));
    put_int(s, RAY_CELL, pick_int(hit, cell, splat_int(-1)));
    return hit | lost;
}

#endif
