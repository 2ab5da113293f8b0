/* Vertices that a row gathers, and their gradients. Not inlined: a gather is a long piece of code.
 */
#ifndef RG_MESH_CORNERS_H
#define RG_MESH_CORNERS_H

#include "backend/row.h"
#include "mesh/ports.h"

RG_ROUTINE void gather_corners(const row *r, int port, const ints *index, int count, vec3 *out) {
#pragma GCC unroll 1
    for (int k = 0; k < count; k++)
        out[k] = gather3(r, port, index[k]);
}

RG_ROUTINE void sink_corners(row *r, int port, const ints *index, int count, const vec3 *grad) {
#pragma GCC unroll 1
    for (int k = 0; k < count; k++)
        sink3_at(r, port, k, index[k], grad[k]);
}

/* rg_run_over_corners takes terms row by row, and without their indices. */
RG_KERNEL void list_corner_terms(const row *r, int port, real *terms, int width) {
    for (int k = 0; k < width; k++)
        terms[k] = keep(r->live, terms[k]);
    scalar *list = (scalar *)port_of(r, port)->term_value;
    store_some_rows(list + (r->first - r->job->chunk_first) * width, terms, width, r->count);
}

/* As sink_corners and emit_sum, in a kernel that rg_run_over_corners runs. */
RG_KERNEL void sink_listed_corners(row *r, const ints *index, int count, const vec3 *grad) {
    if (r->pass == RG_JVP || port_of(r, CORNER_VERTICES)->term_index ||
        !wants(r, CORNER_VERTICES)) {
        sink_corners(r, CORNER_VERTICES, index, count, grad);
        return;
    }
    real terms[RG_MAX_WIDTH], *term = terms;
    for (int k = 0; k < count; k++) {
        *term++ = grad[k].x;
        *term++ = grad[k].y;
        *term++ = grad[k].z;
    }
    list_corner_terms(r, CORNER_VERTICES, terms, 3 * count);
}

RG_KERNEL void emit_to_corners(const row *r, int port, const ints *index, int count,
                               const real *values, int width) {
    if (port_of(r, port)->term_index || !wants(r, port)) {
        emit_sum(r, port, index, NULL, count, values, width);
        return;
    }
    real terms[RG_MAX_WIDTH];
    for (int k = 0; k < 3 * width; k++)
        terms[k] = (r->pass == RG_JVP ? r->tangents[port] : values)[k % width];
    list_corner_terms(r, port, terms, 3 * width);
}

/* Loads indices that may be -1, and returns the rows that have none such. */
RG_KERNEL mask load_corners(const row *r, int port, ints *index, int count) {
    load_ints(r, port, index, count);
    mask live = all_lanes();
    for (int k = 0; k < count; k++)
        live &= index[k] >= 0;
    for (int k = 0; k < count; k++)
        index[k] = pick_int(live, index[k], splat_int(0));
    return live;
}

#endif
