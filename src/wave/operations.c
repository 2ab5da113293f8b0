#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(fresnel) X(layer_stack) X(jones_step) X(transmission_sequence) X(itu_properties)
/* clang-format on */

RG_AREA(wave, OPERATIONS);
