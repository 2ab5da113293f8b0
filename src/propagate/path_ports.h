/* The ports of the kernels that evaluate paths, besides those of mirror_ports.h. */
#ifndef RG_PROPAGATE_PATH_PORTS_H
#define RG_PROPAGATE_PATH_PORTS_H

#include "propagate/mirror_ports.h"
#include "raygrad/paths.h"
#include "wave/diffraction.h"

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
    TRANSFER_EDGE_VALID,
    TRANSFER_EDGE_FIELDS
};
enum { TRANSFER_THIN_WALLS, TRANSFER_TRANSMISSION };

/* The kernels for a path's images and vertices reuse the ports that they have no need of. Arrays
 * about edges have no rows without wedges. Those that the diffraction kernel reads or writes by row
 * have each value three times, once for each polarization. */
enum { TRANSFER_EDGE_RAYS = PATH_PLANE_NORMALS, TRANSFER_VERTICES = TRANSFER_MATRIX };
enum { TRANSFER_SOURCE_IMAGE = TRANSFER_TAU, TRANSFER_TARGET_IMAGE = TRANSFER_ARRIVAL };
enum { UNFOLD_WEDGE_IDS = TRANSFER_TARGET, UNFOLD_WEDGES, UNFOLD_IMAGES = UNFOLD_WEDGES + 4 };
enum { FOLD_EDGE_POINTS = TRANSFER_TARGET };

/* The stage that diffracts has the diffraction kernel's ports, but these for some that it lacks. */
enum { EDGE_PRIM0 = DIFFRACTION_MIRROR_POINT, EDGE_PRIM1, EDGE_FACE_MATERIAL };
enum { EDGE_INTERACTIONS = DIFFRACTION_ACTIVE, EDGE_PRIMITIVES = DIFFRACTION_FRACTIONS };

rg_status rg_diffract_paths(const rg_job *job, rg_arena *arena);

enum { TRANSPARENT_MATERIAL, TRANSPARENT_SOLID, TRANSPARENT_FLAG };

#endif
