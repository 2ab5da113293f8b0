#include "../example.h"

/* Two tables of two zeniths and three azimuths, or one of three and two. */
static void make_antennas(example *e) {
    static int32_t spans[] = {0, 3, 3, 4, 8, 2, 5, 3};
    static int32_t kinds[] = {0, 2, 1, 1, 2, 2, 3, 1, 4, 2, 3, 2, 2, 1, 4, 1, 5, 2};
    bool is_second = e->call.options[0] > 1;
    named(e, "span")->data = spans;
    named(e, "kind")->data = kinds;
    named(e, "tables")->shape[0] = is_second ? 6 : 12;
    refill(e, "tables", -1, 1);
    e->call.options[0] = is_second ? 3 : 1;
    e->call.options[2] = is_second ? 2 : 3;
}

/* Slow enough for differences to follow the phase, though not with the steps that they take in a
 * frequency. The Python tests check that derivative. */
static void make_slow_waves(example *e) {
    refill(e, "frequency", 2, 3);
    refill(e, "tau", 0, 1);
    e->call.options[0] = 3;
    e->call.options[1] = 0.3;
    if (e->call.precision == RG_FLOAT32)
        *named(e, "first") = RG_NO_ARRAY;
}

/* Six links, of which the third is empty. */
static void make_links(example *e) {
    int32_t *offsets = named(e, "offsets")->data;
    static const int eighths[] = {0, 1, 3, 3, 4, 6, 8};
    for (int k = 0; k < 7; k++)
        offsets[k] = (int32_t)(e->rows * eighths[k] / 8);
    double *options = e->call.options;
    options[0] = 3;
    options[1] = options[2] = options[3] = 2;
    if (e->call.precision == RG_FLOAT64) { /* two groups of columns */
        named(e, "a")->shape[1] = 36;
        refill(e, "a", -1, 1);
    }
    options[4] = options[5] ? 0.7 : 0;
    refill(e, "delay", 0, 1);
}

/* One index takes either a value or the fill. */
static void make_places(example *e) {
    int32_t *index = named(e, "index")->data;
    int64_t count = named(e, "index")->shape[0];
    for (int64_t i = 2; i < count; i += 5)
        index[i] = -1;
    e->without_effect = count == 1 ? "values fill" : NULL;
}

static void make_long_waves(example *e) { refill(e, "frequency", 2e8, 4e8); }

const recipe radio_recipes[] = {
    {"antenna_fields", 0x3bce9f31, NULL, "D4E9", make_antennas, 23001},
    {"element_positions", 0x4a9fb2a6, NULL, "D4", make_long_waves, 3001},
    {"couple_antennas", 0x18e25645, NULL, "B2A3", NULL, 12001},
    {"direction_angles", 0x4d607d73, NULL, NULL, NULL, 3001},
    {"baseband", 0x690af735, NULL, "S2", make_slow_waves, 12001, "frequency"},
    {"sum_channel", 0xdc826b0c, NULL, "S8L7F9", make_links, 3001},
    {"normalize_links", 0x068c5cfb, NULL, "F3L4", NULL, 23001},
    {"place_values", 0x6ac20998, NULL, "E9", make_places},
    {NULL},
};
