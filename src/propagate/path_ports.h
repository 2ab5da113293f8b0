/* The ports of the kernels that evaluate paths, besides those of mirror_ports.h. */
#ifndef RG_PROPAGATE_PATH_PORTS_H
#define RG_PROPAGATE_PATH_PORTS_H

#include "propagate/mirror_ports.h"
#include "raygrad/paths.h"

enum { TRANSFER_TX = PATH_DIRECTION, TRANSFER_RX, TRANSFER_INTERACTIONS };
enum {
    TRANSFER_TARGET = PATH_PORTS_END,
    TRANSFER_TX_VELOCITY,
    TRANSFER_RX_VELOCITY,
    TRANSFER_SHAPE_VELOCITY,
    TRANSFER_MATRIX,
    TRANSFER_TAU,
    TRANSFER_DEPARTURE,
    TRANSFER_ARRIVAL,
    TRANSFER_DOPPLER,
    TRANSFER_VERTICES
};
enum { TRANSFER_THIN_WALLS };

enum { TRANSPARENT_MATERIAL, TRANSPARENT_FLAG };

#endif
