/* Our own elementary functions against libm's, in float32. */
#include "harness.h"
#include "math/elementary.h"

static void they_are_within_a_few_roundings(void) {
    for (int i = 0; i < 100000; i++) {
        float a = (float)uniform(-87, 88), turns = (float)uniform(-3, 3), sine, cosine;
        float x = (float)(uniform(-1, 1) * exp2(below(60) - 30)), y = (float)uniform(-1, 1);
        CHECK_NEAR(exponential(a) / exp((double)a), 1, 2 * FLT_EPSILON);
        CHECK_NEAR(angle_of(y, x) / atan2((double)y, x), 1, 3 * FLT_EPSILON);
        sine_cosine_of_turns(turns, &sine, &cosine);
        CHECK_NEAR(sine, sin(2 * RG_PI * turns), FLT_EPSILON);
        CHECK_NEAR(cosine, cos(2 * RG_PI * turns), FLT_EPSILON);
    }
}

static void their_limits_are_as_stated(void) {
    CHECK(exponential(0) == 1 && exponential(NAN) == 0);
    CHECK(exponential(-INFINITY) == 0 && exponential(INFINITY) == INFINITY);
    CHECK(angle_of(0, 0) == 0 && angle_of(0, -1) == (float)RG_PI &&
          angle_of(-0.F, -1) == -(float)RG_PI);
}

void run_tests(void) {
    RUN(they_are_within_a_few_roundings);
    RUN(their_limits_are_as_stated);
}
