#include "backend/row.h"
#include "math/elementary.h"
#include "wave/itu.h"

typedef struct itu_state {
    real eps_r, sigma, frequency, b, d;
    mask clamped;
} itu_state;

RG_KERNEL mask itu_load(row *r, itu_state *s) {
    ints material = load_int(r, ITU_MATERIAL), clamped = splat_int(0);
    load(r, ITU_FREQUENCY, &s->frequency, 1);
    real a = R(0), c = R(0), used = R(0);
    for (int lane = 0; lane < RG_LANES; lane++) {
        bool holds = false;
        double gigahertz = (double)LANE(s->frequency, lane) / 1e9;
        const itu_law *law = find_itu_law((int)LANE(material, lane), gigahertz, &holds);
        LANE(used, lane) = (scalar)(holds                  ? gigahertz
                                    : gigahertz < law->low ? law->low
                                                           : law->high);
        LANE(clamped, lane) = !holds;
        LANE(a, lane) = (scalar)law->a;
        LANE(s->b, lane) = (scalar)law->b;
        LANE(c, lane) = (scalar)law->c;
        LANE(s->d, lane) = (scalar)law->d;
    }
    s->clamped = clamped != 0;
    s->eps_r = a * exponential(s->b * logarithm(used));
    s->sigma = c * exponential(s->d * logarithm(used));
    return all_lanes();
}

RG_KERNEL void itu_forward(row *r, const itu_state *s) {
    emit(r, ITU_EPS_R, &s->eps_r, 1);
    emit(r, ITU_SIGMA, &s->sigma, 1);
    emit_flag(r, ITU_CLAMPED, s->clamped);
}

RG_KERNEL void itu_vjp(row *r, const itu_state *s) {
    real grad_eps_r, grad_sigma;
    cotangent(r, ITU_EPS_R, &grad_eps_r, 1);
    cotangent(r, ITU_SIGMA, &grad_sigma, 1);
    real grad = (grad_eps_r * s->eps_r * s->b + grad_sigma * s->sigma * s->d) / s->frequency;
    grad = keep(invert(s->clamped), grad);
    sink(r, ITU_FREQUENCY, &grad, 1);
}

RG_ROW_KERNEL(itu)
