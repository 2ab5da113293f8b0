/* The light that a GGX lobe does not reflect: missed + (1 - f0) passed. The first part is lost
 * between microfacets, and the second enters them. tools/energy_table.py has the formulas. */
#ifndef RG_SHADE_ENERGY_LOSS_H
#define RG_SHADE_ENERGY_LOSS_H

#include "math/real.h"
#include "shade/energy_table.h"

typedef struct loss {
    real missed, passed;
} loss;

/* For one roughness: the polynomials of the cosine, and the means over all directions. */
typedef struct loss_curve {
    real missed[MISSED_TERMS], passed[PASSED_TERMS];
    loss mean;
} loss_curve;

RG_KERNEL real power_series(const real *terms, int count, real x) {
    real sum = terms[count - 1];
#pragma GCC unroll 16
    for (int k = count - 2; k >= 0; k--)
        sum = sum * x + terms[k];
    return sum;
}

RG_KERNEL real power_series_slope(const real *terms, int count, real x) {
    real sum = terms[count - 1] * R(count - 1);
#pragma GCC unroll 16
    for (int k = count - 2; k >= 1; k--)
        sum = sum * x + terms[k] * R(k);
    return sum;
}

RG_KERNEL real table_series(const double *line, int count, real x, bool slope) {
    real terms[MEAN_TERMS];
#pragma GCC unroll 16
    for (int k = 0; k < count; k++)
        terms[k] = R(line[k]);
    return slope ? power_series_slope(terms, count, x) : power_series(terms, count, x);
}

/* With `slope`, gives the curve's derivative by the roughness instead. */
RG_KERNEL void evaluate_loss_table(loss_curve *curve, real roughness, bool slope) {
    const double missed[MISSED_TERMS][ROUGHNESS_TERMS] = MISSED_TABLE;
    const double passed[PASSED_TERMS][ROUGHNESS_TERMS] = PASSED_TABLE;
    const double means[2][MEAN_TERMS] = MEAN_TABLE;
    real square_root = root(roughness), fourth_root = root(square_root);
    real x = R(2) * roughness - R(1), y = R(2) * square_root - R(1), z = R(2) * fourth_root - R(1);
    real per_root = slope ? R(1) / square_root : R(1);
#pragma GCC unroll 16
    for (int k = 0; k < MISSED_TERMS; k++)
        curve->missed[k] = table_series(missed[k], ROUGHNESS_TERMS, x, slope) * R(1 + slope);
#pragma GCC unroll 16
    for (int k = 0; k < PASSED_TERMS; k++)
        curve->passed[k] = table_series(passed[k], ROUGHNESS_TERMS, y, slope) * per_root;
    real cube = roughness * roughness * roughness;
    real ratio = table_series(means[0], MEAN_TERMS, z, false);
    curve->mean.missed = ratio * cube * roughness;
    curve->mean.passed = table_series(means[1], MEAN_TERMS, z, slope);
    if (slope) {
        real steep = table_series(means[0], MEAN_TERMS, z, true) * fourth_root * R(0.5);
        curve->mean.missed = (R(4) * ratio + steep) * cube;
        curve->mean.passed *= R(0.5) * fourth_root / roughness;
    }
}

/* Kept from row to row, since most surfaces have one roughness. */
typedef struct loss_memo {
    real roughness; /* 0 at first */
    bool has_slopes;
    loss_curve curve, slopes;
} loss_memo;

RG_ROUTINE void update_loss_memo(loss_memo *memo, const real *roughness, bool with_slopes) {
    if (any_of(memo->roughness != *roughness)) {
        memo->roughness = *roughness;
        memo->has_slopes = false;
        evaluate_loss_table(&memo->curve, *roughness, false);
    }
    if (with_slopes && !memo->has_slopes) {
        memo->has_slopes = true;
        evaluate_loss_table(&memo->slopes, *roughness, true);
    }
}

typedef struct loss_point {
    loss value;
    real per_sum, k, s, t, p, q, fourth, taper, entering;
} loss_point;

RG_KERNEL loss_point loss_at(const loss_curve *curve, real alpha, real cosine) {
    loss_point l;
    l.per_sum = R(1) / (cosine + alpha);
    l.k = alpha * l.per_sum;
    l.s = cosine * (R(1) + alpha) * l.per_sum;
    l.t = root(l.s);
    l.p = power_series(curve->missed, MISSED_TERMS, R(2) * l.t - R(1));
    l.q = power_series(curve->passed, PASSED_TERMS, R(2) * l.s - R(1));
    real rest = R(1) - cosine;
    l.fourth = (rest * rest) * (rest * rest);
    l.taper = R(1) - R(0.9) * cosine;
    l.entering = (R(1) - l.fourth * rest) + alpha * (l.taper * l.taper * l.taper) * l.q;
    l.value.missed = l.k * l.k * l.s * l.p;
    l.value.passed = (R(1) - l.value.missed) * l.entering;
    return l;
}

/* Returns the gradient of the cosine. With `slopes`, it also adds to that of the roughness. */
RG_KERNEL real loss_at_vjp(const loss_curve *curve, const loss_curve *slopes, real roughness,
                           real cosine, const loss_point *l, loss grad, real *grad_roughness) {
    real alpha = roughness * roughness, x = R(2) * l->t - R(1), y = R(2) * l->s - R(1);
    real by_missed = grad.missed - grad.passed * l->entering;
    real by_entering = grad.passed * (R(1) - l->value.missed);
    real by_tapered = by_entering * l->taper * l->taper, by_q = by_tapered * l->taper * alpha;
    real by_product = by_missed * l->k * l->k, by_k = R(2) * by_missed * l->k * l->s * l->p;
    real by_s = by_product * (l->p + l->t * power_series_slope(curve->missed, MISSED_TERMS, x)) +
                R(2) * by_q * power_series_slope(curve->passed, PASSED_TERMS, y);
    if (slopes) {
        real by_alpha = (by_s * (cosine - R(1)) + by_k) * cosine * l->per_sum * l->per_sum +
                        by_tapered * l->taper * l->q;
        *grad_roughness += R(2) * roughness * by_alpha +
                           by_product * l->s * power_series(slopes->missed, MISSED_TERMS, x) +
                           by_q * power_series(slopes->passed, PASSED_TERMS, y);
    }
    return (by_s * (R(1) + alpha) - by_k) * l->k * l->per_sum + R(5) * by_entering * l->fourth -
           R(2.7) * by_tapered * alpha * l->q;
}

#endif
