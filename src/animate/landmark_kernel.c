/* Points at fixed places on faces, in each frame. A row is a landmark of a frame. */
#include "animate/deform.h"
#include "backend/row.h"

typedef struct landmark_state {
    ints landmark, vertices[3];
    vec3 weights, corners[3];
} landmark_state;

RG_KERNEL mask landmark_load(row *r, landmark_state *s) {
    ints frame = split_slots(r, &s->landmark) + (scalar_int)(r->first / r->job->slots), face;
    gather_ints(r, LANDMARK_FACE, s->landmark, &face, 1);
    gather_ints(r, LANDMARK_FACES, pick_int(face < 0, splat_int(0), face), s->vertices, 3);
    s->weights = gather3(r, LANDMARK_WEIGHTS, s->landmark);
#pragma GCC unroll 1
    for (int k = 0; k < 3; k++) {
        s->vertices[k] += frame * (scalar_int)rg_dim(&r->job->dims, 'V');
        s->corners[k] = gather3(r, LANDMARK_VERTICES, s->vertices[k]);
    }
    return face >= 0;
}

RG_KERNEL void landmark_forward(row *r, const landmark_state *s) {
    emit3(r, LANDMARK_POINTS, blend(s->corners, s->weights));
}

RG_ROUTINE void landmark_vjp(row *r, const landmark_state *s) {
    vec3 grad_corners[3] = {zero3(), zero3(), zero3()}, grad_weights = zero3();
    blend_vjp(s->corners, s->weights, cotangent3(r, LANDMARK_POINTS), grad_corners, &grad_weights);
    sink3_at(r, LANDMARK_WEIGHTS, 0, s->landmark, grad_weights);
#pragma GCC unroll 1
    for (int k = 0; k < 3; k++)
        sink3_at(r, LANDMARK_VERTICES, k, s->vertices[k], grad_corners[k]);
}

RG_ROW_KERNEL(landmark)
