/* Point clouds as splats: sizes from exact neighbors, the numbers that splat files store, and discs
 * for surfels.h. To size a cloud, call rg_points_distinct, make an index of its `kept`, and call
 * rg_points_sizes. */
#ifndef RAYGRAD_SPLATS_H
#define RAYGRAD_SPLATS_H

#include "raygrad/points.h"

/* Zeros of either sign are equal, and NaNs if their bits are. */
typedef struct rg_distinct_points {
    rg_array points; /* [P, D] */
    rg_array first;  /* out [P] int32: the lowest index of a point with the same coordinates */
    rg_array kept;   /* out [P, D]: the points, with NaN in those that repeat an earlier one */
} rg_distinct_points;

RG_API rg_status rg_points_distinct(const rg_distinct_points *arrays, rg_context *context);

/* With dj a point's distance to its j-th nearest neighbor, its radius is
 * factor * d8 * median(d1) / median(d8), within 0.02 to `growth` times the median radius. Quantiles
 * are the lower of two candidates, and leave out distances whose squares are not normal numbers.
 *
 * The dimension is Levina and Bickel's estimate (2004) from ten neighbors of up to 20,000 points,
 * averaged as by MacKay and Ghahramani (2005). It is NaN with fewer than eleven distinct points.
 *
 * Radii are finite and positive. A point that is not finite has the median radius, as all do in a
 * cloud of fewer than nine. With fewer than two, the spacing is 0 and radii are 0.01. */
typedef struct rg_point_sizes {
    rg_array points;         /* [R, D]: those of the index, which must be one cloud */
    rg_array first;          /* [R] int32, optional: whose radius each point takes */
    rg_array radius;         /* out [R] */
    rg_array spacing;        /* out, a scalar: the median of d1 */
    rg_array mean_spacing;   /* out, a scalar */
    rg_array spacing_range;  /* out [2]: the 10th and 90th percentiles of d1 */
    rg_array dimension;      /* out, a scalar */
    rg_array distinct_count; /* out, an int32 scalar: the finite points */
    double coverage;         /* the share of the set that the balls should cover, such as 0.95 */
    double factor; /* if 0, it is (-log2(1 - coverage))^(1 / D), for D = max(dimension, 1), or 2 */
    double growth; /* from 1 to 50. Less keeps a thin halo from hiding what it surrounds */
} rg_point_sizes;

RG_API rg_status rg_points_sizes(const rg_point_index *index, const rg_point_sizes *arrays,
                                 rg_context *context);

enum {
    RG_COLOR_TO_HARMONIC, /* (x - 0.5) * 2 sqrt(pi), the coefficient of degree 0 */
    RG_HARMONIC_TO_COLOR,
    RG_OPACITY_TO_LOGIT, /* ln(x / (1 - x)), for x held within 1e-6 of 0 and 1 */
    RG_LOGIT_TO_OPACITY,
    RG_SCALE_TO_LOGARITHM, /* ln x, for x held to normal, positive numbers */
    RG_LOGARITHM_TO_SCALE,
    RG_COLOR_TO_BYTE /* a whole number from 0 to 255 */
};

/* NaN stays NaN, except as a byte, where it is 0. */
typedef struct rg_splat_values {
    rg_array values;   /* of any shape */
    rg_array result;   /* out, of the same */
    double conversion; /* one of the above */
} rg_splat_values;

RG_API rg_status rg_points_convert_values(const rg_splat_values *arrays, rg_context *context);
RG_API rg_status rg_points_convert_values_vjp(const rg_splat_values *arrays,
                                              const rg_splat_values *gradients,
                                              rg_context *context);
RG_API rg_status rg_points_convert_values_jvp(const rg_splat_values *arrays,
                                              const rg_splat_values *tangents, rg_context *context);

/* Flattens each splat along its shortest axis. One whose scales are equal has none: it lies across
 * its normal, if that is not zero, or else in the plane that fits its neighbors best. Tangents that
 * would not be finite are zero. */
typedef struct rg_splat_discs {
    rg_array centers;              /* [P, 3] */
    rg_array scales;               /* [P, 3] */
    rg_array rotations;            /* [P, 4] as (w, x, y, z), of any length; optional */
    rg_array normals;              /* [P, 3], optional */
    rg_array neighbors;            /* [P, K] int32, rows of centers or -1; optional */
    rg_array colors;               /* [P, 3], optional; by default black */
    rg_array harmonics;            /* [P, H, 3], optional: a file's coefficients from degree 1 on */
    rg_array tangent_u, tangent_v; /* out [P, 3] */
    rg_array coefficients; /* out [P, H + 1, 3]: the same colors, in the basis of surfels.h */
} rg_splat_discs;

RG_API rg_status rg_points_splat_discs(const rg_splat_discs *arrays, rg_context *context);

#endif
