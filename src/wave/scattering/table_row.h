/* Reads a row's table through the ports of table.h. */
#ifndef RG_WAVE_SCATTERING_TABLE_ROW_H
#define RG_WAVE_SCATTERING_TABLE_ROW_H

#include "backend/row.h"
#include "wave/formulas/brdf_table.h"
#include "wave/scattering/table.h"

/* Returns the rows among `wanted` that have a finite value, which is then t->values[1]. */
RG_KERNEL mask look_up(const row *r, mask wanted, const bearing *in, const bearing *out,
                       table_stencil *t) {
    ints slot = has(r, TABLE_SLOT) ? load_int(r, TABLE_SLOT) : splat_int(0), dims[4], offset;
    wanted &= slot >= 0;
    slot = pick_int(wanted, slot, splat_int(0));
    gather_ints(r, TABLE_DIMS, slot, dims, 4);
    gather_ints(r, TABLE_OFFSET, slot, &offset, 1);
    for (int axis = 0; axis < 4; axis++)
        dims[axis] = pick_int(wanted, dims[axis], splat_int(1));
    locate_in_table(t, *in, *out, dims, offset);
    int distinct = all_of(t->isotropic) ? TABLE_CORNERS / 2 : TABLE_CORNERS;
    real(*corners)[2] = t->values + TABLE_CORNERS;
#pragma GCC unroll 1
    for (int k = 0; k < distinct; k++)
        gather(r, TABLE_VALUES, t->entries[TABLE_CORNERS + k], corners[k], 2);
    if (distinct < TABLE_CORNERS)
        memcpy(corners + TABLE_CORNERS / 2, corners, sizeof *corners * TABLE_CORNERS / 2);
    interpolate_table(t);
    return wanted & is_finite(t->values[1][0]) & is_finite(t->values[1][1]);
}

/* Sinks the entries' gradients, and sets those of the coordinates. Both are zero unless `found`. */
RG_KERNEL void look_up_vjp(row *r, mask found, const table_stencil *t, const real *grad,
                           real *grad_axes) {
    real weights[2 * TABLE_CORNERS];
    interpolate_table_vjp(t, grad, grad_axes, weights);
    for (int axis = 0; axis < TABLE_AXES; axis++)
        grad_axes[axis] = keep(found, grad_axes[axis]);
    int terms = wants(r, TABLE_VALUES) ? TABLE_CORNERS : 0;
#pragma GCC unroll 1
    for (int k = 0; k < terms; k++) {
        real weight = weights[TABLE_CORNERS + k];
        real term[2] = {keep(found, grad[0] * weight), keep(found, grad[1] * weight)};
        ints entry = t->entries[TABLE_CORNERS + k];
        if (r->pass == RG_VJP) /* spares the scatter-add its zeros */
            entry = pick_int(found & (weight != R(0)), entry, splat_int(-1));
        sink_at(r, TABLE_VALUES, k, entry, term, 2);
    }
}

#endif
