/* A chunk's hits in lanes, for a VJP on the host. The disc kernel would give the same bits, but
 * would gather and cross each hit twice: before the rays are differentiated, and after. */
#ifndef RG_SURFELS_HIT_LANES_H
#define RG_SURFELS_HIT_LANES_H

#include "surfels/blend.h"
#include "surfels/hit.h"
#include "surfels/replay.h"

RG_KERNEL vec3 gather_vectors(const rg_job *discs, int port, ints rows) {
    real v[3];
    if (discs->ports[port].broadcast)
        load_some_rows(v, discs->ports[port].value, 3, 1);
    else
        gather_rows(v, discs->ports[port].value, rows, 3);
    return from_array(v);
}

RG_KERNEL ints indices_at(const rg_job *discs, int port, int32_t first, int count) {
    return load_some_ints((const int32_t *)discs->ports[port].value + first, 1, count);
}

RG_INLINE void cross_hits(const rg_job *discs, int32_t first, int count, disc_hit *restrict h) {
    ints id = indices_at(discs, DISC_ID, first, count);
    ints ray = indices_at(discs, DISC_RAY, first, count);
    h->disc.center = gather_vectors(discs, CENTERS, id);
    h->disc.tangents[0] = gather_vectors(discs, TANGENT_U, id);
    h->disc.tangents[1] = gather_vectors(discs, TANGENT_V, id);
    gather_rows(&h->opacity, discs->ports[OPACITY].value, id, 1);
    cross_hit(h, gather_vectors(discs, RAY_ORIGINS, ray),
              gather_vectors(discs, RAY_DIRECTIONS, ray), discs->options[DISC_ALPHA_CAP]);
    orient_hit(h, discs->options[DISC_FACE_FORWARD] != 0);
}

RG_KERNEL void store_vectors(scalar *rows, vec3 a, int count) {
    real v[3] = {a.x, a.y, a.z};
    store_some_rows(rows, v, 3, count);
}

RG_KERNEL void write_hits(const rg_job *discs, int32_t first, int count, const disc_hit *h) {
    real alpha = alpha_of_hit(h);
    store_some_rows(value_at(discs, DISC_T, first), &h->crossing.t, 1, count);
    store_some_rows(value_at(discs, DISC_ALPHA, first), &alpha, 1, count);
    if (rg_wants(discs, DISC_N))
        store_vectors(value_at(discs, DISC_N, first), normal_of_hit(h), count);
}

RG_KERNEL void write_vector_terms(const rg_job *discs, int port, int32_t first, int count,
                                  vec3 terms) {
    if (rg_wants(discs, port))
        store_vectors((scalar *)discs->ports[port].term_value + (ptrdiff_t)3 * first, terms, count);
}

RG_KERNEL void write_terms(const rg_job *discs, int32_t first, int count, const disc_hit *h) {
    hit_outputs grad = {0};
    load_some_rows(&grad.t, derivative_at(discs, DISC_T, first), 1, count);
    load_some_rows(&grad.alpha, derivative_at(discs, DISC_ALPHA, first), 1, count);
    if (rg_wants(discs, DISC_N)) {
        real n[3];
        load_some_rows(n, derivative_at(discs, DISC_N, first), 3, count);
        grad.n = from_array(n);
    }
    hit_inputs in = hit_vjp(h, &grad, rg_wants(discs, DISC_N));
    write_vector_terms(discs, RAY_ORIGINS, first, count, in.origin);
    write_vector_terms(discs, RAY_DIRECTIONS, first, count, in.direction);
    write_vector_terms(discs, CENTERS, first, count, in.disc.center);
    write_vector_terms(discs, TANGENT_U, first, count, in.disc.tangents[0]);
    write_vector_terms(discs, TANGENT_V, first, count, in.disc.tangents[1]);
    if (rg_wants(discs, OPACITY))
        store_some_rows((scalar *)discs->ports[OPACITY].term_value + first, &in.opacity, 1, count);
}

#endif
