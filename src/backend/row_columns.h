/* Rows that are read, written and differentiated in part. */
#ifndef RG_BACKEND_ROW_COLUMNS_H
#define RG_BACKEND_ROW_COLUMNS_H

#include "backend/row_adjoints.h"

/* ---- Rows whose width is known only at run time, a column at a time ---- */

RG_KERNEL real read_column(const row *r, int port, const void *array, ints index, int column) {
    const rg_port_data *p = port_of(r, port);
    real value = R(0);
    for (int lane = 0; lane < RG_LANES && p->length; lane++)
        LANE(value, lane) = ((const scalar *)array)[(int64_t)LANE(index, lane) * p->width + column];
    return value;
}

RG_KERNEL real gather_column(const row *r, int port, ints index, int column) {
    return read_column(r, port, port_of(r, port)->value, index, column);
}

/* As sink_at. Each column must be reached once. */
RG_KERNEL void sink_column_at(row *r, int port, int term, ints index, int column, real grad) {
    const rg_port_data *p = port_of(r, port);
    if (!wants(r, port))
        return;
    if (r->pass == RG_JVP) {
        r->sum += grad * read_column(r, port, p->derivative, index, column);
        return;
    }
    int64_t at = term * r->job->chunk_rows + (r->first - r->job->chunk_first);
    if (column == 0)
        store_some_ints(p->term_index + at, pick_int(r->live, index, splat_int(-1)), 1, r->count);
    for (int lane = 0; lane < RG_LANES && lane < r->count; lane++)
        ((scalar *)p->term_value)[(at + lane) * p->width + column] = LANE(grad, lane);
}

/* ---- A few columns of a row's own, such as one slot of an [N, B, 3] array ---- */

RG_KERNEL void read_own_columns(const row *r, int port, const void *array, int column, real *out,
                                int width) {
    const rg_port_data *p = port_of(r, port);
    int stride = p->broadcast ? 0 : p->width;
    gather_strided(out, (const scalar *)array + r->first * stride + column,
                   pick_int(lanes_in_use(r), lane_numbers(), splat_int(0)), stride, width);
}

RG_KERNEL void write_own_columns(const row *r, int port, void *array, int column,
                                 const real *values, int width) {
    int stride = port_of(r, port)->width;
    real kept[RG_MAX_WIDTH];
    for (int k = 0; k < width; k++)
        kept[k] = keep(r->live, values[k]);
    store_strided((scalar *)array + r->first * stride + column, stride, kept, width, r->count);
}

RG_KERNEL void load_columns(const row *r, int port, int column, real *out, int width) {
    read_own_columns(r, port, port_of(r, port)->value, column, out, width);
}

RG_KERNEL vec3 load_slot3(const row *r, int port, int slot) {
    real v[3];
    load_columns(r, port, 3 * slot, v, 3);
    return from_array(v);
}

RG_KERNEL ints load_slot_int(const row *r, int port, int slot) {
    const rg_port_data *p = port_of(r, port);
    int stride = p->broadcast ? 0 : p->width;
    return load_some_ints((const int32_t *)p->value + r->first * stride + slot, stride, r->count);
}

/* True throughout if the flags were left out. */
RG_KERNEL mask load_slot_flag(const row *r, int port, int slot) {
    const rg_port_data *p = port_of(r, port);
    uint8_t flags[RG_LANES];
    for (int lane = 0; lane < RG_LANES; lane++) {
        int64_t at = rg_row_in(p, r->first + (lane < r->count ? lane : 0)) * p->width + slot;
        flags[lane] = p->value ? ((const uint8_t *)p->value)[at] : 1;
    }
    return load_some_flags(flags, RG_LANES);
}

/* For an output of at most RG_MAX_WIDTH columns in all. */
RG_KERNEL void emit_columns(const row *r, int port, int column, const real *values, int width) {
    if (!wants(r, port))
        return;
    const rg_port_data *p = port_of(r, port);
    if (r->pass == RG_JVP)
        write_own_columns(r, port, p->derivative, column, r->tangents[port] + column, width);
    else
        write_own_columns(r, port, p->value, column, values, width);
}

RG_KERNEL void cotangent_columns(const row *r, int port, int column, real *out, int width) {
    if (r->pass == RG_VJP && wants(r, port))
        read_own_columns(r, port, port_of(r, port)->derivative, column, out, width);
    else
        for (int k = 0; k < width; k++)
            out[k] = R(wants(r, port) && column + k == r->component);
}

/* The gradient of load_columns. Each column must be reached once. */
RG_KERNEL void sink_columns(row *r, int port, int column, const real *grad, int width) {
    const rg_port_data *p = port_of(r, port);
    if (!wants(r, port))
        return;
    if (r->pass == RG_JVP) {
        real tangent[RG_MAX_WIDTH];
        read_own_columns(r, port, p->derivative, column, tangent, width);
        for (int k = 0; k < width; k++)
            r->sum += grad[k] * tangent[k];
    } else if (p->broadcast) {
        int64_t at = r->first - r->job->chunk_first;
        store_some_ints(p->term_index + at, pick_int(r->live, splat_int(0), splat_int(-1)), 1,
                        r->count);
        store_strided((scalar *)p->term_value + at * p->width + column, p->width, grad, width,
                      r->count);
    } else {
        write_own_columns(r, port, p->derivative, column, grad, width);
    }
}

RG_KERNEL void sink_slot3(row *r, int port, int slot, vec3 grad) {
    real v[3] = {grad.x, grad.y, grad.z};
    sink_columns(r, port, 3 * slot, v, 3);
}

#endif
