/* The ports that the stages of all diffraction operations on a scene have in common. A stage may
 * leave out those that it does not need. */
#ifndef RG_PROPAGATE_DFR_PORTS_H
#define RG_PROPAGATE_DFR_PORTS_H

#include "wave/diffraction.h"
#include "wave/material_arrays.h"

enum { DFR_START, DFR_END, DFR_N0, DFR_N1 };
enum {
    DFR_SOURCE = MATERIAL_PORTS_END,
    DFR_PREFIX_PRIM,
    DFR_SOURCE_POWER,
    DFR_POLARIZATION,
    DFR_SOURCE_FIELD,
    DFR_WEDGE_MATERIALS,
    DFR_PLANE_POINT, /* of each face, if some path may be reflected */
    DFR_PLANE_NORMAL,
    DFR_PLANE_MATERIAL,
    DFR_STATE_SOURCE,
    DFR_STATE_EDGE,
    DFR_STATE_VALID,
    DFR_OWN_PORTS
};

#endif
