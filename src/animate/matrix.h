/* Row-major affine 4x4 matrices in double, for placing shapes. */
#ifndef RG_ANIMATE_MATRIX_H
#define RG_ANIMATE_MATRIX_H

#include "base/status.h"

extern const double rg_identity[16];

/* Checks that the array is finite, affine and invertible, and widens it. An absent array is the
 * identity if `optional`. */
rg_status rg_read_transform(const rg_array *array, const char *name, rg_dtype precision,
                            bool optional, double matrix[16]);

/* Rounds as compose_transforms does in this precision. `product` may be an input. */
void rg_multiply_transforms(const double a[16], const double b[16], rg_dtype precision,
                            double product[16]);

/* Inverts the linear part. False if it is singular or not finite. */
bool rg_invert_linear(const double matrix[16], double inverse[3][3]);

rg_status rg_check_invertible(const double matrix[16], const char *name);

#endif
