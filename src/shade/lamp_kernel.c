/* Places lights as lamps, and samples those at points. */
#include "backend/row.h"
#include "math/elementary.h"
#include "shade/lamp.h"
#include "shade/ports.h"

/* A light's row has a lamp's position and value, and then these. Side a is also its direction. */
enum { LIGHT_SIDE_A = 6, LIGHT_SIDE_B = 9, LIGHT_INNER = 9, LIGHT_OUTER };

/* A spot whose angles are closer than this in cosine has this soft an edge. */
#define SHARPEST_EDGE R(0x1p-20)

/* The harmonics' constants times the cosine lobe's (Ramamoorthi and Hanrahan, 2001). */
#define BAND_0 R(RG_PI * 0.28209479177387814347)
#define BAND_1 R(RG_PI * 2 / 3 * 0.48860251190291992159)
#define BAND_2_PRODUCT R(RG_PI / 4 * 1.09254843059207907054)
#define BAND_2_ZONAL R(RG_PI / 4 * 0.31539156525252000603)

typedef struct placed_light_state {
    ints kind, light_row, transform_row;
    mask is_rectangle, is_harmonic;
    real light[RG_LAMP_WIDTH];
    affine transform;
    vec3 cell, local, sides[2];
    polar axis, turned[3]; /* the latter are the transform's columns */
    real mirror, area, sines[2], cosines[2], sharpness;
    vec3 linear, quadratic[3], half_turned[3];
} placed_light_state;

RG_KERNEL void turn_harmonics(placed_light_state *s) {
    const real *c = s->light;
    real half = R(0.5) * BAND_2_PRODUCT, zonal = BAND_2_ZONAL * c[6];
    s->linear = scale(make3(c[3], c[1], c[2]), BAND_1);
    s->quadratic[0] = make3(half * c[8] - zonal, half * c[4], half * c[7]);
    s->quadratic[1] = make3(half * c[4], -half * c[8] - zonal, half * c[5]);
    s->quadratic[2] = make3(half * c[7], half * c[5], R(2) * zonal);
    vec3 units[3];
    for (int k = 0; k < 3; k++) {
        s->turned[k] = normalize(s->transform.columns[k]);
        units[k] = s->turned[k].unit;
    }
    for (int k = 0; k < 3; k++)
        s->half_turned[k] = blend(units, s->quadratic[k]);
}

RG_ROUTINE void load_light(const row *r, placed_light_state *s) {
    s->kind = load_int(r, PLACE_KIND);
    s->light_row = load_int(r, PLACE_LIGHT);
    s->transform_row = load_int(r, PLACE_TRANSFORM);
    s->is_rectangle = s->kind == RG_RECTANGLE;
    s->is_harmonic = s->kind >= RG_HARMONICS_RED;
    for (int k = 0; k < RG_LAMP_WIDTH; k++)
        s->light[k] = gather_column(r, PLACE_LIGHTS, s->light_row, k);
    real matrix[16];
    for (int k = 0; k < 16; k++)
        matrix[k] = gather_column(r, PLACE_TRANSFORMS, s->transform_row, k);
    s->transform = affine_from_matrix(matrix);
    s->cell = keep3(s->is_rectangle, load3(r, PLACE_CELL));
    vec3 a = from_array(s->light + LIGHT_SIDE_A), b = from_array(s->light + LIGHT_SIDE_B);
    s->local = add_scaled(add_scaled(from_array(s->light), a, s->cell.x), b, s->cell.y);
    s->sides[0] = map_vector(&s->transform, a);
    s->sides[1] = map_vector(&s->transform, b);
    s->mirror = with_sign_of(R(1), make_normal_map(&s->transform).factor);
    s->axis = normalize(
        pick3(s->is_rectangle, scale(cross(s->sides[0], s->sides[1]), s->mirror), s->sides[0]));
    s->area = pick(s->is_rectangle, s->axis.length * s->cell.z, R(1));
    for (int k = 0; k < 2; k++)
        sine_cosine_of_turns(s->light[LIGHT_INNER + k] * R(0.5 / RG_PI), &s->sines[k],
                             &s->cosines[k]);
    s->sharpness = R(1) / larger(s->cosines[0] - s->cosines[1], SHARPEST_EDGE);
    turn_harmonics(s);
}

RG_KERNEL mask placed_light_load(row *r, placed_light_state *s) {
    load_light(r, s);
    return all_lanes();
}

RG_ROUTINE void placed_light_forward(row *r, const placed_light_state *s) {
    real lamp[RG_LAMP_WIDTH], harmonic[RG_LAMP_WIDTH];
    for (int k = 0; k < RG_LAMP_WIDTH; k++)
        lamp[k] = harmonic[k] = R(0);
    to_array(lamp + LAMP_POSITION, map_point(&s->transform, s->local));
    to_array(lamp + LAMP_VALUE, scale(from_array(s->light + LAMP_VALUE), s->area));
    to_array(lamp + LAMP_AXIS, s->axis.unit);
    lamp[LAMP_OUTER] = pick(s->kind == RG_SPOT, s->cosines[1],
                            keep(s->kind == RG_ENVIRONMENT, s->light[LAMP_SOLID_ANGLE]));
    lamp[LAMP_SHARPNESS] = keep(s->kind == RG_SPOT, s->sharpness);

    harmonic[0] = BAND_0 * s->light[0];
    real linear[3];
    to_array(linear, s->linear);
    for (int k = 0; k < 3; k++) {
        vec3 u = s->turned[k].unit, w = s->half_turned[k];
        add_to_array(harmonic + LAMP_LINEAR, scale(u, linear[k]));
        add_to_array(harmonic + LAMP_SQUARES, times(u, w));
        add_to_array(harmonic + LAMP_PRODUCTS, scale(times(u, make3(w.y, w.z, w.x)), R(2)));
    }
    for (int k = 0; k < RG_LAMP_WIDTH; k++)
        lamp[k] = pick(s->is_harmonic, harmonic[k], lamp[k]);
    emit(r, PLACE_LAMPS, lamp, RG_LAMP_WIDTH);
}

RG_KERNEL void turn_harmonics_vjp(const placed_light_state *s, const real *grad, real *by_light,
                                  affine *by_transform) {
    vec3 units[3] = {s->turned[0].unit, s->turned[1].unit, s->turned[2].unit}, twice[3];
    vec3 by_turned_linear = from_array(grad + LAMP_LINEAR);
    vec3 by_linear = scale(dot_each(units, by_turned_linear), BAND_1);
    real linear[3];
    to_array(linear, s->linear);
    /* The gradient of the turned form is a symmetric matrix, and quadratic_slope of a row applies
     * one with doubled diagonal. */
    real form[RG_LAMP_WIDTH];
    to_array(form + LAMP_SQUARES, from_array(grad + LAMP_SQUARES));
    to_array(form + LAMP_PRODUCTS, scale(from_array(grad + LAMP_PRODUCTS), R(2)));
    for (int k = 0; k < 3; k++) {
        twice[k] = dot_each(units, quadratic_slope(form, units[k]));
        vec3 by_unit =
            add_scaled(quadratic_slope(form, s->half_turned[k]), by_turned_linear, linear[k]);
        accumulate(&by_transform->columns[k], normalize_vjp(s->turned[k], by_unit));
    }
    real half = R(0.5) * BAND_2_PRODUCT;
    by_light[0] += BAND_0 * grad[0];
    add_to_array(by_light + 1, make3(by_linear.y, by_linear.z, by_linear.x));
    by_light[4] += half * twice[0].y;
    by_light[5] += half * twice[1].z;
    by_light[6] += BAND_2_ZONAL * (twice[2].z - R(0.5) * (twice[0].x + twice[1].y));
    by_light[7] += half * twice[0].z;
    by_light[8] += R(0.5) * half * (twice[0].x - twice[1].y);
}

RG_ROUTINE void placed_light_vjp(row *r, const placed_light_state *s) {
    real grad[RG_LAMP_WIDTH], by_harmonic[RG_LAMP_WIDTH], by_light[RG_LAMP_WIDTH];
    cotangent(r, PLACE_LAMPS, grad, RG_LAMP_WIDTH);
    for (int k = 0; k < RG_LAMP_WIDTH; k++) {
        by_harmonic[k] = keep(s->is_harmonic, grad[k]);
        grad[k] = keep(invert(s->is_harmonic), grad[k]);
        by_light[k] = R(0);
    }
    affine by_transform = zero_affine();
    turn_harmonics_vjp(s, by_harmonic, by_light, &by_transform);

    vec3 by_value = from_array(grad + LAMP_VALUE), by_local = zero3();
    real by_length = dot(by_value, from_array(s->light + LAMP_VALUE)) * s->cell.z;
    vec3 by_axis =
        add_scaled(normalize_vjp(s->axis, from_array(grad + LAMP_AXIS)), s->axis.unit, by_length);
    vec3 by_sides[2] = {keep3(invert(s->is_rectangle), by_axis), zero3()};
    cross_vjp(s->sides[0], s->sides[1], keep3(s->is_rectangle, scale(by_axis, s->mirror)),
              &by_sides[0], &by_sides[1]);
    map_point_vjp(&s->transform, s->local, from_array(grad + LAMP_POSITION), &by_transform,
                  &by_local);
    add_to_array(by_light + LAMP_POSITION, by_local);
    add_to_array(by_light + LAMP_VALUE, scale(by_value, s->area));
    for (int k = 0; k < 2; k++) {
        int column = k ? LIGHT_SIDE_B : LIGHT_SIDE_A;
        vec3 by_side = scale(by_local, k ? s->cell.y : s->cell.x);
        map_vector_vjp(&s->transform, from_array(s->light + column), by_sides[k], &by_transform,
                       &by_side);
        add_to_array(by_light + column, by_side);
    }
    mask spot = s->kind == RG_SPOT;
    real by_gap = keep(spot & (s->cosines[0] - s->cosines[1] > SHARPEST_EDGE),
                       -grad[LAMP_SHARPNESS] * s->sharpness * s->sharpness);
    by_light[LIGHT_INNER] +=
        keep(s->kind == RG_ENVIRONMENT, grad[LAMP_SOLID_ANGLE]) - by_gap * s->sines[0];
    by_light[LIGHT_OUTER] += (by_gap - keep(spot, grad[LAMP_OUTER])) * s->sines[1];

    real by_matrix[16];
    affine_to_matrix(&by_transform, R(0), by_matrix);
    for (int k = 0; k < RG_LAMP_WIDTH; k++)
        sink_column_at(r, PLACE_LIGHTS, 0, s->light_row, k, by_light[k]);
    for (int k = 0; k < 16; k++)
        sink_column_at(r, PLACE_TRANSFORMS, 0, s->transform_row, k, by_matrix[k]);
}

RG_ROW_KERNEL(placed_light)

/* ---- Samples ---- */

typedef struct light_sample_state {
    int kind;
    real lamp[RG_LAMP_WIDTH];
    ray_to_lamp ray;
} light_sample_state;

RG_ROUTINE void load_sample(const row *r, light_sample_state *s) {
    s->kind = (int)r->job->options[0];
    gather(r, SAMPLE_LAMPS, slot_numbers(r), s->lamp, RG_LAMP_WIDTH);
    s->ray = look_to_lamp(s->lamp, s->kind, load_owned3(r, SAMPLE_POINTS));
}

RG_KERNEL mask light_sample_load(row *r, light_sample_state *s) {
    load_sample(r, s);
    return s->ray.valid;
}

RG_ROUTINE void light_sample_forward(row *r, const light_sample_state *s) {
    bool is_radiance = s->kind == RG_ENVIRONMENT;
    real weight = is_radiance ? s->ray.fade : R(1);
    emit3(r, SAMPLE_DIRECTION, s->ray.direction);
    emit3(r, SAMPLE_VALUE,
          scale(from_array(s->lamp + LAMP_VALUE), is_radiance ? R(1) : s->ray.fade));
    emit(r, SAMPLE_WEIGHT, &weight, 1);
    emit_flag(r, SAMPLE_VALID, all_lanes());
}

RG_ROUTINE void light_sample_vjp(row *r, const light_sample_state *s) {
    bool is_radiance = s->kind == RG_ENVIRONMENT;
    real by_lamp[RG_LAMP_WIDTH], by_weight;
    for (int k = 0; k < RG_LAMP_WIDTH; k++)
        by_lamp[k] = R(0);
    cotangent(r, SAMPLE_WEIGHT, &by_weight, 1);
    vec3 by_value = cotangent3(r, SAMPLE_VALUE);
    to_array(by_lamp + LAMP_VALUE, scale(by_value, is_radiance ? R(1) : s->ray.fade));
    real by_fade = is_radiance ? by_weight : dot(by_value, from_array(s->lamp + LAMP_VALUE));
    sink_owned3(r, SAMPLE_POINTS,
                look_to_lamp_vjp(s->lamp, s->kind, &s->ray, cotangent3(r, SAMPLE_DIRECTION),
                                 by_fade, by_lamp));
    sink_at(r, SAMPLE_LAMPS, 0, slot_numbers(r), by_lamp, RG_LAMP_WIDTH);
}

RG_ROW_KERNEL(light_sample)
