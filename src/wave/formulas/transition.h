/* The transition function of Kouyoumjian and Pathak (1974), by way of
 *
 *   K(u) = e^(j u^2) erfc(u e^(j pi / 4)),    F(x) = sqrt(j pi x) K(sqrt x).
 *
 * K(0) is 1, and K falls like 1 / u without oscillating. */
#ifndef RG_WAVE_FORMULAS_TRANSITION_H
#define RG_WAVE_FORMULAS_TRANSITION_H

#include "math/complex.h"

/* A function's value and its first two derivatives, of which only `derivatives` are right. */
typedef struct jet {
    real value, first, second;
} jet;

/* The polynomial in x^2 whose coefficients stand at 0, step, and so on up to `last`. */
RG_KERNEL jet even_polynomial(const double *coefficients, int last, int step, real x,
                              int derivatives) {
    real t = x * x;
    jet p = {R(coefficients[last]), R(0), R(0)};
#pragma GCC unroll 16
    for (int k = last - step; k >= 0; k -= step) {
        if (derivatives > 1)
            p.second = p.second * t + p.first;
        if (derivatives)
            p.first = p.first * t + p.value;
        p.value = p.value * t + R(coefficients[k]);
    }
    jet by_x = {p.value, R(2) * x * p.first, R(2) * p.first + R(8) * t * p.second};
    return by_x;
}

#define RG_LAST_OF(coefficients) ((int)(sizeof(coefficients) / sizeof(double)) - 1)

/* Of an even degree. Its two halves are short chains of products that run side by side. */
RG_KERNEL jet polynomial(const double *coefficients, int degree, real x, int derivatives) {
    jet even = even_polynomial(coefficients, degree, 2, x, derivatives);
    jet odd = even_polynomial(coefficients + 1, degree - 2, 2, x, derivatives);
    jet p = {even.value + x * odd.value, even.first + (odd.value + x * odd.first),
             even.second + (R(2) * odd.first + x * odd.second)};
    return p;
}

/* K = v P(2 v - 1), with v = 3 / (3 + u). P interpolates at the extrema of a Chebyshev polynomial,
 * with a relative error of 1.2e-7, or 5e-13 in float64. Its own derivatives stay accurate where
 * those from K's differential equation would cancel. */
RG_KERNEL void fit_edge_wave(real u, int derivatives, cplx *k) {
#if RG_DOUBLE
    const double real_part[] = {
        0.27789951412185171,    0.3139345345750863,      0.34119208011191665,
        0.28758291381931173,    0.10862771485563935,     -0.13527853328756023,
        -0.26984703907755309,   -0.15341568763630908,    0.11793105145425983,
        0.23649177647822819,    0.043677552671133144,    -0.19987439678294358,
        -0.13273189044903885,   0.14027345810279582,     0.16680197697107671,
        -0.095266267786809841,  -0.17215820630644818,    0.069160773114961382,
        0.16208871316578072,    -0.054385306570125379,   -0.13959600101691358,
        0.042152334101004038,   0.1057540605943041,      -0.028382707372455452,
        -0.06659908082705758,   0.014948089084237058,    0.032649229465927292,
        -0.0055957400785793089, -0.011479985227496195,   0.0013064213672787698,
        0.0025464198925040649,  -0.00014204119502583888, -0.00026573033298065937};
    const double imaginary_part[] = {
        -0.24952168558150992,  -0.18024609316710041,   -0.038616496294436496,
        0.14659866141670819,   0.28334188613505767,    0.25244140417305944,
        0.031396787797903974,  -0.20861310299762664,   -0.21807628226445769,
        0.029094551710853012,  0.22558859545578352,    0.096898033972565786,
        -0.169599606678666,    -0.15435494214193668,   0.11584700105098369,
        0.17034745962242387,   -0.082307191723866593,  -0.16417994908393233,
        0.066118141177957002,  0.1427613134259561,     -0.057671281301059266,
        -0.10878223137310307,  0.047852681429854049,   0.068845168651214622,
        -0.03339304590878641,  -0.033904622884973971,  0.017893124803187492,
        0.011970624755589637,  -0.0067535028402133015, -0.0026648466657912023,
        0.0015829156664011086, 0.00027895065299910534, -0.00017242099103827557};
#else
    const double real_part[] = {0.277899514,   0.31393417,    0.341191482,  0.287602951,
                                0.108660806,   -0.135610462,  -0.270402782, -0.150843762,
                                0.122336682,   0.225301542,   0.0238307316, -0.169724544,
                                -0.0764528522, 0.086602672,   0.0590597722, -0.0280480794,
                                -0.0237747509, 0.00429513179, 0.00414177734};
    const double imaginary_part[] = {-0.249521686,  -0.180245501,   -0.0386167869, 0.146565911,
                                     0.283357885,   0.252991957,    0.0311309896,  -0.21298442,
                                     -0.216006074,  0.0488325005,   0.216500172,   0.0407423871,
                                     -0.144723146,  -0.0463553343,  0.0702839068,  0.0207109044,
                                     -0.0222732658, -0.00376802428, 0.00337762422};
#endif
    real v = R(3) / (R(3) + u), t = v + v - R(1);
    jet re = polynomial(real_part, RG_LAST_OF(real_part), t, derivatives);
    jet im = polynomial(imaginary_part, RG_LAST_OF(imaginary_part), t, derivatives);
    cplx p = c_make(re.value, im.value);
    k[0] = c_scale(p, v);
    if (!derivatives)
        return;
    cplx p1 = c_scale(c_make(re.first, im.first), v + v);
    cplx p2 = c_scale(c_make(re.second, im.second), R(2) * v * v);
    k[1] = c_scale(c_add(p, p1), R(-1.0 / 3) * v * v);
    k[2] = c_scale(c_add(c_add(p, c_add(p1, p1)), p2), R(2.0 / 9) * v * v * v);
}

/* k[0] = K(u) for u >= 0, and up to two derivatives. Asking for one leaves a finite k[2]. */
RG_ROUTINE void edge_wave(real u, int derivatives, cplx *k) {
    if (derivatives == 2)
        fit_edge_wave(u, 2, k);
    else if (derivatives)
        fit_edge_wave(u, 1, k);
    else
        fit_edge_wave(u, 0, k);
}

/* sqrt(j pi) z */
RG_KERNEL cplx times_root_of_j_pi(cplx z) {
    return c_scale(c_make(z.re - z.im, z.re + z.im), R(1.25331413731550025121));
}

RG_KERNEL cplx transition_function(real x) {
    cplx k[3];
    edge_wave(root(x), 0, k);
    return times_root_of_j_pi(c_scale(k[0], root(x)));
}

/* The infinite slope at 0 counts as 0. */
RG_KERNEL real transition_function_vjp(real x, cplx grad) {
    cplx k[3];
    real u = root(x);
    edge_wave(u, 1, k);
    return R(0.5) * reciprocal_or_zero(u) *
           c_inner(grad, times_root_of_j_pi(c_add(k[0], c_scale(k[1], u))));
}

#endif
