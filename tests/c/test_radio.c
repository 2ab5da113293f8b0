/* The typed functions of radio.h, chained from one path to a channel. */
#include "example.h"
#include "raygrad/radio.h"

static void a_dipole_link_has_its_gain_and_phase(void) {
    rg_context *context = roomy_context();
    double direction[] = {0, 2, 0}, zeros[] = {0, 0, 0}, offset[] = {0, 0.25, 0}, field[4];
    int32_t first[] = {0}, span[] = {0, 1}, kind[] = {RG_PATTERN_DIPOLE, 2};
    rg_antenna_fields antenna = {.direction = RG_ARRAY(direction, 1, 3),
                                 .device = RG_ARRAY(first, 1),
                                 .orientation = RG_ARRAY(zeros, 1, 3),
                                 .span = RG_ARRAY(span, 1, 2),
                                 .kind = RG_ARRAY(kind, 1, 2),
                                 .offset = RG_ARRAY(offset, 1, 3),
                                 .slant = RG_ARRAY(zeros, 1),
                                 .field = RG_ARRAY(field, 1, 1, 2, 2),
                                 .antennas = 1,
                                 .zeniths = 2,
                                 .azimuths = 1};
    OK(rg_radio_antenna_fields(&antenna, context));
    CHECK_NEAR(field[1], sqrt(1.5), 1e-15); /* a quarter of a wave ahead */

    double transfer[8] = {2}, a[2];
    rg_antenna_coupling coupling = {RG_ARRAY(transfer, 1, 2, 2, 2), antenna.field, antenna.field,
                                    RG_ARRAY(a, 1, 1, 2)};
    OK(rg_radio_couple_antennas(&coupling, context));
    CHECK_NEAR(a[0], -3, 1e-15);

    double tau[] = {0.25}, doppler[] = {1}, frequency[] = {2}, delay[1], shifted[4];
    rg_baseband baseband = {.a = coupling.a,
                            .tau = RG_ARRAY(tau, 1),
                            .doppler = RG_ARRAY(doppler, 1),
                            .frequency = RG_ARRAY(frequency, 1),
                            .delay = RG_ARRAY(delay, 1),
                            .coefficient = RG_ARRAY(shifted, 1, 2, 2),
                            .time_steps = 2,
                            .interval = 0.25};
    baseband.frequency.ndim = 0;
    OK(rg_radio_baseband(&baseband, context));

    double points[] = {1}, response[4];
    rg_channel_sum sum = {.a = baseband.coefficient,
                          .delay = baseband.delay,
                          .offsets = RG_ARRAY(span, 2),
                          .points = RG_ARRAY(points, 1),
                          .response = RG_ARRAY(response, 2, 1, 2),
                          .receivers = 1,
                          .transmitters = 1,
                          .rx_antennas = 1,
                          .tx_antennas = 1};
    OK(rg_radio_sum_channel(&sum, context));

    double energy[] = {2}, scaled[4], expected[] = {0, -1, 1, 0};
    int32_t links[] = {0, 0};
    rg_link_normalization unit = {sum.response, RG_ARRAY(links, 2), RG_ARRAY(energy, 1),
                                  RG_ARRAY(scaled, 2, 1, 2)};
    OK(rg_radio_normalize_links(&unit, context));
    for (int k = 0; k < 4; k++)
        CHECK_NEAR(scaled[k], expected[k], 1e-15);
}

static void an_element_turns_with_its_device(void) {
    int32_t device[] = {0};
    double offset[] = {0, 2, 0}, center[] = {5, 6, 7}, turn[] = {asin(1), 0, 0},
           frequency[] = {299792458}, at[3];
    rg_element_positions element = {RG_ARRAY(device, 1),    RG_ARRAY(offset, 1, 3),
                                    RG_ARRAY(center, 1, 3), RG_ARRAY(turn, 1, 3),
                                    RG_SCALAR(frequency),   RG_ARRAY(at, 1, 3)};
    OK(rg_radio_element_positions(&element, roomy_context()));
    CHECK_NEAR(hypot(at[0] - 3, hypot(at[1] - 6, at[2] - 7)), 0, 1e-14);
}

void run_tests(void) {
    RUN(a_dipole_link_has_its_gain_and_phase);
    RUN(an_element_turns_with_its_device);
}
