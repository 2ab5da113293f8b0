/* The real orthonormal spherical harmonics up to degree 3, toward where each ray comes from. */
#include "backend/row.h"
#include "surfels/ports.h"

typedef struct harmonics_state {
    polar from;
} harmonics_state;

RG_KERNEL mask harmonics_load(row *r, harmonics_state *s) {
    vec3 direction = load3(r, HARMONICS_DIRECTIONS);
    s->from = normalize(negate(direction));
    return is_finite3(direction);
}

/* Turns the polynomials below into harmonics, or the harmonics' gradients into theirs. */
RG_KERNEL void apply_norms(real *values) {
    const double norms[RG_MOST_HARMONICS] = {
        0.28209479177387814, 0.48860251190291992, 0.48860251190291992, 0.48860251190291992,
        1.0925484305920792,  1.0925484305920792,  0.31539156525252005, 1.0925484305920792,
        0.54627421529603959, 0.59004358992664352, 2.8906114426405538,  0.45704579946446572,
        0.37317633259011540, 0.45704579946446572, 1.4453057213202769,  0.59004358992664352};
    for (int k = 0; k < RG_MOST_HARMONICS; k++)
        values[k] *= R(norms[k]);
}

RG_KERNEL void harmonics_forward(row *r, const harmonics_state *s) {
    real x = s->from.unit.x, y = s->from.unit.y, z = s->from.unit.z;
    real xx = x * x, yy = y * y, zz = z * z, band = R(5) * zz - R(1);
    /* clang-format off */
    real basis[RG_MOST_HARMONICS] = {
        R(1),
        y, z, x,
        x * y, y * z, R(3) * zz - R(1), x * z, xx - yy,
        y * (R(3) * xx - yy), x * y * z, y * band, z * (band - R(2)), x * band, z * (xx - yy),
        x * (xx - R(3) * yy)};
    /* clang-format on */
    apply_norms(basis);
    emit(r, HARMONICS_BASIS, basis, RG_MOST_HARMONICS);
}

RG_KERNEL void harmonics_vjp(row *r, const harmonics_state *s) {
    real x = s->from.unit.x, y = s->from.unit.y, z = s->from.unit.z, g[RG_MOST_HARMONICS];
    real band = R(5) * z * z - R(1), split = x * x - y * y;
    cotangent(r, HARMONICS_BASIS, g, RG_MOST_HARMONICS);
    apply_norms(g);
    real grad_xy = g[4] + g[10] * z, grad_split = R(2) * (g[8] + g[14] * z);
    vec3 grad =
        make3(g[3] + grad_xy * y + g[7] * z + grad_split * x + g[13] * band + R(6) * g[9] * x * y +
                  R(3) * g[15] * split,
              g[1] + grad_xy * x + g[5] * z - grad_split * y + g[11] * band + R(3) * g[9] * split -
                  R(6) * g[15] * x * y,
              g[2] + g[5] * y + g[7] * x + g[10] * x * y + g[14] * split + R(3) * g[12] * band +
                  z * (R(6) * g[6] + R(10) * (g[11] * y + g[13] * x)));
    sink3(r, HARMONICS_DIRECTIONS, negate(normalize_vjp(s->from, grad)));
}

RG_ROW_KERNEL(harmonics)
