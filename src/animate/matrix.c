#include "animate/matrix.h"

#include "base/array.h"
#include "raygrad/animate.h"

#include <math.h>

const double rg_identity[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};

rg_status rg_read_transform(const rg_array *array, const char *name, rg_dtype precision,
                            bool optional, double matrix[16]) {
    bool absent = optional && !array->dtype;
    if (!absent)
        RG_TRY(rg_match_array(array, name, precision, "4,4", &(rg_dims){0}));
    for (int i = 0; i < 16; i++) {
        double value = absent ? rg_identity[i] : rg_read_real(array->data, precision, i);
        if (!isfinite(value))
            return RG_FAIL(RG_INVALID_ARGUMENT, "%s[%d,%d] is not finite", name, i / 4, i % 4);
        if (!rg_suits_transform(i, value))
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "the last row of %s must be (0, 0, 0, 1); matrices act on column "
                           "vectors, so it may need transposing",
                           name);
        matrix[i] = i < 12 ? value : rg_identity[i];
    }
    return rg_check_invertible(matrix, name);
}

void rg_multiply_transforms(const double a[16], const double b[16], rg_dtype precision,
                            double product[16]) {
    double storage[3][16];
    rg_array arrays[3];
    for (int k = 0; k < 3; k++)
        arrays[k] = (rg_array){storage[k], precision, 2, {4, 4}};
    for (int i = 0; i < 16; i++) {
        rg_write_real(storage[0], precision, i, a[i]);
        rg_write_real(storage[1], precision, i, b[i]);
    }
    (void)rg_compose_transforms(&(rg_composition){arrays[0], arrays[1], arrays[2]}, NULL);
    for (int i = 0; i < 16; i++)
        product[i] = rg_read_real(storage[2], precision, i);
}

rg_status rg_check_invertible(const double matrix[16], const char *name) {
    if (!rg_is_invertible(matrix))
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s is singular or overflows; it must be invertible",
                       name);
    return RG_OK;
}

rg_status rg_transform_check(rg_array transform) {
    double matrix[16];
    return rg_read_transform(&transform, "transform",
                             transform.dtype == RG_FLOAT64 ? RG_FLOAT64 : RG_FLOAT32, false,
                             matrix);
}
