/* Raises a receiver to the best height nearby, from a different start in each lane. It first checks
 * the model against known values and differences, and fails if they disagree. */
#include "two_ray.h"

#include <stdio.h>

static double decibels(const radio_link *link, int polarization) {
    radio_link unused;
    real gain = two_ray_gain(link, polarization, &unused);
    return 10 * log10(LANE(gain, 0));
}

static bool is_near(const char *what, double value, double expected, double tolerance) {
    bool near = fabs(value - expected) <= tolerance;
    if (!near)
        printf("%s is %.6g, not %.6g\n", what, value, expected);
    return near;
}

/* `input` is a member of `link`. The step is short against a lobe, and long against rounding. */
static bool matches_difference(const char *what, radio_link *link, real *input, real slope,
                               double step) {
    real middle = *input;
    double gain = pow(10, decibels(link, TM) / 10), sides[2];
    for (int k = 0; k < 2; k++) {
        *input = middle + R(k ? step : -step);
        sides[k] = decibels(link, TM);
    }
    *input = middle;
    double expected = (sides[1] - sides[0]) / (2 * step);
    return is_near(what, 10 / log(10) * LANE(slope, 0) / gain, expected, 0.01 * fabs(expected));
}

static bool model_is_right(void) {
    radio_link link = link_over_concrete(R(1.5)), metal = link, grad;
    metal.ground.sigma = R(INFINITY);
    (void)two_ray_gain(&link, TM, &grad);
    return is_near("vertical over concrete", decibels(&link, TM), -79.5794, 1e-3) &&
           is_near("horizontal over concrete", decibels(&link, TE), -77.8250, 1e-3) &&
           is_near("vertical over metal", decibels(&metal, TM), -103.6907, 1e-3) &&
           is_near("horizontal over metal", decibels(&metal, TE), -77.3628, 1e-3) &&
           matches_difference("dB by height", &link, &link.target_height, grad.target_height,
                              2e-3) &&
           matches_difference("dB by mast", &link, &link.source_height, grad.source_height, 1e-2) &&
           matches_difference("dB by distance", &link, &link.distance, grad.distance, 0.1) &&
           matches_difference("dB by hertz", &link, &link.frequency, grad.frequency, 1e6) &&
           matches_difference("dB by eps_r", &link, &link.ground.eps_r, grad.ground.eps_r, 0.1);
}

int main(void) {
    if (!model_is_right())
        return 1;
    radio_link link = link_over_concrete(R(1.4) + R(0.45) * RG_CONVERT(lane_numbers(), real)), grad;
    for (int step = 0; step < 100; step++) {
        real gain = two_ray_gain(&link, TM, &grad);
        link.target_height += R(0.003) * grad.target_height / gain;
    }
    printf("%d-bit reals in %d lanes: %.2f dB at", 8 * RG_SCALAR_BYTES, RG_LANES,
           decibels(&link, TM));
    for (int lane = 0; lane < RG_LANES; lane++)
        printf(" %.3f m", (double)LANE(link.target_height, lane));
    printf("\n");
    return 0;
}
