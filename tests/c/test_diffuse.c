/* The lobes and the polarization of diffuse scattering, in float64. */
#define RG_DOUBLE 1
#include "harness.h"
#include "wave/formulas/diffuse.h"

static vec3 random_direction(void) {
    double v[3];
    for (int k = 0; k < 3; k++)
        v[k] = uniform(-1, 1);
    return normalize(from_array(v)).unit;
}

static roughness random_roughness(int trial) {
    roughness m = {1, uniform(0.1, 0.9)};
    m.forward_share = uniform(0, 1);
    m.exponents[FORWARD_LOBE] = trial % 4 == 3 ? 100 : trial % 4 * (1 + below(6));
    m.exponents[BACKWARD_LOBE] = below(9);
    return m;
}

/* The midpoint rule, over the whole sphere: nothing may pass the wall. */
static void lobes_integrate_to_one(void) {
    enum { ZENITHS = 400, AZIMUTHS = 96 };
    for (int trial = 0; trial < 12; trial++) {
        roughness m = random_roughness(trial);
        vec3 arriving = random_direction();
        double total = 0;
        for (int i = 0; i < ZENITHS; i++)
            for (int j = 0; j < AZIMUTHS; j++) {
                double theta = (i + 0.5) * RG_PI / ZENITHS, phi = 2 * RG_PI * j / AZIMUTHS;
                vec3 leaving = make3(sin(theta) * cos(phi), sin(theta) * sin(phi), cos(theta));
                total += diffuse_lobe(&m, arriving, leaving, make3(0, 0, 1)) * sin(theta);
            }
        CHECK_NEAR(total * 2 * RG_PI * RG_PI / (ZENITHS * AZIMUTHS), 1, 5e-4);
    }
}

static void a_diverted_field_keeps_its_size_and_crosses_its_share(void) {
    for (int trial = 0; trial < 100; trial++) {
        vec3 mirrored = random_direction(), leaving = random_direction();
        vec3 pivot = normalize(cross(mirrored, leaving)).unit;
        double share = uniform(0, 1);
        vec3 v = divert_vector(pivot, mirrored, leaving, share);
        vec3 w = divert_vector(cross(mirrored, pivot), mirrored, leaving, share);
        CHECK_NEAR(dot(v, pivot), sqrt(1 - share), 1e-12);
        CHECK_NEAR(dot(v, cross(leaving, pivot)), sqrt(share), 1e-12);
        CHECK_NEAR(dot(cross(v, w), leaving), 1, 1e-12);
    }
}

static double scattered_along(roughness m, const vec3 *v, double h, const vec3 *steps) {
    vec3 at[4];
    for (int k = 0; k < 4; k++)
        at[k] = normalize(add_scaled(v[k], steps[k], h)).unit;
    m.forward_share += h;
    m.cross_share -= 2 * h;
    return diffuse_lobe(&m, at[0], at[1], at[2]) +
           dot(divert_vector(at[3], at[0], at[1], m.cross_share), v[4]);
}

static void adjoints_match_central_differences(void) {
    for (int trial = 0; trial < 200; trial++) {
        roughness m = random_roughness(trial);
        vec3 v[5], steps[4], grads[4] = {zero3(), zero3(), zero3()};
        for (int k = 0; k < 5; k++)
            v[k] = random_direction();
        double by_cross = 0, h = 1e-6;
        double slope = diffuse_lobe_vjp(&m, v[0], v[1], v[2], 1, &grads[0], &grads[1], &grads[2]);
        grads[3] = divert_vector_vjp(v[3], v[0], v[1], m.cross_share, v[4], &grads[0], &grads[1],
                                     &by_cross);
        slope -= 2 * by_cross;
        for (int k = 0; k < 4; k++) {
            steps[k] = cross(v[k], random_direction());
            slope += dot(grads[k], steps[k]);
        }
        double difference = scattered_along(m, v, h, steps) - scattered_along(m, v, -h, steps);
        CHECK_NEAR(slope, difference / (2 * h), 1e-6 * (1 + fabs(slope)));
    }
}

void run_tests(void) {
    RUN(lobes_integrate_to_one);
    RUN(a_diverted_field_keeps_its_size_and_crosses_its_share);
    RUN(adjoints_match_central_differences);
}
