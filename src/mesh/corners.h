/* Vertices that a row gathers, and their gradients. Not inlined: a gather is a long piece of code.
 */
#ifndef RG_MESH_CORNERS_H
#define RG_MESH_CORNERS_H

#include "backend/row.h"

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
