#include "raygrad/acoustics.h"
#include "../example.h"

static void keep_one_band(example *e, const char *name) {
    rg_array *array = named(e, name);
    array->shape[array->ndim - 1] = 1;
}

static void make_walls(example *e) {
    refill(e, "absorption", 0.05, 0.5);
    refill(e, "scattering", 0.1, 0.6);
    refill(e, "impedance", 0.1, 0.6);
    refill(e, "air_loss", 0.01, 0.1);
    set_option(e, "sound_speed", 3);
}

static void keep_one_band_of_walls(example *e) {
    static const char *const names[] = {"absorption", "scattering", "impedance", "air_loss"};
    for (int k = 0; k < 4; k++)
        keep_one_band(e, names[k]);
}

static void make_frequencies(example *e) { refill(e, "frequency", 0, 2e4); }

static void make_shoebox(example *e) {
    make_walls(e);
    refill(e, "size", 1, 2);
    refill(e, "sources", 0.1, 0.4);
    refill(e, "microphones", 0.6, 0.9);
    named(e, "microphones")->shape[0] = RG_MIN(e->rows, e->rows / 50 + 1);
    set_option(e, "jitter", 0.05);
    if (e->call.options[0] > 3)
        keep_one_band_of_walls(e);
}

/* Long edges along the axes, which leave most directions open. */
static void make_sound_paths(example *e) {
    make_walls(e);
    set_option(e, "sound_speed", 300);
    static const char *const names[] = {"start", "end", "n0", "n1"};
    for (int64_t wedge = 0; wedge < named(e, "start")->shape[0]; wedge++) {
        double x = uniform(-1, 1), y = uniform(-1, 1), a = uniform(0.2, 1), b = uniform(-1, 1);
        double values[4][3] = {{-30, x, y}, {30, x, y}, {0, a, b}, {0, -a - 0.3 * b, 0.3 * a - b}};
        for (int k = 0; k < 12; k++)
            rg_write_real(named(e, names[k / 3])->data, e->call.precision,
                          3 * wedge + (k + wedge) % 3, values[k / 3][k % 3]);
    }
    static const int32_t codes[] = {RG_NO_INTERACTION, RG_REFLECTION, RG_REFLECTION,
                                    RG_DIFFRACTION};
    refill(e, "interactions", 0, 3.9);
    int32_t *kinds = named(e, "interactions")->data;
    for (int64_t i = 0; i < rg_element_count(named(e, "interactions")); i++)
        kinds[i] = codes[kinds[i]];
}

static void make_tail(example *e) {
    make_walls(e);
    refill(e, "sources", -0.5, -0.4);
    refill(e, "microphones", -0.5, -0.4);
    refill(e, "source_table", 10, 30);
    refill(e, "microphone_table", 10, 30);
    refill(e, "source_omni", 0.5, 1);
    refill(e, "microphone_omni", 0.5, 1);
    set_option(e, "rays", (double)e->rows + 1);
    set_option(e, "max_bounces", e->rows > 1000 ? 1 : 10);
    set_option(e, "max_order", 1);
    set_option(e, "bins", 5);
    set_option(e, "interval", 0.3);
}

static void make_tail_in_box(example *e) {
    make_tail(e);
    refill(e, "size", 1, 2);
    refill(e, "sources", 0, 1);
    refill(e, "microphones", 0, 1);
}

static void make_walk(example *e) {
    refill(e, "sources", -0.5, -0.4);
    set_option(e, "rays", (double)e->rows + 1);
    set_option(e, "max_bounces", 5);
    set_option(e, "materials", 3);
}

/* A box in float64, and a walk's visits in float32. */
static void make_absorbers(example *e) {
    make_walls(e);
    refill(e, "size", 1, 2);
    e->without_effect = "scattering";
    *named(e, e->call.precision == RG_FLOAT64 ? "visits" : "size") = RG_NO_ARRAY;
}

/* The broadcast variant has one band. Many rows make more links than one batch holds. */
static void make_pulses(example *e) {
    if (e->call.options[0] > 1) {
        *named(e, "quadrature") = RG_NO_ARRAY;
        keep_one_band(e, "amplitude");
        keep_one_band(e, "energy");
    }
    set_option(e, "sources", 2);
    set_option(e, "microphones", 3);
    set_option(e, "samples", e->rows > 3001 ? 12001 : 150);
    set_option(e, "sample_rate", e->call.precision == RG_FLOAT32 ? 16000 : 400);
    set_option(e, "bin_samples", 32);
    refill(e, "delay", 0, 1.3 * e->call.options[2] / e->call.options[3]);
    refill(e, "energy", 0.5, 2);
}

/* The filters of float64 reach less far than the signals. */
static void make_signals(example *e) {
    set_option(e, "sample_rate", e->call.precision == RG_FLOAT32 ? 16000 : 1000);
}

static void make_decays(example *e) {
    set_option(e, "sample_rate", e->call.precision == RG_FLOAT32 ? 2500 : 500);
    rg_array *bands = named(e, "bands");
    double level = 1;
    for (int64_t i = 0; i < rg_element_count(bands); i++) {
        level = i % e->rows ? level * (1 - 2.0 / (double)(e->rows + 2)) : 1;
        rg_write_real(bands->data, bands->dtype, i,
                      level * rg_read_real(bands->data, bands->dtype, i));
    }
}

const recipe acoustics_recipes[] = {
    {"air_loss", 0x9d005680, NULL, NULL, make_frequencies, 3001},
    {"shoebox_paths", 0xc41f47c3, NULL, "T2M3K7", make_shoebox, 15001},
    {"sound_paths", 0x0540dbc5, &scene_fixture, "B3M3K7X6O2", make_sound_paths, 1100},
    {"sound_pattern", 0xac37e1e4, NULL, "K7D4H3A5", NULL, 3001},
    {"late_energy", 0x4f05dedc, &scene_fixture, "T2R3M3K7H3A2I2D3", make_tail, 66001,
     "scattering vertices transforms"},
    {"shoebox_late_energy", 0x5ce0f23f, NULL, "T2R3M3K7H3A2I2D3", make_tail_in_box, 3001,
     "scattering size"},
    {"diffuse_walk", 0x36f361c6, &scene_fixture, "T2M3", make_walk, 3001},
    {"reverberation_times", 0xcc5344cb, NULL, "M3V4K7", make_absorbers, 100},
    {"render_sound", 0x14b397a3, NULL, "K7T2R3L6J4", make_pulses, 5001},
    {"split_bands", 0x838c2c22, NULL, "L3", make_signals, 30001},
    {"measure_decay", 0x7b70f239, NULL, "L3K2", make_decays, 3001},
    {NULL},
};
