#include "walls.h"

void make_materials(example *e) {
    static int32_t offsets[] = {0, 1, 2}, counts[] = {1, 2, 3};
    static const char *const by_layer[] = {"eps_r", "sigma", "mu_r", "thickness"};
    static const double lows[] = {1.5, 0.002, 0.8, 0.02}, highs[] = {6, 0.02, 1.5, 0.2};
    bool stacked = e->call.precision == RG_FLOAT64 || e->call.arrays[0].shape[0] == 1;
    for (int k = 0; k < 4; k++) {
        named(e, by_layer[k])->shape[0] = stacked ? 5 : 3;
        refill(e, by_layer[k], lows[k], highs[k]);
    }
    *named(e, "offset") = stacked ? RG_ARRAY(offsets, 3) : RG_NO_ARRAY;
    *named(e, "count") = stacked ? RG_ARRAY(counts, 3) : RG_NO_ARRAY;
    refill(e, "gain", 0.8, 1.1);
    refill(e, "frequency", 2e8, 4e8);
}

static void make_walls(example *e) {
    make_materials(e);
    refill(e, "material_id", -0.2, 3.2);
}

static void make_media(example *e) {
    refill(e, "cos_theta", -1, 1);
    refill(e, "frequency", 2e8, 4e8);
    refill(e, "sigma", 0.002, 0.02);
    refill(e, "thickness", 0.02, 0.2);
}

static void make_stacks(example *e) {
    make_walls(e);
    refill(e, "cos_theta", -1, 1);
}

static void make_steps(example *e) {
    make_walls(e);
    if (e->call.options[0])
        *named(e, "gain") = RG_NO_ARRAY; /* it does not change what passes through */
}

static void make_sequences(example *e) {
    make_walls(e);
    refill(e, "tx_power", 0.5, 2);
    *named(e, "gain") = RG_NO_ARRAY;
}

/* Clamping lets frequencies out of range. */
static void pick_itu_materials(example *e) {
    refill(e, "material", 17, 19);
    refill(e, "frequency", e->call.options[0] ? 1e8 : 1e9, 1e10);
}

const recipe wave_recipes[] = {
    {"fresnel", 0xf12634b3, NULL, NULL, make_media},
    {"layer_stack", 0x25f117d5, NULL, "L5M3", make_stacks},
    {"jones_step", 0x8f83c59c, NULL, "L5M3", make_steps, 10001},
    {"transmission_sequence", 0x744de4c3, NULL, "L5M3D3", make_sequences, 3001},
    {"itu_properties", 0x737d2c95, NULL, NULL, pick_itu_materials},
    {NULL},
};
