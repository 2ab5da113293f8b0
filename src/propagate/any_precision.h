/* For tasks that are built once, in double: the rows of an [N, 3] array of either precision. */
#ifndef RG_PROPAGATE_ANY_PRECISION_H
#define RG_PROPAGATE_ANY_PRECISION_H

#include "base/array.h"
#include "math/vector.h"

RG_KERNEL vec3 read_point(const void *array, rg_dtype precision, int64_t row) {
    return make3((real)rg_read_real(array, precision, 3 * row),
                 (real)rg_read_real(array, precision, 3 * row + 1),
                 (real)rg_read_real(array, precision, 3 * row + 2));
}

RG_KERNEL void write_point(void *array, rg_dtype precision, int64_t row, vec3 point) {
    rg_write_real(array, precision, 3 * row, point.x);
    rg_write_real(array, precision, 3 * row + 1, point.y);
    rg_write_real(array, precision, 3 * row + 2, point.z);
}

#endif
