#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(scattering_table_eval) X(scattering_distribution) X(scattering_table_sample) \
    X(scattering_table_pdf) X(scattering_ensemble) X(chain_ensemble) X(patch_integral) \
    X(chain_realization) \
    X(antenna_fields) X(couple_antennas) X(direction_angles) X(baseband) X(sum_channel) \
    X(normalize_links) X(place_values) X(element_positions) \
    X(fresnel) X(layer_stack) X(jones_step) X(transmission_sequence) X(itu_properties) \
    X(transition_function) X(wedge_coefficient) X(wedge_normals) X(wedge_field) X(wedge_chain_field)
/* clang-format on */

RG_AREA(wave, OPERATIONS);
