/* Signed-distance grids: where rays meet the surface on which a sampled field is zero. */
#ifndef RAYGRAD_SDF_H
#define RAYGRAD_SDF_H

#include "raygrad/base.h"

/* G boxes in one world; a single grid may leave out the first dimension. Samples stand at the
 * cells' corners, the outermost on the box, and the field is trilinear between them. Nothing hits a
 * grid whose placement is not finite, whose rotation is zero, or whose scale is not positive. */
typedef struct rg_sdf_grid {
    /* [G, X, Y, Z]: distances in the world's units, negative inside. Each side has 2 to 65536
     * samples, and there are fewer than 2^31 in all. */
    rg_array values;
    rg_array position; /* [G, 3]: the box's center */
    rg_array rotation; /* [G, 4]: a quaternion (w, x, y, z) of any length */
    rg_array scale;    /* [G, 3]: the box's full sides; values are not rescaled */
} rg_sdf_grid;

/* Sphere tracing steps by `relaxation` times the field. It hits where the field is within eps_hit
 * of zero, bisects a step that crosses the surface, and misses after max_steps. The exact search
 * instead finds the field's first zero, cell by cell. A ray that reads NaN or infinity misses. */
typedef struct rg_sdf_method {
    double max_steps;  /* 1 to 65536 */
    double relaxation; /* above 0, and at most 1 */
    double eps_hit;    /* 0 stands for 0.001 of a cell's shortest side */
    double exact;      /* 0 or 1 */
} rg_sdf_method;

/* clang-format off */
#define RG_SDF_SPHERE_TRACING {64, 0.9, 0, 0}
#define RG_SDF_EXACT {64, 0.9, 0, 1}
/* clang-format on */

/* The nearest hit of each ray, from outside or inside the solid; a tie goes to the lower grid.
 * A ray that misses, is inactive, is not finite or has a zero direction has t = INFINITY, ids of
 * -1, and zeros elsewhere, derivatives included; only its steps are kept. */
typedef struct rg_sdf_rays {
    rg_sdf_grid grid;
    rg_array origins, directions; /* [N, 3]; directions are normalized, so t is a distance */
    rg_array tmin, tmax;          /* [N], optional: 0 <= tmin <= t <= tmax */
    rg_array active;              /* [N] bool, optional */
    rg_array only_grid;           /* [N] int32, optional: the one grid that a ray sees, or -1 */
    rg_array t;                   /* out [N] */
    rg_array hit_position;        /* out [N, 3] */
    rg_array normal;              /* out [N, 3]: the field's unit gradient; zero where it is flat */
    rg_array valid;               /* out [N] bool */
    rg_array grid_id;             /* out [N] int32 */
    rg_array steps;               /* out [N] int32: samples taken, or cells visited if exact */
    /* What derivatives need back. */
    rg_array cell;    /* out [N] int32: the flat index in values of the cell's lowest corner */
    rg_array found_t; /* out [N]: t, or 0 on a miss, without a derivative */
    rg_sdf_method method;
} rg_sdf_rays;

/* Derivatives take t, hit_position and normal to the grid and the rays. The cell is held fixed and
 * the hit slides along the ray, so silhouettes give no gradient. */
RG_API rg_status rg_sdf_intersect(const rg_sdf_rays *arrays, rg_context *context);
RG_API rg_status rg_sdf_intersect_vjp(const rg_sdf_rays *arrays, const rg_sdf_rays *gradients,
                                      rg_context *context);
RG_API rg_status rg_sdf_intersect_jvp(const rg_sdf_rays *arrays, const rg_sdf_rays *tangents,
                                      rg_context *context);

/* Whether no surface lies between two points, in either order. A surface within 2 eps_hit of an end
 * does not block. A segment of no length is visible; an inactive or non-finite one is not. */
typedef struct rg_sdf_segments {
    rg_sdf_grid grid;
    rg_array start, end;        /* [N, 3] */
    rg_array active, only_grid; /* as in rg_sdf_rays */
    rg_array visible;           /* out [N] bool */
    rg_sdf_method method;
} rg_sdf_segments;

RG_API rg_status rg_sdf_visible(const rg_sdf_segments *arrays, rg_context *context);

#endif
