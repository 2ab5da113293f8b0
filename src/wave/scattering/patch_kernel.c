/* Kirchhoff's field of a patch, but for the integral over it.
 *
 * The polarizations are those of the facet that mirrors one leg into the other. Bases taken from
 * the patch's own normal would change the field's sign in backscatter. */
#include "wave/scattering/leg_row.h"
#include "wave/scattering/patch.h"

#define LEAST_NORMAL_WAVENUMBER 1e-9

typedef struct patch_state {
    scatter_leg legs[2];
    vec3 edges[2], centroid, half; /* q = k half */
    polar normal, facet;
    ints material;
    real side, cosine, lengths[2], normal_part, obliquity, spreading;
    cplx terms[2], jones, carrier, placement, weight;
    cvec3 reflected;
} patch_state;

RG_KERNEL real patch_area(const patch_state *s) { return R(0.5) * s->normal.length; }

RG_KERNEL void load_terms(const row *r, mask live, patch_state *s) {
    if (has(r, PATCH_MATERIAL)) {
        response wall_response;
        s->material = pick_int(live, load_int(r, PATCH_MATERIAL), splat_int(-1));
        s->cosine = load_or(r, PATCH_COSINE, R(0.5) * s->facet.length);
        respond(r, s->material, s->side * absolute(s->cosine), &wall_response);
        s->terms[TE] = wall_response.r[TE];
        s->terms[TM] = wall_response.r[TM];
        return;
    }
    for (int k = TE; k <= TM; k++) {
        real v[2];
        load(r, PATCH_R_TE + k, v, 2);
        s->terms[k] = c_make(v[0], v[1]);
    }
}

RG_ROUTINE mask patch_load(row *r, patch_state *s) {
    real corners[9], frequency = load_frequency(r);
    load(r, PATCH_CORNERS, corners, 9);
    vec3 first = from_array(corners), second = from_array(corners + 3);
    vec3 third = from_array(corners + 6);
    s->edges[0] = sub(second, first);
    s->edges[1] = sub(third, first);
    s->normal = normalize(accurate_cross(s->edges[0], s->edges[1]));
    wide share = splat_wide(1.0 / 3);
    wide3 centroid = wide_add_scaled(widen3(first), wide_sub(widen3(second), widen3(first)), share);
    centroid = wide_add_scaled(centroid, wide_sub(widen3(third), widen3(first)), share);
    s->centroid = narrow3(centroid);

    mask live = load_flag(r, PATCH_ACTIVE);
    wide length = splat_wide(0), offset = splat_wide(0);
    real heights[2];
    for (int side = 0; side < 2; side++) {
        scatter_leg *l = &s->legs[side];
        live &= load_leg(r, side, &centroid, l);
        wide stretch = wide_length(l->gap);
        length += l->before + stretch;
        offset -= wide_dot(l->gap, centroid) / stretch;
        s->lengths[side] = leg_length(l);
        heights[side] = dot(l->away.unit, s->normal.unit);
    }
    s->side = with_sign_of(R(1), heights[0]);
    live &= (heights[0] * s->side > R(0)) & (heights[1] * s->side > R(0));
    s->half = add(s->legs[0].away.unit, s->legs[1].away.unit);
    s->facet = normalize(s->half);
    load_terms(r, live, s);
    s->reflected =
        reflect_field(s->legs[0].field, negate(s->legs[0].away.unit), s->facet.unit, s->terms);
    s->jones = c_add(cv_along(s->reflected, s->legs[1].field.re),
                     c_times_j(cv_along(s->reflected, s->legs[1].field.im)));

    real k = wavenumber(frequency), q = k * s->facet.length;
    s->normal_part = larger(k * s->side * (heights[0] + heights[1]), R(LEAST_NORMAL_WAVENUMBER));
    s->obliquity = q * q / (R(4 * RG_PI) * s->normal_part);
    s->spreading = load_or(r, PATCH_SPREADING, R(1) / (s->lengths[0] * s->lengths[1]));
    s->carrier = c_times_j(carrier(length, frequency));
    s->placement = carrier(offset, frequency);
    s->weight = c_scale(c_mul(s->jones, s->carrier), s->obliquity * s->spreading * patch_area(s));
    return live & is_finite(s->weight.re) & is_finite(s->weight.im) & is_finite(s->placement.re);
}

RG_KERNEL vec3 lengths_along_half(const patch_state *s) {
    return make3(dot(s->half, s->edges[0]), dot(s->half, s->edges[1]),
                 dot(s->half, s->normal.unit));
}

RG_ROUTINE void patch_forward(row *r, const patch_state *s) {
    emit_flag(r, PATCH_LIVE, all_lanes());
    emit3(r, PATCH_RATES, scale(lengths_along_half(s), load_frequency(r) * R(1 / RG_LIGHT_SPEED)));
    emit_complex(r, PATCH_AREA, c_scale(s->placement, patch_area(s)));
    emit_complex(r, PATCH_WEIGHT, s->weight);
}

/* Sets the gradients of the legs' fields and directions, and returns that of `half`. */
RG_KERNEL vec3 jones_vjp(row *r, const patch_state *s, cplx grad, leg_gradient *legs,
                         real *grad_frequency) {
    const cvec3 *out = &s->legs[1].field;
    legs[1].field = cv_mul(cv_make(s->reflected.re, negate(s->reflected.im)), grad);
    response grad_response = uniform_response(R(0), R(0));
    vec3 grad_arriving = zero3(), grad_facet = zero3();
    legs[0].field = reflect_field_vjp(s->legs[0].field, negate(s->legs[0].away.unit), s->facet.unit,
                                      s->terms, cv_mul(cv_make(out->re, negate(out->im)), grad),
                                      &grad_arriving, &grad_facet, grad_response.r);
    legs[0].away = negate(grad_arriving);
    legs[1].away = zero3();
    real grad_cosine = R(0);
    if (has(r, PATCH_MATERIAL)) {
        respond_vjp(r, 0, s->material, s->side * absolute(s->cosine), &grad_response, &grad_cosine,
                    grad_frequency);
        grad_cosine *= s->side * with_sign_of(R(1), s->cosine);
        sink(r, PATCH_COSINE, &grad_cosine, 1);
    }
    for (int k = TE; k <= TM; k++) {
        real v[2] = {grad_response.r[k].re, grad_response.r[k].im};
        sink(r, PATCH_R_TE + k, v, 2);
    }
    return add_scaled(normalize_vjp(s->facet, grad_facet), s->facet.unit,
                      has(r, PATCH_COSINE) ? R(0) : R(0.5) * grad_cosine);
}

RG_ROUTINE void patch_vjp(row *r, const patch_state *s) {
    real frequency = load_frequency(r), area = patch_area(s);
    cplx grad_weight = cotangent_complex(r, PATCH_WEIGHT);
    real grad_size = c_inner(grad_weight, c_mul(s->jones, s->carrier));
    real grad_logarithm = c_inner(grad_weight, s->weight); /* of any real factor */
    real grad_spreading = grad_size * s->obliquity * area, grad_length = R(0), grad_offset = R(0);
    sink(r, PATCH_SPREADING, &grad_spreading, 1);

    mask unclamped = s->normal_part > R(LEAST_NORMAL_WAVENUMBER);
    real grad_frequency = grad_logarithm * pick(unclamped, R(1), R(2)) / frequency;
    carrier_vjp(s->lengths[0] + s->lengths[1], frequency, s->weight, grad_weight, &grad_length,
                &grad_frequency);
    cplx grad_placed = cotangent_complex(r, PATCH_AREA);
    carrier_vjp(-dot(s->half, s->centroid), frequency, c_scale(s->placement, area), grad_placed,
                &grad_offset, &grad_frequency);
    real grad_area = grad_size * s->obliquity * s->spreading + c_inner(grad_placed, s->placement);

    vec3 grad_along = scale(cotangent3(r, PATCH_RATES), R(1 / RG_LIGHT_SPEED));
    grad_frequency += dot(grad_along, lengths_along_half(s));
    grad_along = scale(grad_along, frequency);
    grad_along.z -=
        keep(unclamped, grad_logarithm * wavenumber(frequency) * s->side / s->normal_part);

    leg_gradient legs[2];
    cplx grad_jones = c_scale(pull(grad_weight, s->carrier), s->obliquity * s->spreading * area);
    vec3 grad_half = jones_vjp(r, s, grad_jones, legs, &grad_frequency);
    const vec3 axes[3] = {s->edges[0], s->edges[1], s->normal.unit};
    vec3 grad_axes[3] = {zero3(), zero3(), zero3()};
    add_outer(grad_axes, grad_along, s->half);
    accumulate(&grad_half, add_scaled(blend(axes, grad_along), s->centroid, -grad_offset));
    accumulate(&grad_half, scale(s->facet.unit, R(2) * grad_logarithm * s->facet.inverse_length));
    sink_frequency(r, grad_frequency);

    vec3 grad_centroid = scale(s->half, -grad_offset);
    for (int side = 0; side < 2; side++) {
        accumulate(&legs[side].away, grad_half);
        legs[side].length =
            grad_length - (has(r, PATCH_SPREADING) ? R(0) : grad_logarithm / s->lengths[side]);
        accumulate(&grad_centroid, leg_vjp(r, side, &s->legs[side], &legs[side]));
    }
    cross_vjp(
        s->edges[0], s->edges[1],
        add_scaled(normalize_vjp(s->normal, grad_axes[2]), s->normal.unit, R(0.5) * grad_area),
        &grad_axes[0], &grad_axes[1]);
    vec3 each = scale(grad_centroid, R(1.0 / 3)),
         first = sub(each, add(grad_axes[0], grad_axes[1]));
    vec3 second = add(each, grad_axes[0]), third = add(each, grad_axes[1]);
    real corners[9] = {first.x,  first.y, first.z, second.x, second.y,
                       second.z, third.x, third.y, third.z};
    sink(r, PATCH_CORNERS, corners, 9);
}

RG_ROW_KERNEL(patch)
