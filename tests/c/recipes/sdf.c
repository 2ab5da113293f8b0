#include "../example.h"

enum { MAX_STEPS, RELAXATION, EPS_HIT, EXACT };

/* Bumpy balls. In float32 they overstate distance, so that steps are bisected. In float64 they
 * understate it and the tolerance is tiny, so that t is smooth enough for differences. */
static void make_balls(example *e) {
    bool is_double = e->call.precision == RG_FLOAT64;
    rg_array *values = named(e, "values"), *sides = named(e, "scale");
    const int64_t *shape = values->shape;
    for (int64_t i = 0; i < rg_element_count(values); i++) {
        double square = 0;
        for (int64_t axis = 3, rest = i; axis > 0; rest /= shape[axis--]) {
            double x = (double)(rest % shape[axis]) / (double)(shape[axis] - 1) - 0.5;
            square += x * x;
        }
        double distance = sqrt(square) - 0.35 + uniform(-0.03, 0.03);
        rg_write_real(values->data, values->dtype, i, distance * (is_double ? 1 : 4));
    }
    *sides = filled(*sides, 1.8, 2.5);
    if (e->call.options[EXACT] == (double)is_double)
        *named(e, "only_grid") = RG_NO_ARRAY;
    if (is_double) {
        e->call.options[MAX_STEPS] = 2000;
        e->call.options[EPS_HIT] = 1e-13;
    }
}

const recipe sdf_recipes[] = {
    {"sdf_intersect", 0x1f196a40, NULL, "G3X5Y6Z7", make_balls},
    {"sdf_visible", 0xa426a0d6, NULL, "G3X5Y6Z7", make_balls},
    {NULL},
};
