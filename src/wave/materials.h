/* Walls in a row kernel: their materials' responses, and what they do to a field. */
#ifndef RG_WAVE_MATERIALS_H
#define RG_WAVE_MATERIALS_H

#include "backend/row.h"
#include "wave/formulas/jones.h"
#include "wave/material_arrays.h"

RG_KERNEL real load_frequency(const row *r) {
    return splat(*(const scalar *)port_of(r, MATERIAL_FREQUENCY)->value);
}

/* Once for a row, with all that the frequency has gained. */
RG_KERNEL void sink_frequency(row *r, real grad) {
    sink_at(r, MATERIAL_FREQUENCY, 0, splat_int(0), &grad, 1);
}

RG_KERNEL cvec3 load_field(const row *r, int port) {
    real v[6];
    load(r, port, v, 6);
    return cv_from_array(v);
}

RG_KERNEL void sink_field(row *r, int port, cvec3 grad) {
    real v[6];
    cv_to_array(grad, v);
    sink(r, port, v, 6);
}

RG_KERNEL void emit_field(const row *r, int port, cvec3 field) {
    real v[6];
    cv_to_array(field, v);
    emit(r, port, v, 6);
}

RG_KERNEL cvec3 cotangent_field(const row *r, int port) {
    real v[6];
    cotangent(r, port, v, 6);
    return cv_from_array(v);
}

RG_KERNEL void emit_complex(const row *r, int port, cplx z) {
    real v[2] = {z.re, z.im};
    emit(r, port, v, 2);
}

RG_KERNEL cplx cotangent_complex(const row *r, int port) {
    real v[2];
    cotangent(r, port, v, 2);
    return c_make(v[0], v[1]);
}

RG_KERNEL mask is_material(const row *r, ints material) {
    return (material >= 0) & (material < (scalar_int)rg_dim(&r->job->dims, 'M'));
}

/* The layers of each lane's material. A lane without one has none. */
typedef struct wall {
    mask exists;
    ints material, first, count;
    int most; /* layers in any lane */
    real gain;
    mask is_filled; /* with its first layer alone, to this depth */
    real depth;
} wall;

RG_KERNEL real gather_or(const row *r, int port, ints index, real absent) {
    const rg_port_data *p = port_of(r, port);
    return p->value && p->length ? table_entries((const scalar *)p->value, p->length, index)
                                 : absent;
}

RG_KERNEL wall find_wall(const row *r, ints material) {
    wall w;
    w.exists = is_material(r, material);
    w.first = w.material = pick_int(w.exists, material, splat_int(0));
    w.count = splat_int(1);
    if (has(r, MATERIAL_COUNT)) {
        gather_ints(r, MATERIAL_OFFSET, w.material, &w.first, 1);
        gather_ints(r, MATERIAL_COUNT, w.material, &w.count, 1);
    }
    w.count = pick_int(w.exists, w.count, splat_int(0));
    for (w.most = 0; any_of(w.count > w.most);)
        w.most++;
    w.gain = gather_or(r, MATERIAL_GAIN, w.material, R(1));
    w.is_filled = splat_int(0);
    w.depth = R(0);
    return w;
}

RG_KERNEL void fill_wall(wall *w, mask is_filled, real depth) {
    w->is_filled = is_filled & (w->count > 0);
    w->count = pick_int(w->is_filled, splat_int(1), w->count);
    w->depth = depth;
}

/* Counts from the side by which the wave leaves. Lanes with fewer layers get layer 0. */
RG_KERNEL ints layer_from_exit(const wall *w, real cosine, int step) {
    ints within = pick_int(cosine < R(0), splat_int(step), w->count - (step + 1));
    return pick_int(w->count > step, w->first + within, splat_int(0));
}

RG_ROUTINE void gather_layer(const row *r, ints index, layer *l) {
    l->eps_r = gather_or(r, MATERIAL_EPS_R, index, R(1));
    l->sigma = gather_or(r, MATERIAL_SIGMA, index, R(0));
    l->mu_r = gather_or(r, MATERIAL_MU_R, index, R(1));
    l->thickness = gather_or(r, MATERIAL_THICKNESS, index, R(INFINITY));
}

/* Puts one more layer in front of `total`, and gives that layer's own response too. */
RG_KERNEL void add_layer(const row *r, const wall *w, real cosine, int step, response *own,
                         response *total) {
    layer l;
    gather_layer(r, layer_from_exit(w, cosine, step), &l);
    l.thickness = pick(w->is_filled, w->depth, l.thickness);
    slab(&l, cosine, load_frequency(r), own);
    response both = step ? stack(own, total) : *own;
    *total = pick_response(w->count > step, &both, total);
}

/* `cosine` is -direction . normal, and so negative for a wave that meets the layers in reverse.
 * Reflection includes the gain in the lanes of `mirrors`; diffuse scattering starts from the smooth
 * wall's. A wall that does not exist absorbs everything. */
RG_KERNEL void respond_with(const row *r, const wall *w, real cosine, mask mirrors, response *out) {
    response own;
    *out = uniform_response(R(0), keep(w->exists, R(1)));
    for (int step = 0; step < w->most; step++)
        add_layer(r, w, cosine, step, &own, out);
    for (int k = TE; k <= TM; k++)
        out->r[k] = c_scale(out->r[k], pick(mirrors, w->gain, R(1)));
}

RG_ROUTINE void respond_as(const row *r, ints material, real cosine, mask mirrors, response *out) {
    wall w = find_wall(r, material);
    respond_with(r, &w, cosine, mirrors, out);
}

RG_KERNEL void respond(const row *r, ints material, real cosine, response *out) {
    respond_as(r, material, cosine, all_lanes(), out);
}

/* As sink_at, for the lanes in `used` alone. */
RG_ROUTINE void sink_some_at(row *r, int port, int term, mask used, ints index, real grad) {
    mask live = r->live;
    r->live &= used;
    grad = keep(used, grad);
    sink_at(r, port, term, index, &grad, 1);
    r->live = live;
}

/* Of all its layers; 0 for one that has no end. */
RG_ROUTINE wide wall_thickness(const row *r, ints material) {
    wall w = find_wall(r, material);
    wide total = splat_wide(0);
    for (int step = 0; step < w.most; step++) {
        real own = gather_or(r, MATERIAL_THICKNESS, layer_from_exit(&w, R(1), step), R(0));
        total += widen(keep((w.count > step) & (own > R(0)) & is_finite(own), own));
    }
    return total;
}

/* The adjoint of respond_with and of the wall's thickness. `use` numbers the row's walls from 0.
 * Adds into the last two gradients, and returns that of a filled wall's depth. */
RG_KERNEL real respond_with_vjp(row *r, int use, const wall *w, real cosine, mask mirrors,
                                const response *grad_out, real grad_thickness, real *grad_cosine,
                                real *grad_frequency) {
    real grad_depth = R(0);
    response own[RG_MAX_LAYERS], behind[RG_MAX_LAYERS], total = uniform_response(R(0), R(1));
    for (int step = 0; step < w->most && (w->most > 1 || wants(r, MATERIAL_GAIN)); step++) {
        behind[step] = total;
        add_layer(r, w, cosine, step, &own[step], &total);
    }
    response grad = *grad_out;
    if (wants(r, MATERIAL_GAIN))
        sink_some_at(r, MATERIAL_GAIN, use, w->exists & mirrors, w->material,
                     c_inner(grad.r[TE], total.r[TE]) + c_inner(grad.r[TM], total.r[TM]));
    for (int k = TE; k <= TM; k++)
        grad.r[k] = c_scale(grad.r[k], pick(mirrors, w->gain, R(1)));

    for (int step = w->most - 1; step >= 0; step--) {
        mask used = w->count > step;
        response grad_own = grad, grad_behind;
        if (step) {
            stack_vjp(&own[step], &behind[step], &grad, &grad_own, &grad_behind);
            grad = pick_response(used, &grad_behind, &grad);
        }
        ints index = layer_from_exit(w, cosine, step);
        layer l, grad_layer;
        real by_cosine = R(0), by_frequency = R(0);
        gather_layer(r, index, &l);
        l.thickness = pick(w->is_filled, w->depth, l.thickness);
        slab_vjp(&l, cosine, load_frequency(r), &grad_own, &grad_layer, &by_cosine, &by_frequency);
        *grad_cosine += keep(used, by_cosine);
        *grad_frequency += keep(used, by_frequency);
        grad_layer.thickness += keep(l.thickness >= R(0), grad_thickness);
        grad_depth += keep(w->is_filled & used, grad_layer.thickness);
        grad_layer.thickness = keep(invert(w->is_filled), grad_layer.thickness);
        real grads[4] = {grad_layer.eps_r, grad_layer.sigma, grad_layer.mu_r, grad_layer.thickness};
        int term = use * (int)rg_dim(&r->job->dims, 'Y') + step;
        for (int k = 0; k < 4; k++)
            if (wants(r, MATERIAL_EPS_R + k))
                sink_some_at(r, MATERIAL_EPS_R + k, term, used, index, grads[k]);
    }
    return grad_depth;
}

RG_ROUTINE void wall_as_vjp(row *r, int use, ints material, real cosine, mask mirrors,
                            const response *grad_out, real grad_thickness, real *grad_cosine,
                            real *grad_frequency) {
    wall w = find_wall(r, material);
    (void)respond_with_vjp(r, use, &w, cosine, mirrors, grad_out, grad_thickness, grad_cosine,
                           grad_frequency);
}

RG_KERNEL void wall_vjp(row *r, int use, ints material, real cosine, const response *grad_out,
                        real grad_thickness, real *grad_cosine, real *grad_frequency) {
    wall_as_vjp(r, use, material, cosine, all_lanes(), grad_out, grad_thickness, grad_cosine,
                grad_frequency);
}

RG_KERNEL void respond_vjp(row *r, int use, ints material, real cosine, const response *grad_out,
                           real *grad_cosine, real *grad_frequency) {
    wall_vjp(r, use, material, cosine, grad_out, R(0), grad_cosine, grad_frequency);
}

/* From the gradients of jones_step's two terms, in lanes that took them from r and from t. */
RG_KERNEL response response_gradient(mask reflects, mask passes, const cplx *grad_terms) {
    response grad;
    for (int k = TE; k <= TM; k++) {
        grad.r[k] = c_keep(reflects, k == TE ? grad_terms[0] : c_negate(grad_terms[1]));
        grad.t[k] = c_keep(passes, grad_terms[k == TM]);
    }
    return grad;
}

/* A field that meets a wall. The direction and the normal have unit length. */
typedef struct encounter {
    cvec3 field;
    vec3 direction, normal;
    ints material;
    cplx terms[2]; /* set by meet_wall, for its adjoint */
} encounter;

/* Returns the reflected field, or the transmitted one. */
RG_ROUTINE cvec3 meet_wall(const row *r, encounter *e, bool transmits) {
    response wall_response;
    respond(r, e->material, -dot(e->direction, e->normal), &wall_response);
    for (int k = TE; k <= TM; k++)
        e->terms[k] = transmits ? wall_response.t[k] : wall_response.r[k];
    return transmits ? transmit_field(e->field, e->direction, e->normal, e->terms)
                     : reflect_field(e->field, e->direction, e->normal, e->terms);
}

/* Returns the gradient of the arriving field, and adds into the others. */
RG_ROUTINE cvec3 meet_wall_vjp(row *r, int use, const encounter *e, bool transmits, cvec3 grad,
                               vec3 *grad_direction, vec3 *grad_normal, real *grad_frequency) {
    response grad_response = uniform_response(R(0), R(0));
    grad = transmits ? transmit_field_vjp(e->field, e->direction, e->normal, e->terms, grad,
                                          grad_direction, grad_normal, grad_response.t)
                     : reflect_field_vjp(e->field, e->direction, e->normal, e->terms, grad,
                                         grad_direction, grad_normal, grad_response.r);
    real grad_cosine = R(0);
    respond_vjp(r, use, e->material, -dot(e->direction, e->normal), &grad_response, &grad_cosine,
                grad_frequency);
    accumulate(grad_direction, scale(e->normal, -grad_cosine));
    accumulate(grad_normal, scale(e->direction, -grad_cosine));
    return grad;
}

#endif
