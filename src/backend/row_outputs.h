/* Writing a row's outputs. */
#ifndef RG_BACKEND_ROW_OUTPUTS_H
#define RG_BACKEND_ROW_OUTPUTS_H

#include "backend/row_inputs.h"

RG_KERNEL void write_own_rows(const row *r, void *array, const real *values, int width,
                              real inert) {
    real kept[RG_MAX_WIDTH];
    for (int k = 0; k < width; k++)
        kept[k] = pick(r->live, values[k], inert);
    store_some_rows((scalar *)array + r->first * width, kept, width, r->count);
}

RG_KERNEL void list_term(const row *r, int port, int term, ints index, const real *values,
                         int width) {
    const rg_port_data *p = port_of(r, port);
    int64_t at = term * r->job->chunk_rows + (r->first - r->job->chunk_first);
    store_some_ints(p->term_index + at, pick_int(r->live, index, splat_int(-1)), 1, r->count);
    store_some_rows((scalar *)p->term_value + at * width, values, width, r->count);
}

RG_KERNEL void emit_or(const row *r, int port, const real *values, int width, real inert) {
    if (!wants(r, port))
        return;
    if (r->pass == RG_JVP)
        write_own_rows(r, port_of(r, port)->derivative, r->tangents[port], width, R(0));
    else
        write_own_rows(r, port_of(r, port)->value, values, width, inert);
}

RG_KERNEL void emit(const row *r, int port, const real *values, int width) {
    emit_or(r, port, values, width, R(0));
}

RG_KERNEL void emit3(const row *r, int port, vec3 value) {
    real v[3] = {value.x, value.y, value.z};
    emit(r, port, v, 3);
}

RG_KERNEL void emit_affine(const row *r, int port, const affine *value) {
    real m[16];
    affine_to_matrix(value, R(1), m);
    emit(r, port, m, 16);
}

RG_KERNEL void emit_ints(const row *r, int port, const ints *values, int width) {
    for (int k = 0; k < width && wants(r, port); k++)
        store_some_ints((int32_t *)port_of(r, port)->value + r->first * width + k,
                        pick_int(r->live, values[k], splat_int(-1)), width, r->count);
}

RG_KERNEL void emit_flag(const row *r, int port, mask value) {
    if (wants(r, port))
        store_some_flags((uint8_t *)port_of(r, port)->value + r->first, value & r->live, r->count);
}

/* Adds one value to each of `terms` rows of the output, times signs[term][k] unless that is NULL.
 */
RG_KERNEL void emit_sum(const row *r, int port, const ints *indices, const int *signs, int terms,
                        const real *values, int width) {
    for (int term = 0; term < terms && wants(r, port); term++) {
        real v[RG_MAX_WIDTH];
        for (int k = 0; k < width; k++)
            v[k] = (r->pass == RG_JVP ? r->tangents[port][k] : values[k]) *
                   R(signs ? signs[term * width + k] : 1);
        list_term(r, port, term, indices[term], v, width);
    }
}

#endif
