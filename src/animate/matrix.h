/* Row-major affine 4x4 matrices in double, for placing shapes. */
#ifndef RG_ANIMATE_MATRIX_H
#define RG_ANIMATE_MATRIX_H

#include "base/status.h"

#include <math.h>

extern const double rg_identity[16];

/* Checks that the array is finite, affine and invertible, and widens it. An absent array is the
 * identity if `optional`. */
rg_status rg_read_transform(const rg_array *array, const char *name, rg_dtype precision,
                            bool optional, double matrix[16]);

/* Rounds as compose_transforms does in this precision. `product` may be an input. */
void rg_multiply_transforms(const double a[16], const double b[16], rg_dtype precision,
                            double product[16]);

/* Inverts the linear part. False if it is singular or not finite. */
RG_INLINE bool rg_invert_linear(const double matrix[16], double inverse[3][3]) {
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            const double *a = matrix + (ptrdiff_t)4 * ((column + 1) % 3);
            const double *b = matrix + (ptrdiff_t)4 * ((column + 2) % 3);
            int j = (row + 1) % 3, k = (row + 2) % 3;
            inverse[row][column] = a[j] * b[k] - a[k] * b[j];
        }
    double determinant =
        matrix[0] * inverse[0][0] + matrix[1] * inverse[1][0] + matrix[2] * inverse[2][0];
    bool finite = isfinite(determinant);
    for (int i = 0; i < 9; i++) {
        inverse[i / 3][i % 3] /= determinant;
        finite &= isfinite(inverse[i / 3][i % 3]) != 0;
    }
    return finite;
}

RG_INLINE bool rg_is_invertible(const double matrix[16]) {
    double inverse[3][3];
    return rg_invert_linear(matrix, inverse) && isfinite(matrix[3] + matrix[7] + matrix[11]);
}

/* The last row is never used. It is checked to catch transposed and projective matrices, loosely
 * enough for finite differences and the noise of a numerical inverse. */
RG_INLINE bool rg_suits_transform(int entry, double value) {
    return entry < 12 ? isfinite(value) != 0 : fabs(value - (entry == 15)) <= 1e-4;
}

rg_status rg_check_invertible(const double matrix[16], const char *name);

#endif
