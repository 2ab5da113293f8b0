/* Lights, and the lamps that they become in the world. N is any dimensions.
 *
 * A light is a row of 12 numbers, and a lamp is one of its samples:
 *
 *   kind            0-2        3-5          6-8               9-11
 *   RG_DIRECTIONAL             irradiance   direction
 *   RG_POINT        position   intensity
 *   RG_SPOT         position   intensity    direction         inner and outer angle
 *   RG_RECTANGLE    center     radiance     side a            side b; it shines toward a x b
 *   RG_ENVIRONMENT             radiance     direction         solid angle
 *   RG_HARMONICS_*  the nine coefficients of one channel's radiance
 *
 * Directions are those in which the light travels. A lamp at the point that it lights gives none.
 */
#ifndef RAYGRAD_LIGHTS_H
#define RAYGRAD_LIGHTS_H

#include "raygrad/base.h"

typedef enum rg_lamp_kind {
    RG_DIRECTIONAL,
    RG_POINT,
    RG_SPOT,
    RG_RECTANGLE,
    RG_ENVIRONMENT,
    RG_HARMONICS_RED,
    RG_HARMONICS_GREEN,
    RG_HARMONICS_BLUE,
    RG_LAMP_KINDS
} rg_lamp_kind;

enum { RG_LAMP_WIDTH = 12, RG_MOST_LAMPS = 1 << 20 };

typedef struct rg_light_placement {
    rg_array lights;     /* [D, 12] */
    rg_array transforms; /* [T, 4, 4], affine */
    rg_array kind;       /* [N]: an rg_lamp_kind */
    rg_array light;      /* [N]: a row of lights */
    rg_array transform;  /* [N]: a row of transforms */
    /* [N, 3], without derivative: for a rectangle, the sample's place along a and b, from -1/2 to
     * 1/2, and its share of the area. */
    rg_array cell;
    rg_array lamps; /* out [N, 12] */
} rg_light_placement;

/* Makes lamps in the world from lights and their transforms. */
RG_API rg_status rg_place_lights(const rg_light_placement *arrays, rg_context *context);
RG_API rg_status rg_place_lights_vjp(const rg_light_placement *arrays,
                                     const rg_light_placement *gradients, rg_context *context);
RG_API rg_status rg_place_lights_jvp(const rg_light_placement *arrays,
                                     const rg_light_placement *tangents, rg_context *context);

/* Pools a panorama into rows by columns lights of kind RG_ENVIRONMENT, with exact solid angles. Its
 * top is +z, its center +x, and +y is left of that. */
typedef struct rg_environment {
    rg_array image;       /* [H, W, 3] */
    rg_array lights;      /* out [L, 12] */
    double rows, columns; /* more than the image has count as those */
} rg_environment;

RG_API rg_status rg_environment_lights(const rg_environment *arrays, rg_context *context);
RG_API rg_status rg_environment_lights_vjp(const rg_environment *arrays,
                                           const rg_environment *gradients, rg_context *context);
RG_API rg_status rg_environment_lights_jvp(const rg_environment *arrays,
                                           const rg_environment *tangents, rg_context *context);

/* What lamps of one kind, other than harmonics, give at points. */
typedef struct rg_light_sampling {
    rg_array points;    /* [N, 3] */
    rg_array lamps;     /* [Q, 12] */
    rg_array direction; /* out [N, Q, 3]: unit, toward the lamp */
    rg_array value;     /* out [N, Q, 3]: irradiance, or of an environment radiance */
    rg_array weight;    /* out [N, Q]: 1, or of an environment the solid angle */
    rg_array valid;     /* out [N, Q] */
    double kind;
} rg_light_sampling;

RG_API rg_status rg_sample_lights(const rg_light_sampling *arrays, rg_context *context);
RG_API rg_status rg_sample_lights_vjp(const rg_light_sampling *arrays,
                                      const rg_light_sampling *gradients, rg_context *context);
RG_API rg_status rg_sample_lights_jvp(const rg_light_sampling *arrays,
                                      const rg_light_sampling *tangents, rg_context *context);

#endif
