/* The frequency laws of Recommendation ITU-R P.2040-4: eps_r = a f^b and sigma = c f^d, in GHz. */
#ifndef RG_WAVE_ITU_H
#define RG_WAVE_ITU_H

#include "base/portable.h"
#include "raygrad/wave.h"

enum { ITU_MATERIAL, ITU_FREQUENCY, ITU_EPS_R, ITU_SIGMA, ITU_CLAMPED };
enum { ITU_MOST_RANGES = 5 };

typedef struct itu_law {
    double low, high, a, b, c, d;
} itu_law;

/* Ranges in their order of precedence. The spare ones are zeros. */
RG_KERNEL const itu_law *itu_laws(int material) {
    /* clang-format off */
    static const itu_law laws[RG_ITU_MATERIAL_COUNT][ITU_MOST_RANGES] = {
        {{0.001, 100, 1, 0, 0, 0}},
        {{1, 100, 5.24, 0, 0.0462, 0.7822}, {110, 330, 5.17, 0, 0.0145, 1.09}},
        {{1, 40, 3.91, 0, 0.0238, 0.16}, {110, 330, 4.15, 0, 0.0006, 1.5712}},
        {{1, 100, 2.73, 0, 0.0085, 0.9395}, {110, 330, 2.56, 0, 0.0001, 1.7799},
         {100, 400, 2.65, 0, 0.0002, 1.598}},
        {{0.001, 100, 1.99, 0, 0.0047, 1.0718}, {110, 330, 1.82, 0, 0.004, 1.0761},
         {100, 400, 2.1183, 0, 0.0055, 1.1113}},
        {{0.1, 100, 6.31, 0, 0.0036, 1.3394}, {220, 450, 5.79, 0, 0.0004, 1.658},
         {100, 400, 6.5767, 0, 0.0012, 1.4697}},
        {{110, 330, 2.58, 0, 0.0001, 1.6524}},
        {{1, 100, 1.48, 0, 0.0011, 1.075}, {220, 450, 1.52, 0, 0.0029, 1.029},
         {100, 400, 1.2567, 0, 0.00013, 1.454}},
        {{1, 100, 2.58, 0, 0.0217, 0.78}, {100, 200, 2.16, 0, 0.0023, 1.359}},
        {{1, 40, 2.71, 0, 0.33, 0}, {110, 330, 1.94, 0, 0.0067, 0.9982},
         {100, 400, 2.17, 0, 0.0063, 1.045}},
        {{1, 60, 7.074, 0, 0.0055, 0.9262}, {110, 330, 7.94, 0, 0.0001, 1.733},
         {100, 400, 8.62, 0, 0.0027, 1.15}},
        {{50, 100, 3.66, 0, 0.0044, 1.3515}, {220, 300, 5.27, 0, 2.22e-17, 7.3413},
         {300, 400, 5.27, 0, 0.0003, 2.0298}, {400, 450, 5.27, 0, 49.8726, 0},
         {100, 400, 3.1575, 0, 0.001675, 1.32775}},
        {{1, 40, 3.62, 0, 0.0051, 0.8422}},
        {{1, 40, 2.08, 0, 0.0009, 0.82}},
        {{1, 40, 4.83, 0, 0.0108, 1.3969}},
        {{1, 100, 1, 0, 1e7, 0}},
        {{1, 10, 3, 0, 0.00015, 2.52}},
        {{1, 10, 15, -0.1, 0.035, 1.63}},
        {{1, 10, 30, -0.4, 0.15, 1.3}}};
    /* clang-format on */
    return laws[material];
}

/* The first range that holds the frequency, up to float32's rounding, or else the nearest. */
RG_KERNEL const itu_law *find_itu_law(int material, double gigahertz, bool *holds) {
    const itu_law *laws = itu_laws(material), *nearest = laws;
    double least_gap = 1e300;
    for (int k = 0; k < ITU_MOST_RANGES && laws[k].high > 0; k++) {
        double gap = gigahertz < laws[k].low ? laws[k].low - gigahertz : gigahertz - laws[k].high;
        *holds = gap <= 1e-7 * gigahertz;
        if (*holds)
            return &laws[k];
        nearest = gap < least_gap ? &laws[k] : nearest;
        least_gap = gap < least_gap ? gap : least_gap;
    }
    return nearest;
}

#endif
