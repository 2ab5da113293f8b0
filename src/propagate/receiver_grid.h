/* An rg_receiver_grid, which is the first options of an operation. Its results have the dimensions
 * J,I and the flag RG_BY_CELL. */
#ifndef RG_PROPAGATE_RECEIVER_GRID_H
#define RG_PROPAGATE_RECEIVER_GRID_H

#include "base/operation.h"
#include "math/vector.h"
#include "raygrad/receiver_grid.h"

enum { GRID_AXIS, GRID_POSITION, GRID_BOUNDS, GRID_RESOLUTION = GRID_BOUNDS + 4, GRID_OPTIONS = 8 };

/* clang-format off */
#define RG_GRID_OPTIONS \
    {"axis", 2, 0, 2, true}, {"position", 0, -1e30, 1e30}, {"low0", -1, -1e30, 1e30}, \
    {"high0", 1, -1e30, 1e30}, {"low1", -1, -1e30, 1e30}, {"high1", 1, -1e30, 1e30}, \
    {"resolution0", 3, 1, 1 << 28, true}, {"resolution1", 2, 1, 1 << 28, true}
/* clang-format on */

/* For an entry's `resolve`. */
rg_status rg_resolve_grid(const rg_call *call, rg_plan *plan);

typedef struct receiver_grid {
    int axis;
    scalar position, low[2], cell_size[2], cells_per_meter[2], cell_area;
    int32_t resolution[2];
} receiver_grid;

RG_KERNEL receiver_grid grid_of(const double *options) {
    receiver_grid g;
    double area = 1;
    g.axis = (int)options[GRID_AXIS];
    g.position = (scalar)options[GRID_POSITION];
    for (int k = 0; k < 2; k++) {
        double low = options[GRID_BOUNDS + 2 * k], cells = options[GRID_RESOLUTION + k];
        double span = options[GRID_BOUNDS + 2 * k + 1] - low;
        g.low[k] = (scalar)low;
        g.cell_size[k] = (scalar)(span / cells);
        g.cells_per_meter[k] = (scalar)(cells / span);
        g.resolution[k] = (int32_t)cells;
        area *= span / cells;
    }
    g.cell_area = (scalar)area;
    return g;
}

/* To coordinates 0 and 1 and then the grid's own axis, and back. */
RG_KERNEL vec3 to_grid_axes(const receiver_grid *g, vec3 v) {
    return g->axis == 0 ? make3(v.y, v.z, v.x) : g->axis == 1 ? make3(v.x, v.z, v.y) : v;
}

RG_KERNEL vec3 from_grid_axes(const receiver_grid *g, vec3 v) {
    return g->axis == 0 ? make3(v.z, v.x, v.y) : g->axis == 1 ? make3(v.x, v.z, v.y) : v;
}

/* The point at (u, v), measured in cells from the low corner. */
RG_KERNEL vec3 grid_point(const receiver_grid *g, real u, real v) {
    return from_grid_axes(g,
                          make3(splat(g->low[0]) + u * splat(g->cell_size[0]),
                                splat(g->low[1]) + v * splat(g->cell_size[1]), splat(g->position)));
}

typedef struct grid_crossing {
    ints cell; /* -1 where the ray misses the rectangle */
    vec3 point;
    real t, cosine; /* the second is the size of the direction's part along the axis */
} grid_crossing;

/* Where a ray crosses at 0 < t < tmax. */
RG_KERNEL grid_crossing cross_grid(const receiver_grid *g, vec3 origin, vec3 direction, real tmax) {
    vec3 o = to_grid_axes(g, origin), d = to_grid_axes(g, direction);
    grid_crossing c;
    c.t = (splat(g->position) - o.z) / d.z;
    c.cosine = absolute(d.z);
    real x = o.x + c.t * d.x, y = o.y + c.t * d.y;
    real u = (x - splat(g->low[0])) * splat(g->cells_per_meter[0]);
    real v = (y - splat(g->low[1])) * splat(g->cells_per_meter[1]);
    mask near =
        (c.t > R(0)) & (c.t < tmax) & (u >= R(0)) & (v >= R(0)) & (larger(u, v) < R(1 << 29));
    ints i = RG_CONVERT(keep(near, u), ints), j = RG_CONVERT(keep(near, v), ints);
    mask inside = near & (i < g->resolution[0]) & (j < g->resolution[1]);
    c.cell =
        pick_int(inside, pick_int(inside, j, splat_int(0)) * g->resolution[0] + i, splat_int(-1));
    c.point = from_grid_axes(g, make3(x, y, splat(g->position)));
    return c;
}

#endif
