/* What walls do to electromagnetic waves, without a scene.
 *
 * Units are SI. The time factor is e^(+j omega t), so a wave travels as e^(-j k r). A field is a
 * complex vector whose squared length is a path gain. Complex arrays have a last dimension of 2,
 * real part first, and so the layout of C's complex types; the gradient of z is dL/dRe + j dL/dIm.
 *
 * `active` [N] bool is optional. A row that is inactive, holds NaN or infinity where a finite
 * number is needed, or has a zero direction is inert: `valid` is false, and all else zero. Every
 * real input and output has derivatives. */
#ifndef RAYGRAD_WAVE_H
#define RAYGRAD_WAVE_H

#include "raygrad/base.h"

enum { RG_MAX_LAYERS = 16, RG_MAX_WALLS_IN_A_ROW = 64 };

/* Walls of flat layers with vacuum on both sides, at one frequency. A wall's layers are listed from
 * the side that its normal points to. Only eps_r and frequency are required. */
typedef struct rg_materials {
    rg_array eps_r;     /* [L] relative permittivity */
    rg_array sigma;     /* [L] S/m, or 0. INFINITY is a perfect conductor; below 0 counts as 0 */
    rg_array mu_r;      /* [L] relative permeability, or 1 */
    rg_array thickness; /* [L] meters, or INFINITY, which is a half-space; below 0 counts as 0 */
    /* [M] int32, both or neither: material m has count[m] layers from offset[m] on, RG_MAX_LAYERS
     * at most. Without them each layer is a material. */
    rg_array offset, count;
    rg_array gain;      /* [M] multiplies reflected amplitudes, or 1 */
    rg_array frequency; /* [] Hz */
} rg_materials;

/* The columns of an array `diffuse` [M, 5], which says how each material scatters. With the angle
 * psi_r from the mirror direction and psi_i from the way back, the lobe is proportional to
 *   share ((1 + cos psi_r) / 2)^forward + (1 - share) ((1 + cos psi_i) / 2)^backward,
 * or follows Lambert's law if the forward exponent is 0. Scattering starts from the reflection
 * without `gain`, so a gain of sqrt(1 - S^2) keeps the power. */
enum {
    RG_DIFFUSE_SCATTERING,    /* S, from 0 to 1: the scattered share of the reflected amplitude */
    RG_DIFFUSE_CROSS_SHARE,   /* 0 to 1: the share of that power that is cross-polar */
    RG_DIFFUSE_FORWARD_SHARE, /* 0 to 1 */
    RG_DIFFUSE_FORWARD_EXPONENT, /* 0 to RG_MAX_LOBE_EXPONENT; rounded, so without a derivative */
    RG_DIFFUSE_BACKWARD_EXPONENT,
    RG_DIFFUSE_WIDTH
};
enum { RG_MAX_LOBE_EXPONENT = 100 };

/* One medium for each row: a half-space, or with `thickness` a slab. Reflection refers to
 * s = n x d and p = s x d, before and after, so a conductor has r_te = -1 and r_tm = +1. */
typedef struct rg_fresnel {
    rg_array cos_theta;              /* [N]; its size counts, clamped to [1e-6, 1] */
    rg_array frequency, eps_r;       /* [N] */
    rg_array sigma, mu_r, thickness; /* [N], optional, as in rg_materials */
    rg_array active;
    rg_array permittivity;           /* out [N, 2]: eps_r - j sigma / (omega eps_0) */
    rg_array r_te, r_tm, t_te, t_tm; /* out [N, 2] */
    rg_array valid;                  /* out [N] bool */
} rg_fresnel;

RG_API rg_status rg_wave_fresnel(const rg_fresnel *arrays, rg_context *context);
RG_API rg_status rg_wave_fresnel_vjp(const rg_fresnel *arrays, const rg_fresnel *gradients,
                                     rg_context *context);
RG_API rg_status rg_wave_fresnel_jvp(const rg_fresnel *arrays, const rg_fresnel *tangents,
                                     rg_context *context);

typedef struct rg_layer_stack {
    rg_array cos_theta; /* [N]; negative for a wave from behind, which meets the last layer first */
    rg_array material_id; /* [N] int32, or 0; one out of range makes the row inert */
    rg_array active;
    rg_materials materials;
    rg_array r_te, r_tm, t_te, t_tm; /* out [N, 2], as in rg_fresnel */
    /* out [N]: their squared moduli */
    rg_array reflectance_te, reflectance_tm, transmittance_te, transmittance_tm;
    rg_array valid; /* out [N] bool */
} rg_layer_stack;

/* How much whole walls reflect and transmit. */
RG_API rg_status rg_wave_layer_stack(const rg_layer_stack *arrays, rg_context *context);
RG_API rg_status rg_wave_layer_stack_vjp(const rg_layer_stack *arrays,
                                         const rg_layer_stack *gradients, rg_context *context);
RG_API rg_status rg_wave_layer_stack_jvp(const rg_layer_stack *arrays,
                                         const rg_layer_stack *tangents, rg_context *context);

/* Reflects a field at a wall, or passes it through. */
typedef struct rg_jones_step {
    rg_array field;             /* [N, 3, 2], across the direction */
    rg_array direction, normal; /* [N, 3], of any length */
    rg_array material_id, active;
    rg_materials materials;
    rg_array new_field;     /* out [N, 3, 2] */
    rg_array new_direction; /* out [N, 3], of unit length */
    rg_array valid;         /* out [N] bool */
    double transmit;        /* 0 or 1 */
} rg_jones_step;

RG_API rg_status rg_wave_jones_step(const rg_jones_step *arrays, rg_context *context);
RG_API rg_status rg_wave_jones_step_vjp(const rg_jones_step *arrays, const rg_jones_step *gradients,
                                        rg_context *context);
RG_API rg_status rg_wave_jones_step_jvp(const rg_jones_step *arrays, const rg_jones_step *tangents,
                                        rg_context *context);

/* The straight path from a source to a target, through up to RG_MAX_WALLS_IN_A_ROW walls in order.
 */
typedef struct rg_transmission {
    rg_array source, target;                   /* [N, 3] */
    rg_array normal;                           /* [N, D, 3], of any length */
    rg_array material_id;                      /* [N, D] int32, or 0; one out of range absorbs */
    rg_array wall_valid;                       /* [N, D] bool, optional: the slots in use */
    rg_array tx_polarization, rx_polarization; /* [N, 3] */
    rg_array tx_power;                         /* [N] watts, or 1 */
    rg_array active;
    rg_materials materials;
    rg_array field_vector; /* out [N, 3, 2] */
    rg_array coefficient;  /* out [N, 2]: its projection on the receiver's polarization */
    rg_array path_field;   /* out [N, 2]: that times the root of tx_power */
    rg_array path_gain;    /* out [N]: its squared modulus */
    rg_array path_length;  /* out [N]; infinity for an inert row, as is the next */
    rg_array delay;        /* out [N] */
    rg_array direction;    /* out [N, 3] */
    rg_array valid;        /* out [N] bool */
    /* A polarization is projected across the ray. 0 leaves it so, as for a short dipole, and 1
     * gives it unit length. */
    double isotropic;
    /* 0 takes each wall's thickness off the path in free space, so that a wall of vacuum changes
     * nothing. 1 does not, as in Sionna RT. */
    double thin_walls;
} rg_transmission;

RG_API rg_status rg_wave_transmission_sequence(const rg_transmission *arrays, rg_context *context);
RG_API rg_status rg_wave_transmission_sequence_vjp(const rg_transmission *arrays,
                                                   const rg_transmission *gradients,
                                                   rg_context *context);
RG_API rg_status rg_wave_transmission_sequence_jvp(const rg_transmission *arrays,
                                                   const rg_transmission *tangents,
                                                   rg_context *context);

/* The materials of Recommendation ITU-R P.2040-4. */
typedef enum rg_itu_material {
    RG_ITU_VACUUM,
    RG_ITU_CONCRETE,
    RG_ITU_BRICK,
    RG_ITU_PLASTERBOARD,
    RG_ITU_WOOD,
    RG_ITU_GLASS,
    RG_ITU_CLEAR_ACRYLIC,
    RG_ITU_CEILING_BOARD,
    RG_ITU_CHIPBOARD,
    RG_ITU_PLYWOOD,
    RG_ITU_MARBLE,
    RG_ITU_FLOORBOARD,
    RG_ITU_VINYL_TILE,
    RG_ITU_CARPET_TILE,
    RG_ITU_ASPHALT_CONCRETE,
    RG_ITU_METAL,
    RG_ITU_VERY_DRY_GROUND,
    RG_ITU_MEDIUM_DRY_GROUND,
    RG_ITU_WET_GROUND,
    RG_ITU_MATERIAL_COUNT
} rg_itu_material;

typedef struct rg_itu_properties {
    rg_array material;     /* [N] int32: an rg_itu_material */
    rg_array frequency;    /* [N] Hz */
    rg_array eps_r, sigma; /* out [N] */
    rg_array clamped;      /* out [N] bool: the frequency was outside the material's ranges */
    /* For such a frequency, 0 fails and names the ranges, and 1 uses the nearest end of one. */
    double clamp;
} rg_itu_properties;

/* The permittivity and conductivity of materials in ITU-R P.2040. */
RG_API rg_status rg_wave_itu_properties(const rg_itu_properties *arrays, rg_context *context);
RG_API rg_status rg_wave_itu_properties_vjp(const rg_itu_properties *arrays,
                                            const rg_itu_properties *gradients,
                                            rg_context *context);
RG_API rg_status rg_wave_itu_properties_jvp(const rg_itu_properties *arrays,
                                            const rg_itu_properties *tangents, rg_context *context);

#endif
