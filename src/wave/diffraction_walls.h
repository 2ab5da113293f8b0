/* The walls that a path meets between two of its edges; see DIFFRACTION_WALLS_BETWEEN. */
#ifndef RG_WAVE_DIFFRACTION_WALLS_H
#define RG_WAVE_DIFFRACTION_WALLS_H

#include "wave/diffraction_row.h"
#include "wave/formulas/wedge_faces.h"

enum { MOST_WALLS_BETWEEN = 30 };

typedef struct leg_wall {
    mask exists, reflects;
    ints index, material;
    vec3 normal;
    cplx on_s, on_rest;
    cvec3 fields[2]; /* that arrive, for a unit field along beta and along phi */
} leg_wall;

typedef struct leg_walls {
    leg_wall walls[MOST_WALLS_BETWEEN];
    cvec3 fields[2];
    int count;
} leg_walls;

RG_KERNEL int most_walls_between(const row *r) {
    return (int)r->job->options[DIFFRACTION_WALLS_BETWEEN];
}

RG_KERNEL vec3 axis_of_basis(const ray_basis *b, int k) { return k ? b->phi.unit : b->beta; }

/* Takes both of its basis vectors along the leg into edge j. */
RG_ROUTINE void cross_leg_walls(const row *r, const path_row *s, int j, leg_walls *l) {
    const edge_path *p = &s->path;
    for (int k = 0; k < 2; k++)
        l->fields[k] = cv_real(axis_of_basis(&p->views[j].bases[ARRIVING], k));
    for (l->count = 0; l->count < most_walls_between(r); l->count++) {
        leg_wall *w = &l->walls[l->count];
        ints index = s->wedges[j - 1].index + (l->count + 1), ids[2];
        mask is_between = p->present[j] & (index < s->wedges[j].index);
        if (!any_of(is_between))
            break;
        w->index = pick_int(is_between, index, splat_int(0));
        gather_ints(r, DIFFRACTION_WEDGE_MATERIALS, w->index, ids, 2);
        w->exists = is_between & (ids[1] != DIFFRACTION_NO_WALL);
        w->reflects = ids[1] == DIFFRACTION_REFLECTS;
        w->material = pick_int(w->exists, ids[0], splat_int(-1));
        w->normal = keep3(w->exists, gather3(r, DIFFRACTION_WEDGE_N0, w->index));
        response terms;
        respond(r, w->material, -dot(p->legs[j].unit, w->normal), &terms);
        w->on_s = c_pick(w->reflects, terms.r[TE], terms.t[TE]);
        w->on_rest = c_pick(w->reflects, c_negate(terms.r[TM]), terms.t[TM]);
        for (int k = 0; k < 2; k++) {
            w->fields[k] = l->fields[k];
            cvec3 weighted =
                jones_step(w->fields[k], p->legs[j].unit, w->normal, w->on_s, w->on_rest);
            l->fields[k] = cv_pick(w->exists, weighted, w->fields[k]);
        }
    }
}

/* What they do to a wave, in the basis in which it arrives. */
RG_ROUTINE void find_passage(const row *r, const path_row *s, int j, edge_matrix *passage) {
    leg_walls l;
    cross_leg_walls(r, s, j, &l);
    for (int k = 0; k < 4; k++) {
        vec3 axis = axis_of_basis(&s->path.views[j].bases[ARRIVING], k / 2);
        passage->at[k / 2][k % 2] =
            c_pick(s->path.present[j], cv_along(l.fields[k % 2], axis), c_real(R(k / 2 == k % 2)));
    }
}

RG_ROUTINE void find_passage_vjp(row *r, const path_row *s, int j, const edge_matrix *grad_passage,
                                 edge_path_gradient *grad_p, real *grad_frequency) {
    leg_walls l;
    cross_leg_walls(r, s, j, &l);
    vec3 direction = s->path.legs[j].unit, grad_axes[2] = {zero3(), zero3()};
    cvec3 grads[2] = {cv_zero(), cv_zero()};
    for (int k = 0; k < 4; k++) {
        cplx grad = grad_passage->at[k / 2][k % 2];
        cv_accumulate(&grads[k % 2],
                      cv_on(axis_of_basis(&s->path.views[j].bases[ARRIVING], k / 2), grad));
        accumulate(&grad_axes[k / 2], cv_axis_gradient(l.fields[k % 2], grad));
    }
    for (int number = l.count - 1; number >= 0; number--) {
        const leg_wall *w = &l.walls[number];
        vec3 grad_direction = zero3(), grad_normal = zero3();
        cplx grad_terms[2] = {c_zero(), c_zero()};
        for (int k = 0; k < 2; k++)
            grads[k] =
                cv_pick(w->exists,
                        jones_step_vjp(w->fields[k], direction, w->normal, w->on_s, w->on_rest,
                                       grads[k], &grad_direction, &grad_normal, grad_terms),
                        grads[k]);
        response grad = response_gradient(w->reflects, invert(w->reflects), grad_terms);
        real grad_cosine = R(0);
        int use = (j - 1) * most_walls_between(r) + number;
        respond_vjp(r, 2 * s->path.order + use, w->material, -dot(direction, w->normal), &grad,
                    &grad_cosine, grad_frequency);
        accumulate(&grad_p->directions[j],
                   keep3(w->exists, add_scaled(grad_direction, w->normal, -grad_cosine)));
        mask live = r->live;
        r->live &= w->exists;
        sink3_at(r, DIFFRACTION_WEDGE_N0, s->path.order + use, w->index,
                 keep3(w->exists, add_scaled(grad_normal, direction, -grad_cosine)));
        r->live = live;
    }
    ray_basis_gradient *grad_basis = &grad_p->views[j].bases[ARRIVING];
    accumulate(&grad_basis->beta, keep3(s->path.present[j], add(grad_axes[0], grads[0].re)));
    accumulate(&grad_basis->phi, keep3(s->path.present[j], add(grad_axes[1], grads[1].re)));
}

#endif
