/* The wedge's diffraction coefficient in the uniform theory (Kouyoumjian and Pathak, 1974).
 *
 * Each of its four terms belongs to a shadow boundary, from which the ray is an angle e away,
 * positive on the lit side. For an exterior angle n pi, and with x = e / 2 and y = x / n, the usual
 * product of a cotangent and the transition function is
 *
 *   D = -+ sqrt(L) / (2 sin beta) * sinc(x) * y cot(y) * K(sqrt(2 k L) |sin x|),
 *
 * with the upper sign on the lit side. No factor of this is singular on the boundary. */
#ifndef RG_WAVE_FORMULAS_UTD_H
#define RG_WAVE_FORMULAS_UTD_H

#include "wave/formulas/transition.h"

/* The incident ray has a boundary on either side, and then each face has one for its reflection. */
enum { UTD_INCIDENT = 0, UTD_REFLECTED = 2, UTD_TERMS = 4 };

typedef struct shadow_boundaries {
    real exterior;
    real angles[UTD_TERMS], windings[UTD_TERMS]; /* e, and how many times it holds `exterior` */
    mask lit[UTD_TERMS];
} shadow_boundaries;

/* The derivatives of a term's e by phi and by phi'. */
RG_KERNEL real turn_with_leaving(int term) { return R(term == 0 || term == 3 ? 1 : -1); }
RG_KERNEL real turn_with_arriving(int term) { return R(term % 2 ? 1 : -1); }

/* `azimuths` are phi' and phi. On a boundary, the direct ray is blocked and the reflected one not.
 */
RG_KERNEL void measure_boundaries(real exterior, const real *azimuths, shadow_boundaries *b) {
    b->exterior = exterior;
    for (int i = 0; i < UTD_TERMS; i++) {
        real angle =
            R(RG_PI) + (turn_with_arriving(i) * azimuths[0] + turn_with_leaving(i) * azimuths[1]);
        b->windings[i] = keep(angle < -exterior, R(2)) - keep(angle > exterior, R(2));
        b->angles[i] = angle + b->windings[i] * exterior;
        b->lit[i] = i < UTD_REFLECTED ? b->angles[i] > R(0) : b->angles[i] >= R(0);
    }
}

RG_KERNEL void measure_boundaries_vjp(const shadow_boundaries *b, const real *grad_angles,
                                      real *grad_exterior, real *grad_azimuths) {
    for (int i = 0; i < UTD_TERMS; i++) {
        *grad_exterior += grad_angles[i] * b->windings[i];
        grad_azimuths[0] += grad_angles[i] * turn_with_arriving(i);
        grad_azimuths[1] += grad_angles[i] * turn_with_leaving(i);
    }
}

/* sinc(x) for |x| <= pi and y cot(y) for |y| <= pi / 2, interpolated as K is. */
RG_KERNEL void fit_wedge_factors(real x, real y, int derivatives, jet *sinc, jet *cotangent) {
#if RG_DOUBLE
    const double of_x[] = {1,
                           -0.16666666666666666,
                           0.0083333333333333332,
                           -0.00019841269841269733,
                           2.7557319223973653e-06,
                           -2.5052108384666315e-08,
                           1.6059043806658963e-10,
                           -7.6471629749525882e-13,
                           2.8114447509168241e-15,
                           -8.2192822187961651e-18,
                           1.9480456232997434e-20,
                           -3.5040236973581905e-23};
    const double of_y[] = {1,
                           -0.33333333333312259,
                           -0.022222222230427777,
                           -0.0021164020215442996,
                           -0.00021164072089719044,
                           -2.1376268164413028e-05,
                           -2.1672448058681706e-06,
                           -2.1583010953167379e-07,
                           -2.4976796825090321e-08,
                           -7.6397665197395347e-10,
                           -7.4961766040235695e-10,
                           8.8060431389348293e-11,
                           -1.4275820440549845e-11};
#else
    const double of_x[] = {1,
                           -0.166666667,
                           0.0083333332,
                           -0.00019841257,
                           2.75567528e-06,
                           -2.50391479e-08,
                           1.58981309e-10,
                           -6.61056861e-13};
    const double of_y[] = {1,
                           -0.333333398,
                           -0.022221367,
                           -0.00211970208,
                           -0.000206033422,
                           -2.62134827e-05,
                           -5.16172368e-10,
                           -6.68323343e-07};
#endif
    *sinc = even_polynomial(of_x, RG_LAST_OF(of_x), 1, x, derivatives);
    *cotangent = even_polynomial(of_y, RG_LAST_OF(of_y), 1, y, derivatives);
}

/* One term, without its factor sqrt(L) / sin beta. */
typedef struct utd_term {
    cplx value, slope; /* the second is the derivative by e */
    real x, per_n, sign, sharpness;
    jet sinc, cotangent;
    cplx wave[3];
} utd_term;

/* `sharpness` is sqrt(2 k L). The slope needs one of `derivatives`, and an adjoint one more than
 * the results that it is given gradients of. */
RG_ROUTINE void evaluate_utd_term(const shadow_boundaries *b, int i, real sharpness,
                                  int derivatives, utd_term *t) {
    t->x = R(0.5) * b->angles[i];
    t->per_n = R(RG_PI) / b->exterior;
    t->sign = pick(b->lit[i], R(1), R(-1));
    t->sharpness = sharpness;
    if (derivatives)
        fit_wedge_factors(t->x, t->x * t->per_n, 2, &t->sinc, &t->cotangent);
    else
        fit_wedge_factors(t->x, t->x * t->per_n, 0, &t->sinc, &t->cotangent);
    jet s = t->sinc, c = t->cotangent;
    edge_wave(absolute(sharpness * t->x * s.value), derivatives, t->wave);
    real shape = s.value * c.value;
    t->value = c_scale(t->wave[0], R(-0.5) * t->sign * shape);
    if (!derivatives)
        return;
    real shape_slope = s.first * c.value + t->per_n * s.value * c.first;
    real u_slope = t->sign * sharpness * (s.value + t->x * s.first);
    t->slope =
        c_scale(c_add(c_scale(t->wave[0], shape_slope), c_scale(t->wave[1], shape * u_slope)),
                R(-0.25) * t->sign);
}

/* Returns the gradient of e, and adds to the other two. */
RG_ROUTINE real utd_term_vjp(const utd_term *t, const cplx *grad_value, const cplx *grad_slope,
                             real *grad_exterior, real *grad_sharpness) {
    jet s = t->sinc, c = t->cotangent;
    real sine = t->x * s.value, cosine = s.value + t->x * s.first, reach = t->sign * t->sharpness;
    real shape = s.value * c.value, u_slope = reach * cosine;
    real shape_slope = s.first * c.value + t->per_n * s.value * c.first;
    cplx by_value = c_scale(*grad_value, R(-0.5) * t->sign);
    cplx by_slope = c_scale(*grad_slope, R(-0.25) * t->sign);

    real through_first = c_inner(by_slope, t->wave[1]);
    real grad_shape = c_inner(by_value, t->wave[0]) + u_slope * through_first;
    real grad_shape_slope = c_inner(by_slope, t->wave[0]), grad_u_slope = shape * through_first;
    real grad_u =
        shape * (c_inner(by_value, t->wave[1]) + u_slope * c_inner(by_slope, t->wave[2])) +
        shape_slope * through_first;
    real grad_y = grad_shape * s.value * c.first +
                  grad_shape_slope * (s.first * c.first + t->per_n * s.value * c.second);
    real grad_x = reach * (grad_u * cosine - grad_u_slope * sine) + grad_shape * s.first * c.value +
                  grad_shape_slope * (s.second * c.value + t->per_n * s.first * c.first) +
                  grad_y * t->per_n;
    real grad_per_n = grad_shape_slope * s.value * c.first + grad_y * t->x;
    *grad_exterior -= grad_per_n * t->per_n * t->per_n * R(1 / RG_PI);
    *grad_sharpness += t->sign * (grad_u * sine + grad_u_slope * cosine);
    return R(0.5) * grad_x;
}

#endif
