#ifndef RG_MESH_CHECK_H
#define RG_MESH_CHECK_H

#include "base/array.h"
#include "raygrad/mesh.h"

#include <math.h>

typedef struct rg_bounds {
    double low[3], high[3];
} rg_bounds;

static inline rg_bounds rg_empty_bounds(void) {
    return (rg_bounds){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
}

/* Bounds `count` points. False if a coordinate is not finite or is over the limit. */
typedef bool rg_bound_function(const void *points, int64_t count, rg_bounds *bounds);

/* For a real array [V, 3], or any other shape if `bounds` is NULL. Sets `bounds` on success. */
rg_status rg_check_coordinates(const rg_array *array, const char *name, rg_bounds *bounds);

rg_status rg_check_mesh(const rg_mesh *mesh, rg_dtype precision, rg_bounds *bounds,
                        double to_world[16]);

#endif
