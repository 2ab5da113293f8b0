/* The ports of the surfels' stages, and the arrays that their operations begin with. */
#ifndef RG_SURFELS_PORTS_H
#define RG_SURFELS_PORTS_H

#include "surfels/search.h"

/* Operations list their arrays in this order too. */
enum { CENTERS = RAY_PORTS, TANGENT_U, TANGENT_V, OPACITY, VALUES, SURFEL_PORTS };

/* clang-format off */
#define RG_SURFEL_RAY_ARRAYS(derivative) \
    {"origins", "N,3", derivative}, \
    {"directions", "N,3", derivative}, \
    {"tmin", "N", RG_OPTIONAL | RG_NOT_NEGATIVE}, \
    {"tmax", "N", RG_OPTIONAL}, \
    {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}
#define RG_HELD_BY_CLOUD(name, shape, array) \
    {name, shape, RG_HELD | RG_DIFFERENTIABLE, RG_REAL, 0, (array) + 1}
#define RG_SURFEL_INPUTS \
    RG_SURFEL_RAY_ARRAYS(RG_DIFFERENTIABLE), \
    RG_HELD_BY_CLOUD("centers", "M,3", RG_CENTERS), \
    RG_HELD_BY_CLOUD("tangent_u", "M,3", RG_TANGENT_U), \
    RG_HELD_BY_CLOUD("tangent_v", "M,3", RG_TANGENT_V), \
    RG_HELD_BY_CLOUD("opacity", "M", RG_OPACITY), \
    {"values", "M", RG_OPTIONAL | RG_DIFFERENTIABLE}
#define RG_SURFEL_RAY_PORTS \
    {RG_READS, RAY_ORIGINS}, {RG_READS, RAY_DIRECTIONS}, {RG_READS, RAY_TMIN}, \
    {RG_READS, RAY_TMAX}, {RG_READS, RAY_ACTIVE}
/* clang-format on */

/* A row is one hit. With DISC_RAY it gathers that ray, and otherwise it has a ray of its own. */
enum {
    DISC_ID = SURFEL_PORTS,
    DISC_RAY,
    DISC_T,
    DISC_P,
    DISC_N,
    DISC_UV,
    DISC_WEIGHT,
    DISC_OPACITY,
    DISC_ALPHA,
    DISC_VALUE
};

enum { DISC_ALPHA_CAP, DISC_FACE_FORWARD };

/* Copies those from the job's cloud, which a kernel may not read. */
void rg_set_disc_options(rg_job *job);

enum { HARMONICS_DIRECTIONS, HARMONICS_BASIS };
enum { RG_MOST_HARMONICS = 16 };

/* Rendering's ports, which are its arrays. The first three outputs blend the inputs from VALUES. */
enum { COLORS = SURFEL_PORTS, FEATURES, BACKGROUND };
enum {
    RENDER_INTENSITY = BACKGROUND + 1,
    RENDER_COLOR,
    RENDER_FEATURES,
    RENDER_ALPHA,
    RENDER_TRANSMITTANCE,
    RENDER_DEPTH,
    RENDER_NORMAL,
    RENDER_COUNT,
    RENDER_FULL,
    RENDER_IDS,
    RENDER_BASIS
};
enum { RENDER_DEGREES_LEFT_OUT, RENDER_LISTED };

#endif
