/* Reading a row's inputs. */
#ifndef RG_BACKEND_ROW_INPUTS_H
#define RG_BACKEND_ROW_INPUTS_H

#include "backend/row_lanes.h"

RG_KERNEL void read_own_rows(const row *r, int port, const void *array, real *out, int width) {
    bool one = port_of(r, port)->broadcast;
    load_some_rows(out, (const scalar *)array + (one ? 0 : r->first * width), width,
                   one ? 1 : r->count);
}

RG_KERNEL void read_indexed_rows(const row *r, int port, const void *array, ints index, real *out,
                                 int width) {
    int64_t length = port_of(r, port)->length;
    if (length > 1)
        gather_rows(out, (const scalar *)array, index, width);
    else
        for (int k = 0; k < width; k++)
            out[k] = splat(length ? ((const scalar *)array)[k] : 0);
}

RG_KERNEL void load(const row *r, int port, real *out, int width) {
    read_own_rows(r, port, port_of(r, port)->value, out, width);
}

/* One number, which may be left out. */
RG_KERNEL real load_or(const row *r, int port, real absent) {
    real value = absent;
    if (has(r, port))
        load(r, port, &value, 1);
    return value;
}

RG_KERNEL vec3 load3(const row *r, int port) {
    real v[3];
    load(r, port, v, 3);
    return from_array(v);
}

RG_KERNEL affine load_affine(const row *r, int port) {
    real m[16];
    load(r, port, m, 16);
    return affine_from_matrix(m);
}

RG_KERNEL void load_ints(const row *r, int port, ints *out, int width) {
    const rg_port_data *p = port_of(r, port);
    const int32_t *rows = (const int32_t *)p->value + (p->broadcast ? 0 : r->first * width);
    int count = p->broadcast ? 1 : r->count;
#if RG_AVX_FLOATS
    real bits[4];
    load_some_rows(bits, (const float *)rows, width, count);
    for (int k = 0; k < width; k++)
        out[k] = to_bits(bits[k]);
#else
    for (int k = 0; k < width; k++)
        out[k] = load_some_ints(rows + k, width, count);
#endif
}

RG_KERNEL ints load_int(const row *r, int port) {
    ints value;
    load_ints(r, port, &value, 1);
    return value;
}

/* True throughout if the flags were left out. */
RG_KERNEL mask load_flag(const row *r, int port) {
    const rg_port_data *p = port_of(r, port);
    if (!p->value)
        return all_lanes();
    return load_some_flags((const uint8_t *)p->value + (p->broadcast ? 0 : r->first),
                           p->broadcast ? 1 : r->count);
}

RG_KERNEL void gather(const row *r, int port, ints index, real *out, int width) {
    read_indexed_rows(r, port, port_of(r, port)->value, index, out, width);
}

RG_KERNEL vec3 gather3(const row *r, int port, ints index) {
    real v[3];
    gather(r, port, index, v, 3);
    return from_array(v);
}

/* An [N, 3] input of a stage that may have slots. */
RG_KERNEL vec3 load_owned3(const row *r, int port) {
    return r->job->slots == 1 ? load3(r, port) : gather3(r, port, owner_of(r, port));
}

RG_KERNEL mask load_owned_flag(const row *r, int port) {
    if (r->job->slots == 1 || !has(r, port))
        return load_flag(r, port);
    ints owner = owner_of(r, port);
    uint8_t flags[RG_LANES];
    for (int lane = 0; lane < RG_LANES; lane++)
        flags[lane] = ((const uint8_t *)port_of(r, port)->value)[LANE(owner, lane)];
    return load_some_flags(flags, RG_LANES);
}

RG_KERNEL affine gather_affine(const row *r, int port, ints index) {
    real m[16];
    gather(r, port, index, m, 16);
    return affine_from_matrix(m);
}

RG_KERNEL void gather_ints(const row *r, int port, ints index, ints *out, int width) {
    const int32_t *array = (const int32_t *)port_of(r, port)->value;
    int64_t length = port_of(r, port)->length;
    if (length > 1)
        gather_int_rows(out, array, index, width);
    else
        for (int k = 0; k < width; k++)
            out[k] = splat_int(length ? array[k] : 0);
}

#endif
