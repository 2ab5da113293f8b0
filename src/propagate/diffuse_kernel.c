/* A scattered path is a head up to its patch and a tail from there, which are evaluated as paths of
 * their own. A path without a patch is all head. */
#include "propagate/diffuse_ports.h"
#include "propagate/path_steps.h"
#include "wave/rough_walls.h"

/* ---- Where the head ends ---- */

typedef struct split_point_state {
    plane face;
    vec3 weights;
    real share;
    ints rx;
} split_point_state;

RG_KERNEL mask split_point_load(row *r, split_point_state *s) {
    real patch[RG_PATCH_WIDTH];
    load(r, SPLIT_PATCHES, patch, RG_PATCH_WIDTH);
    load_face_plane(r, load_int(r, PATH_FACES), &s->face);
    s->weights =
        make3(R(1) - patch[RG_PATCH_U] - patch[RG_PATCH_V], patch[RG_PATCH_U], patch[RG_PATCH_V]);
    s->share = keep(s->face.exists, R(0.5) * patch[RG_PATCH_SHARE]);
    ints rx = load_int(r, SPLIT_RX);
    s->rx = pick_int(rx >= 0, rx, splat_int(0));
    return rx >= 0;
}

RG_ROUTINE void split_point_forward(row *r, const split_point_state *s) {
    const placed_face *f = &s->face.face;
    vec3 offset = add_scaled(scale(f->edges[0], s->weights.y), f->edges[1], s->weights.z);
    emit3(r, SPLIT_POINT,
          pick3(s->face.exists, add(f->corners[0], offset), gather3(r, SPLIT_RECEIVERS, s->rx)));
    emit3(r, SPLIT_VELOCITY,
          pick3(s->face.exists, velocity_of(r, SPLIT_SHAPE_VELOCITY, f->shape),
                velocity_of(r, SPLIT_RX_VELOCITY, s->rx)));
    emit3(r, SPLIT_AREA, keep3(s->face.exists, scale(f->normal.unit, f->normal.length * s->share)));
}

RG_ROUTINE void split_point_vjp(row *r, const split_point_state *s) {
    const placed_face *f = &s->face.face;
    mask exists = s->face.exists;
    vec3 grad_point = cotangent3(r, SPLIT_POINT), grad_velocity = cotangent3(r, SPLIT_VELOCITY);
    sink_vector_at(r, SPLIT_RECEIVERS, 0, s->rx, keep3(invert(exists), grad_point));
    sink_vector_at(r, SPLIT_RX_VELOCITY, 0, s->rx, keep3(invert(exists), grad_velocity));
    sink_vector_at(r, SPLIT_SHAPE_VELOCITY, 0, f->shape, keep3(exists, grad_velocity));
    if (!wants_planes(r))
        return;
    vec3 grad_corners[3] = {zero3(), zero3(), zero3()};
    cross_vjp(f->edges[0], f->edges[1], scale(cotangent3(r, SPLIT_AREA), s->share),
              &grad_corners[1], &grad_corners[2]);
    grad_corners[0] = negate(add(grad_corners[1], grad_corners[2]));
    add_outer(grad_corners, s->weights, grad_point);
    sink_plane_corners(r, 0, &s->face, grad_corners);
}

RG_ROW_KERNEL(split_point)

/* ---- The patch between the two ---- */

enum { HEAD, TAIL };

typedef struct path_part {
    real matrix[8], tau, doppler;
    vec3 departure, arrival;
} path_part;

typedef struct scatter_state {
    path_part parts[2];
    mask scatters;
    ints material;
    roughness rough;
    response wall;
    polar area, ways[2]; /* from the patch, toward each end */
    heading bases[2];
    vec3 arriving, mirrored;
    real cosine, lobe, root_of_flux, per_amplitude;
    cplx phase, factor;
    cvec3 incident[2], reflected[2], sent[2]; /* by the transmitter's component */
    real whole[8];
} scatter_state;

RG_KERNEL cplx entry_of(const real *matrix, int out, int in) {
    return c_make(matrix[4 * out + 2 * in], matrix[4 * out + 2 * in + 1]);
}

RG_KERNEL void add_to_entry(real *matrix, int out, int in, cplx z) {
    matrix[4 * out + 2 * in] += z.re;
    matrix[4 * out + 2 * in + 1] += z.im;
}

RG_ROUTINE void load_part(const row *r, int first, path_part *p) {
    load(r, first + PART_TRANSFER, p->matrix, 8);
    load(r, first + PART_TAU, &p->tau, 1);
    load(r, first + PART_DOPPLER, &p->doppler, 1);
    p->departure = load3(r, first + PART_DEPARTURE);
    p->arrival = load3(r, first + PART_ARRIVAL);
}

RG_ROUTINE void sink_part(row *r, int first, const path_part *grad) {
    sink(r, first + PART_TRANSFER, grad->matrix, 8);
    sink(r, first + PART_TAU, &grad->tau, 1);
    sink(r, first + PART_DOPPLER, &grad->doppler, 1);
    sink3(r, first + PART_DEPARTURE, grad->departure);
    sink3(r, first + PART_ARRIVAL, grad->arrival);
}

/* Each part holds lambda / (4 pi), which the whole has once. */
RG_KERNEL void weigh_patch(const row *r, scatter_state *s) {
    real patch[RG_PATCH_WIDTH];
    load(r, SCATTER_PATCHES, patch, RG_PATCH_WIDTH);
    s->arriving = negate(s->ways[HEAD].unit);
    s->mirrored = mirror(s->arriving, s->area.unit);
    s->cosine = dot(s->ways[HEAD].unit, s->area.unit);
    gather_roughness(r, SCATTER_DIFFUSE, s->material, &s->rough);
    respond_as(r, s->material, s->cosine, splat_int(0), &s->wall);
    s->lobe = diffuse_lobe(&s->rough, s->arriving, s->ways[TAIL].unit, s->area.unit);
    s->root_of_flux = root(s->lobe * absolute(s->cosine) * s->area.length);
    s->per_amplitude = load_frequency(r) * R(4 * RG_PI / RG_LIGHT_SPEED);
    s->phase = phasor(patch[RG_PATCH_PHASE]);
    s->factor = c_scale(s->phase, s->rough.scattering * s->root_of_flux * s->per_amplitude);
}

RG_KERNEL void scatter_fields(scatter_state *s) {
    memset(s->whole, 0, sizeof s->whole);
    for (int in = 0; in < 2; in++) {
        s->bases[in] = heading_of(s->ways[in].unit);
        s->incident[in] = cv_zero();
    }
    for (int in = 0; in < 2; in++) {
        for (int k = 0; k < 2; k++)
            cv_accumulate(&s->incident[in], cv_on(axis_of(&s->bases[HEAD], k),
                                                  entry_of(s->parts[HEAD].matrix, k, in)));
        s->reflected[in] = reflect_field(s->incident[in], s->arriving, s->area.unit, s->wall.r);
        s->sent[in] =
            divert_field(s->reflected[in], s->mirrored, s->ways[TAIL].unit, s->rough.cross_share);
        for (int k = 0; k < 4; k++) {
            cplx leaving = c_mul(cv_along(s->sent[in], axis_of(&s->bases[TAIL], k % 2)), s->factor);
            add_to_entry(s->whole, k / 2, in,
                         c_mul(entry_of(s->parts[TAIL].matrix, k / 2, k % 2), leaving));
        }
    }
}

RG_ROUTINE mask scatter_load(row *r, scatter_state *s) {
    s->scatters = load_int(r, SCATTER_SLOT) >= 0;
    s->material = pick_int(s->scatters, load_int(r, SCATTER_MATERIAL), splat_int(-1));
    load_part(r, SCATTER_HEAD, &s->parts[HEAD]);
    load_part(r, SCATTER_TAIL, &s->parts[TAIL]);
    s->area = normalize(load3(r, SCATTER_AREA));
    s->ways[HEAD] = normalize(s->parts[HEAD].arrival);
    s->ways[TAIL] = normalize(s->parts[TAIL].departure);
    weigh_patch(r, s);
    scatter_fields(s);
    return (s->parts[HEAD].tau >= R(0)) & ((s->parts[TAIL].tau >= R(0)) | invert(s->scatters));
}

RG_ROUTINE void scatter_forward(row *r, const scatter_state *s) {
    const path_part *head = &s->parts[HEAD], *tail = &s->parts[TAIL];
    real matrix[8], tau = head->tau + keep(s->scatters, tail->tau);
    real doppler = head->doppler + keep(s->scatters, tail->doppler);
    for (int k = 0; k < 8; k++)
        matrix[k] = pick(s->scatters, s->whole[k], head->matrix[k]);
    emit(r, SCATTER_WHOLE + PART_TRANSFER, matrix, 8);
    emit_or(r, SCATTER_WHOLE + PART_TAU, &tau, 1, R(-1));
    emit(r, SCATTER_WHOLE + PART_DOPPLER, &doppler, 1);
    emit3(r, SCATTER_WHOLE + PART_DEPARTURE, head->departure);
    emit3(r, SCATTER_WHOLE + PART_ARRIVAL, pick3(s->scatters, tail->arrival, head->arrival));
}

typedef struct scatter_gradient {
    path_part parts[2];
    roughness rough;
    response wall;
    vec3 axes[2][2], arriving, mirrored, leaving, normal;
    cplx factor;
} scatter_gradient;

RG_KERNEL void scatter_fields_vjp(const scatter_state *s, const real *grad_whole,
                                  scatter_gradient *g) {
    for (int in = 0; in < 2; in++) {
        cvec3 grad = cv_zero();
        for (int k = 0; k < 4; k++) {
            vec3 axis = axis_of(&s->bases[TAIL], k % 2);
            cplx along = cv_along(s->sent[in], axis), given = entry_of(grad_whole, k / 2, in);
            cplx grad_leaving = pull(given, entry_of(s->parts[TAIL].matrix, k / 2, k % 2));
            add_to_entry(g->parts[TAIL].matrix, k / 2, k % 2, pull(given, c_mul(along, s->factor)));
            c_accumulate(&g->factor, pull(grad_leaving, along));
            cplx grad_along = pull(grad_leaving, s->factor);
            cv_accumulate(&grad, cv_on(axis, grad_along));
            accumulate(&g->axes[TAIL][k % 2], cv_axis_gradient(s->sent[in], grad_along));
        }
        grad = divert_field_vjp(s->reflected[in], s->mirrored, s->ways[TAIL].unit,
                                s->rough.cross_share, grad, &g->mirrored, &g->leaving,
                                &g->rough.cross_share);
        grad = reflect_field_vjp(s->incident[in], s->arriving, s->area.unit, s->wall.r, grad,
                                 &g->arriving, &g->normal, g->wall.r);
        for (int k = 0; k < 2; k++) {
            add_to_entry(g->parts[HEAD].matrix, k, in, cv_along(grad, axis_of(&s->bases[HEAD], k)));
            accumulate(&g->axes[HEAD][k],
                       cv_axis_gradient(grad, entry_of(s->parts[HEAD].matrix, k, in)));
        }
    }
}

RG_KERNEL void weigh_patch_vjp(row *r, const scatter_state *s, scatter_gradient *g) {
    real grad_size = c_inner(g->factor, s->phase);
    g->rough.scattering = grad_size * s->root_of_flux * s->per_amplitude;
    real grad_frequency =
        grad_size * s->rough.scattering * s->root_of_flux * R(4 * RG_PI / RG_LIGHT_SPEED);
    real by_logarithm = R(0.5) * g->rough.scattering * s->rough.scattering; /* of the flux */
    real grad_cosine =
        by_logarithm * with_sign_of(reciprocal_or_zero(absolute(s->cosine)), s->cosine);
    g->rough.forward_share = diffuse_lobe_vjp(
        &s->rough, s->arriving, s->ways[TAIL].unit, s->area.unit,
        by_logarithm * reciprocal_or_zero(s->lobe), &g->arriving, &g->leaving, &g->normal);
    wall_as_vjp(r, 0, s->material, s->cosine, splat_int(0), &g->wall, R(0), &grad_cosine,
                &grad_frequency);
    sink_roughness(r, SCATTER_DIFFUSE, 0, s->scatters, s->material, &g->rough);
    sink_frequency(r, keep(s->scatters, grad_frequency));

    accumulate(&g->arriving, mirror_vjp(s->arriving, s->area.unit, g->mirrored, &g->normal));
    accumulate(&g->arriving, scale(s->area.unit, -grad_cosine));
    vec3 grad_area = normalize_vjp(s->area, add_scaled(g->normal, s->arriving, -grad_cosine));
    sink3(r, SCATTER_AREA,
          keep3(s->scatters,
                add_scaled(grad_area, s->area.unit, by_logarithm * s->area.inverse_length)));
}

RG_ROUTINE void scatter_vjp(row *r, const scatter_state *s) {
    scatter_gradient g;
    memset(&g, 0, sizeof g);
    path_part *head = &g.parts[HEAD], *tail = &g.parts[TAIL];
    real given[8];
    cotangent(r, SCATTER_WHOLE + PART_TRANSFER, given, 8);
    scatter_fields_vjp(s, given, &g);
    weigh_patch_vjp(r, s, &g);
    for (int k = 0; k < 8; k++) {
        head->matrix[k] = pick(s->scatters, head->matrix[k], given[k]);
        tail->matrix[k] = keep(s->scatters, tail->matrix[k]);
    }
    vec3 grad_arrival = cotangent3(r, SCATTER_WHOLE + PART_ARRIVAL);
    vec3 back = sub(axes_vjp(&s->bases[HEAD], g.axes[HEAD]), g.arriving);
    vec3 onward = add(axes_vjp(&s->bases[TAIL], g.axes[TAIL]), g.leaving);
    head->departure = cotangent3(r, SCATTER_WHOLE + PART_DEPARTURE);
    head->arrival = pick3(s->scatters, normalize_vjp(s->ways[HEAD], back), grad_arrival);
    tail->departure = keep3(s->scatters, normalize_vjp(s->ways[TAIL], onward));
    tail->arrival = keep3(s->scatters, grad_arrival);
    cotangent(r, SCATTER_WHOLE + PART_TAU, &head->tau, 1);
    cotangent(r, SCATTER_WHOLE + PART_DOPPLER, &head->doppler, 1);
    tail->tau = keep(s->scatters, head->tau);
    tail->doppler = keep(s->scatters, head->doppler);
    sink_part(r, SCATTER_HEAD, head);
    sink_part(r, SCATTER_TAIL, tail);
}

RG_ROW_KERNEL(scatter)

/* ---- Each vertex is the head's, the patch or the tail's ---- */

typedef struct merge_vertex_state {
    ints path;
    mask is_patch, is_tail;
} merge_vertex_state;

RG_KERNEL mask merge_vertex_load(row *r, merge_vertex_state *s) {
    ints patch, slot = slot_numbers(r);
    real tau;
    s->path = owner_of(r, MERGE_SLOT);
    gather_ints(r, MERGE_SLOT, s->path, &patch, 1);
    gather(r, MERGE_TAU, s->path, &tau, 1);
    s->is_patch = slot == patch;
    s->is_tail = (patch >= 0) & (slot > patch);
    return tau >= R(0);
}

RG_KERNEL void merge_vertex_forward(row *r, const merge_vertex_state *s) {
    vec3 of_part = pick3(s->is_tail, load3(r, MERGE_TAIL), load3(r, MERGE_HEAD));
    emit3(r, MERGE_WHOLE, pick3(s->is_patch, gather3(r, MERGE_POINT, s->path), of_part));
}

RG_KERNEL void merge_vertex_vjp(row *r, const merge_vertex_state *s) {
    vec3 grad = cotangent3(r, MERGE_WHOLE);
    real none = R(0);
    sink_at(r, MERGE_TAU, 0, s->path, &none, 1);
    sink_vector_at(r, MERGE_POINT, 0, s->path, keep3(s->is_patch, grad));
    sink3(r, MERGE_HEAD, keep3(invert(s->is_patch | s->is_tail), grad));
    sink3(r, MERGE_TAIL, keep3(s->is_tail, grad));
}

RG_ROW_KERNEL(merge_vertex)
