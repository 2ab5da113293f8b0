/* The ports of the kernels that evaluate scattered paths. */
#ifndef RG_PROPAGATE_DIFFUSE_PORTS_H
#define RG_PROPAGATE_DIFFUSE_PORTS_H

#include "propagate/mirror_ports.h"
#include "raygrad/diffuse_paths.h"

/* Where a path is split: after the ports of mirror_ports.h, of which it needs the faces'. */
enum { SPLIT_RX = PATH_PORTS_END, SPLIT_PATCHES, SPLIT_RECEIVERS, SPLIT_RX_VELOCITY };
enum { SPLIT_SHAPE_VELOCITY = SPLIT_RX_VELOCITY + 1, SPLIT_POINT, SPLIT_VELOCITY, SPLIT_AREA };

/* Where its parts are joined again. Each part has these values, as has the whole. */
enum { PART_TRANSFER, PART_TAU, PART_DEPARTURE, PART_ARRIVAL, PART_DOPPLER, PART_PORTS };
enum { SCATTER_SLOT, SCATTER_MATERIAL, SCATTER_PATCHES, SCATTER_AREA };
enum {
    SCATTER_DIFFUSE = MATERIAL_PORTS_END,
    SCATTER_HEAD,
    SCATTER_TAIL = SCATTER_HEAD + PART_PORTS
};
enum { SCATTER_WHOLE = SCATTER_TAIL + PART_PORTS };

/* The vertices, with a row for each. */
enum { MERGE_SLOT, MERGE_TAU, MERGE_POINT, MERGE_HEAD, MERGE_TAIL, MERGE_WHOLE };

#endif
