/* A lamp is one sample of a light, placed in the world: a row of place_lights's result. */
#ifndef RG_SHADE_LAMP_H
#define RG_SHADE_LAMP_H

#include "raygrad/lights.h"
#include "shade/triple.h"

enum {
    LAMP_POSITION = 0,
    LAMP_VALUE = 3,
    LAMP_AXIS = 6, /* the way its light travels */
    LAMP_OUTER = 9,
    LAMP_SOLID_ANGLE = 9,
    LAMP_SHARPNESS = 10,
    /* Harmonics instead have their irradiance as a polynomial of the normal. */
    LAMP_LINEAR = 1,
    LAMP_SQUARES = 4,
    LAMP_PRODUCTS = 7 /* xy, yz and zx */
};

RG_KERNEL bool is_distant(int kind) { return kind == RG_DIRECTIONAL || kind == RG_ENVIRONMENT; }
RG_KERNEL bool is_harmonic(int kind) { return kind >= RG_HARMONICS_RED; }

/* The irradiance on a surface that faces the lamp is its value times `fade`. */
typedef struct ray_to_lamp {
    vec3 direction;
    mask valid;
    real per_distance, off_axis, cone, fade;
} ray_to_lamp;

/* Nearer than this, gradients would overflow. */
#define LEAST_SQUARED_DISTANCE R(RG_DOUBLE ? 0x1p-500 : 0x1p-60)

RG_KERNEL ray_to_lamp look_to_lamp(const real *lamp, int kind, vec3 point) {
    vec3 axis = from_array(lamp + LAMP_AXIS);
    ray_to_lamp b = {negate(axis), dot(axis, axis) > R(0), R(0), R(0), R(1), R(1)};
    if (kind == RG_ENVIRONMENT)
        b.fade = lamp[LAMP_SOLID_ANGLE];
    if (is_distant(kind))
        return b;
    vec3 offset = sub(from_array(lamp + LAMP_POSITION), point);
    real square = dot(offset, offset);
    b.valid = (square > LEAST_SQUARED_DISTANCE) & is_finite(square);
    b.per_distance = keep(b.valid, R(1) / root(square));
    b.direction = keep3(b.valid, scale(offset, b.per_distance));
    b.fade = b.per_distance * b.per_distance;
    if (kind == RG_POINT)
        return b;
    b.off_axis = -dot(axis, b.direction);
    if (kind == RG_SPOT)
        b.cone =
            smaller(larger((b.off_axis - lamp[LAMP_OUTER]) * lamp[LAMP_SHARPNESS], R(0)), R(1));
    b.fade *= kind == RG_SPOT ? b.cone * b.cone : larger(b.off_axis, R(0));
    return b;
}

/* Returns the gradient of the point. */
RG_KERNEL vec3 look_to_lamp_vjp(const real *lamp, int kind, const ray_to_lamp *b, vec3 by_direction,
                                real by_fade, real *by_lamp) {
    if (kind == RG_ENVIRONMENT)
        by_lamp[LAMP_SOLID_ANGLE] += by_fade;
    if (is_distant(kind)) {
        add_to_array(by_lamp + LAMP_AXIS, negate(by_direction));
        return zero3();
    }
    if (kind != RG_POINT) {
        real by_factor = by_fade * b->per_distance * b->per_distance;
        real by_off_axis = keep(b->off_axis > R(0), by_factor);
        if (kind == RG_SPOT) {
            real by_cone = keep(b->cone < R(1), R(2) * b->cone * by_factor);
            by_off_axis = by_cone * lamp[LAMP_SHARPNESS];
            by_lamp[LAMP_OUTER] -= by_off_axis;
            by_lamp[LAMP_SHARPNESS] += by_cone * (b->off_axis - lamp[LAMP_OUTER]);
        }
        add_to_array(by_lamp + LAMP_AXIS, scale(b->direction, -by_off_axis));
        by_direction = add_scaled(by_direction, from_array(lamp + LAMP_AXIS), -by_off_axis);
    }
    real along = dot(by_direction, b->direction) + R(2) * by_fade * b->fade;
    vec3 by_offset = scale(add_scaled(by_direction, b->direction, -along), b->per_distance);
    add_to_array(by_lamp + LAMP_POSITION, by_offset);
    return negate(by_offset);
}

RG_KERNEL vec3 squares_of(vec3 n) { return make3(n.x * n.x, n.y * n.y, n.z * n.z); }
RG_KERNEL vec3 products_of(vec3 n) { return make3(n.x * n.y, n.y * n.z, n.z * n.x); }

RG_KERNEL real harmonic_irradiance(const real *lamp, vec3 n) {
    return lamp[0] + dot(from_array(lamp + LAMP_LINEAR), n) +
           dot(from_array(lamp + LAMP_SQUARES), squares_of(n)) +
           dot(from_array(lamp + LAMP_PRODUCTS), products_of(n));
}

/* The gradient by n of the part of second degree. */
RG_KERNEL vec3 quadratic_slope(const real *lamp, vec3 n) {
    vec3 s = from_array(lamp + LAMP_SQUARES), p = from_array(lamp + LAMP_PRODUCTS);
    return make3(R(2) * s.x * n.x + p.x * n.y + p.z * n.z, R(2) * s.y * n.y + p.y * n.z + p.x * n.x,
                 R(2) * s.z * n.z + p.z * n.x + p.y * n.y);
}

/* Returns the gradient of n. */
RG_KERNEL vec3 harmonic_irradiance_vjp(const real *lamp, vec3 n, real grad, real *by_lamp) {
    by_lamp[0] += grad;
    add_to_array(by_lamp + LAMP_LINEAR, scale(n, grad));
    add_to_array(by_lamp + LAMP_SQUARES, scale(squares_of(n), grad));
    add_to_array(by_lamp + LAMP_PRODUCTS, scale(products_of(n), grad));
    return scale(add(from_array(lamp + LAMP_LINEAR), quadratic_slope(lamp, n)), grad);
}

#endif
