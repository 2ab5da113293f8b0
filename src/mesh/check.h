#ifndef RG_MESH_CHECK_H
#define RG_MESH_CHECK_H

#include "base/array.h"
#include "base/buffer.h"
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

/* For a real array [V, 3] on any device, or of any other shape if `bounds` is NULL. On success it
 * bounds the points that are `used`, which has a flag for each on that device, or is NULL for all.
 * `scratch` is optional, and as for rg_do_work. */
rg_status rg_check_coordinates(const rg_array *array, const char *name, const uint8_t *used,
                               rg_buffer *scratch, rg_bounds *bounds);

/* The general part of that. *first_bad is an element, or -1. */
rg_status rg_survey_points(const rg_array *array, const uint8_t *used, rg_buffer *scratch,
                           rg_bounds *bounds, int64_t *first_bad);

rg_status rg_check_mesh(const rg_mesh *mesh, rg_dtype precision, rg_buffer *scratch,
                        rg_bounds *bounds, double to_world[16]);

#endif
