/* Materials, their response to lamps, and tangent frames. N is any dimensions, and an input may
 * have one row for all. Vectors are normalized; a zero one reflects nothing. Colors are linear. */
#ifndef RAYGRAD_SHADING_H
#define RAYGRAD_SHADING_H

#include "raygrad/lights.h"

/*   kind                   albedo       specular              width
 *   RG_CLASSIC             albedo       Blinn-Phong's color   its exponent, from 0 up
 *   RG_PRINCIPLED          albedo       f0                    roughness
 *   RG_METALLIC_ROUGHNESS  base color   metallic, first       roughness
 *
 * Roughness is clamped to [0.001, 1], and f0 and metallic to [0, 1]. */
typedef enum rg_material_kind { RG_CLASSIC, RG_PRINCIPLED, RG_METALLIC_ROUGHNESS } rg_material_kind;

/* The radiance that points send to their viewers. Its memory does not grow with the lamps. */
typedef struct rg_shading {
    rg_array lamps; /* [L, 12] from rg_place_lights, or [G, L, 12] if N begins with G */
    rg_array kinds; /* [L]: each an rg_lamp_kind */
    /* [(L + 31) / 32, all rows], optional: bit j % 32 of row j / 32 is set where lamp j is hidden.
     */
    rg_array shadows;
    rg_array points, normals;  /* [N, 3] */
    rg_array view;             /* [N, 3]: toward the viewer */
    rg_array albedo, specular; /* [N, 3] */
    rg_array width;            /* [N] */
    rg_array color;            /* out [N, 3] */
    double kind;               /* an rg_material_kind */
    double two_sided;          /* 1 turns normals toward the viewer */
} rg_shading;

RG_API rg_status rg_shade(const rg_shading *arrays, rg_context *context);
RG_API rg_status rg_shade_vjp(const rg_shading *arrays, const rg_shading *gradients,
                              rg_context *context);
RG_API rg_status rg_shade_jvp(const rg_shading *arrays, const rg_shading *tangents,
                              rg_context *context);

/* The BRDF, without the cosine, and its parts. All are 0 for a pair that is not valid, which is
 * one whose view or direction is not above the surface. */
typedef struct rg_reflectance {
    rg_array normals, view;    /* [N, 3] */
    rg_array albedo, specular; /* [N, 3] */
    rg_array width;            /* [N] */
    rg_array directions;       /* [N, Q, 3] toward the light */
    rg_array values;           /* out [N, Q, 3] */
    rg_array distribution;     /* out [N, Q]: GGX's, or Blinn-Phong's */
    rg_array visibility;       /* out [N, Q]: Smith's, with 1 / (4 cos cos); 1 if classic */
    rg_array fresnel;          /* out [N, Q, 3]: Schlick's; the specular color if classic */
    rg_array lost;  /* out [N, Q, 2]: for light from there, the lobe loses [0] + (1 - f0) [1] */
    rg_array valid; /* out [N, Q] */
    /* out [N, Q, 3]: the unit vectors, for a BRDF of your own; equal where the pair is not valid */
    rg_array unit_normal, unit_view, unit_direction;
    double kind, two_sided;
} rg_reflectance;

RG_API rg_status rg_brdf(const rg_reflectance *arrays, rg_context *context);
RG_API rg_status rg_brdf_vjp(const rg_reflectance *arrays, const rg_reflectance *gradients,
                             rg_context *context);
RG_API rg_status rg_brdf_jvp(const rg_reflectance *arrays, const rg_reflectance *tangents,
                             rg_context *context);

/* base + the sum over valid samples of brdf * value * max(normal . direction, 0) * weight. */
typedef struct rg_light_integral {
    rg_array normals;                /* [N, 3] */
    rg_array brdf, direction, value; /* [N, Q, 3] */
    rg_array weight, valid;          /* [N, Q], optional */
    rg_array view;    /* [N, 3], optional: if it is not above the surface, no light */
    rg_array base;    /* [N, 3], optional */
    rg_array shadows; /* optional: as in rg_shading, where sample q is lamp first_lamp + q */
    rg_array color;   /* out [N, 3] */
    double two_sided, first_lamp;
} rg_light_integral;

RG_API rg_status rg_integrate_light(const rg_light_integral *arrays, rg_context *context);
RG_API rg_status rg_integrate_light_vjp(const rg_light_integral *arrays,
                                        const rg_light_integral *gradients, rg_context *context);
RG_API rg_status rg_integrate_light_jvp(const rg_light_integral *arrays,
                                        const rg_light_integral *tangents, rg_context *context);

/* A unit tangent along u at each corner, and the sign s for which s (normal x tangent) points
 * toward smaller v. Corners that agree in position, normal, uv and sign share the mean of their
 * faces' tangents, by angle. Without a direction in uv, it is some perpendicular of the normal. */
typedef struct rg_tangents {
    rg_array corners;  /* [F, 3, 3] */
    rg_array uv;       /* [F, 3, 2] */
    rg_array normals;  /* [F, 3, 3], optional: a zero one stands for the face's */
    rg_array authored; /* [F, 3, 4], optional: used instead where its sign is 1 or -1 */
    rg_array tangents; /* out [F, 3, 4] */
    rg_array group;    /* out [F, 3]: the first corner that agrees; derivatives need it back */
} rg_tangents;

RG_API rg_status rg_tangent_frames(const rg_tangents *arrays, rg_context *context);
RG_API rg_status rg_tangent_frames_vjp(const rg_tangents *arrays, const rg_tangents *gradients,
                                       rg_context *context);
RG_API rg_status rg_tangent_frames_jvp(const rg_tangents *arrays, const rg_tangents *tangents,
                                       rg_context *context);

/* Channel k of the result is channel first + k of the values, or else their last. */
typedef struct rg_channel_choice {
    rg_array values; /* [N, C] */
    rg_array result; /* out [N, count] */
    double first, count;
} rg_channel_choice;

RG_API rg_status rg_choose_channels(const rg_channel_choice *arrays, rg_context *context);
RG_API rg_status rg_choose_channels_vjp(const rg_channel_choice *arrays,
                                        const rg_channel_choice *gradients, rg_context *context);
RG_API rg_status rg_choose_channels_jvp(const rg_channel_choice *arrays,
                                        const rg_channel_choice *tangents, rg_context *context);

#endif
