#include "../example.h"

#include "raygrad/flame.h"

#include <string.h>

/* p + sin(2 pi x) / 16 along x, and a random number over 4 along y. Only the second list, from the
 * sixth instruction on, has the slopes. */
static const int32_t code[][5] = {
    {RG_FLAME_CONSTANT, 7, 0, 0, 2},   {RG_FLAME_SINE_COSINE, 16, 0, 17, 0},
    {RG_FLAME_SCALE_ADD, 4, 16, 0, 0}, {RG_FLAME_RANDOM, 18, 0, 0, 2},
    {RG_FLAME_SCALE_ADD, 5, 18, 1, 1}, {RG_FLAME_SCALE, 6, 2, 0, 3},
    {RG_FLAME_SCALE_ADD, 7, 17, 7, 4}, {RG_FLAME_SHIFT, 7, 7, 0, 3},
    {RG_FLAME_CONSTANT, 11, 0, 0, 3},  {RG_FLAME_CONSTANT, 15, 0, 0, 3},
    {RG_FLAME_CONSTANT, 8, 0, 0, 2},   {RG_FLAME_CONSTANT, 9, 0, 0, 2},
    {RG_FLAME_CONSTANT, 10, 0, 0, 2},  {RG_FLAME_CONSTANT, 12, 0, 0, 2},
    {RG_FLAME_CONSTANT, 13, 0, 0, 2},  {RG_FLAME_CONSTANT, 14, 0, 0, 2}};
static const double constants[] = {1.0 / 16, 0.25, 0, 1, 3.14159265358979323846 / 8};

enum { PLAIN = 6, LINEARIZED = 16, OTHERS = RG_FLAME_CALLBACK - RG_FLAME_CONSTANT };

static int64_t chains_of(const example *e) { return e->rows / 10 + 1; }

static void replace(example *e, const char *name, int64_t rows, double low, double high) {
    rg_array *array = named(e, name);
    array->shape[0] = rows;
    *array = filled(*array, low, high);
}

/* Without `is_smooth`, one iterator goes on through every other instruction. */
static void make_system(example *e, bool is_smooth) {
    bool is_second = e->call.options[1] != 0; /* whose seed is 1 */
    replace(e, "code", LINEARIZED + PLAIN + OTHERS, 0, 1);
    int32_t(*lines)[5] = named(e, "code")->data, (*programs)[4] = named(e, "programs")->data;
    memcpy(lines, code, sizeof code);
    memcpy(lines + LINEARIZED, code, sizeof *code * PLAIN);
    for (int32_t k = 0; k < OTHERS; k++) {
        bool is_constant = k <= RG_FLAME_INTO || k == RG_FLAME_RANDOM;
        int32_t target = k % 3 == 2 && k > RG_FLAME_ADD ? 4 + k / 3 % 3 : 16 + k % 2;
        int32_t line[5] = {k, target, 16 + (k + 1) % 2,
                           k == RG_FLAME_SINE_COSINE ? 18 : k % 6 + (k % 6 > 2),
                           is_constant ? 1 : 5};
        memcpy(lines[LINEARIZED + PLAIN + k], line, sizeof line);
    }
    for (int k = 0; k < 5; k++) {
        int32_t range[4] = {0, k % 2 ? 0 : PLAIN, 0, k % 2 ? 0 : LINEARIZED};
        if (k == 1 && !is_smooth)
            range[0] = LINEARIZED, range[1] = LINEARIZED + PLAIN + OTHERS;
        memcpy(programs[k], range, sizeof range);
        rg_write_real(named(e, "constants")->data, e->call.precision, k, constants[k]);
    }
    refill(e, "maps", -0.35, 0.35);
    refill(e, "color_index", 0.1, 0.9);
    refill(e, "color_speed", 0.2, is_smooth ? 0.9 : 1.8);
    replace(e, "moves", is_second ? 1 : 5, 0, 1);
    for (int k = 10; k < 15 && !is_second; k++) /* a dead end */
        rg_write_real(named(e, "moves")->data, e->call.precision, k, 0);
    set_option(e, "chains", (double)chains_of(e));
    set_option(e, "entropy", 0.1);
    set_option(e, "warmup", 2);
    set_option(e, "burn_in", 12);
    set_option(e, "final_chance", is_second ? 0.7 : 0);
}

static void make_points(example *e) {
    make_system(e, true);
    *named(e, "offsets") = RG_NO_ARRAY;
    set_option(e, "count", (double)e->rows);
    set_option(e, "most_steps", 14); /* so that some chains give up */
}

static void make_sums(example *e) {
    make_system(e, false);
    int64_t chains = chains_of(e);
    int projection = (int)(e->rows + e->call.precision + 2 * (int64_t)e->call.options[1]) % 5;
    int layers = projection == RG_FLAME_VOXELS ? 2 : 1;
    refill(e, "origin", -1.5, -1);
    refill(e, "axes", 0.1, 1);
    refill(e, "lens", 0.1, 0.5);
    replace(e, "earlier_sums", 4 * 5 * layers + 1, 0, 1000);
    replace(e, "earlier_state", chains, -1, 1);
    replace(e, "earlier_phase", chains, -3, 6);
    if (e->call.options[1] != 0)
        *named(e, "earlier_state") = *named(e, "earlier_phase") = RG_NO_ARRAY;
    set_option(e, "steps", 20);
    set_option(e, "projection", projection);
    set_option(e, "rows", 4);
    set_option(e, "columns", 5);
    set_option(e, "layers", layers);
}

static void make_picture(example *e) {
    replace(e, "sums", (e->rows + 6) / 7 * 7 + 1, 0, 1 << 22);
    int32_t *halves = named(e, "sums")->data;
    for (int64_t i = 1; i < rg_element_count(named(e, "sums")); i += 2)
        halves[i] = i % 97 == 0;
    set_option(e, "columns", 7);
    set_option(e, "gain", 0.2);
    set_option(e, "gamma", 2.2);
    set_option(e, "gamma_threshold", 0.1);
    set_option(e, "vibrancy", 0.8);
    set_option(e, "background_green", 0.3);
}

const recipe flame_recipes[] = {
    {"flame_points", 0x7362efd8, NULL, "K5P4R5I1Q5O1", make_points, 3000},
    {"flame_accumulate", 0x9c559e8c, NULL, "K5P4R5I1Q5M1C1", make_sums, 3000},
    {"flame_develop", 0x9d1ed7da, NULL, "S1", make_picture, 3000},
    {NULL},
};
