/* Scattering by rough surfaces: tabulated BRDFs, mean power, and coherent fields of patches.
 *
 * `active` [N] bool is optional. A row that is inactive, is not finite or has a leg of no length is
 * inert: `valid` is false, its length infinite, and all else zero, derivatives included.
 * Complex arrays end in a dimension of 2. See wave.h for the conventions of fields. */
#ifndef RAYGRAD_SCATTERING_H
#define RAYGRAD_SCATTERING_H

#include "raygrad/wave.h"

/* ---- Tables ---- */

/* S tables of power BRDFs, per steradian. Each is [I, A, O, B] entries over the incident cosine and
 * azimuth and the outgoing ones, at the centers of cells of [0, 1] and [0, 2 pi). With A = 1 it is
 * isotropic, and its last axis is the outgoing azimuth less the incident one. */
typedef struct rg_scattering_tables {
    rg_array values; /* [E, 2]: TE and TM. E may be several dimensions */
    rg_array dims;   /* [S, 4] int32: I, A, O and B, each from 1 to 65536 */
    rg_array offset; /* [S] int32: each table's first entry */
} rg_scattering_tables;

/* Interpolates linearly on all four axes; inert if either direction has z <= 0. The derivative
 * is zero along a cosine past the outermost sample, and in azimuth at the pole. */
typedef struct rg_table_values {
    rg_scattering_tables tables;
    rg_array active;
    rg_array slot;       /* [N] int32: the row's table, or -1 for none; optional if S = 1 */
    rg_array wi, wo;     /* [N, 3], of any length: away from the surface, with z along its normal */
    rg_array f_te, f_tm; /* out [N] */
    rg_array valid;      /* out [N] bool */
} rg_table_values;

RG_API rg_status rg_wave_scattering_table_eval(const rg_table_values *arrays, rg_context *context);
RG_API rg_status rg_wave_scattering_table_eval_vjp(const rg_table_values *arrays,
                                                   const rg_table_values *gradients,
                                                   rg_context *context);
RG_API rg_status rg_wave_scattering_table_eval_jvp(const rg_table_values *arrays,
                                                   const rg_table_values *tangents,
                                                   rg_context *context);

/* A distribution of outgoing directions for each incident cell of one table. */
typedef struct rg_direction_distribution {
    rg_array marginal_cdf;    /* [I, A, O]: up to and including each bin of the cosine */
    rg_array conditional_cdf; /* [I, A, O, B]: of the azimuth, within that bin */
    rg_array density;         /* [I, A, O, B]: per steradian */
} rg_direction_distribution;

/* Weights each cell by (TE + TM) times its outgoing cosine, or 0 if that is negative or not finite.
 * Where there is no weight at all, the CDFs and the density are zero. */
typedef struct rg_table_distribution {
    rg_array values;                        /* [I, A, O, B, 2] */
    rg_direction_distribution distribution; /* out */
} rg_table_distribution;

RG_API rg_status rg_wave_scattering_distribution(const rg_table_distribution *arrays,
                                                 rg_context *context);

/* In the cell that holds wi, each uniform picks the first bin whose CDF exceeds it, or else the
 * last, and what is left of it places the sample in the bin; in an empty one, at the middle. */
typedef struct rg_table_samples {
    rg_direction_distribution distribution;
    rg_array active;
    rg_array wi;                       /* [N, 3]; a row with z <= 0 is inert */
    rg_array uniforms;                 /* [N, 2] in [0, 1): for the cosine and the azimuth */
    rg_array wo;                       /* out [N, 3] */
    rg_array pdf_forward, pdf_reverse; /* out [N]: of wo given wi, and of wi given wo */
    rg_array valid;                    /* out [N] bool */
} rg_table_samples;

RG_API rg_status rg_wave_scattering_table_sample(const rg_table_samples *arrays,
                                                 rg_context *context);

/* Reads the density without interpolation; zero if either direction has z <= 0. */
typedef struct rg_table_densities {
    rg_array density; /* [I, A, O, B] */
    rg_array active;
    rg_array wi, wo;                   /* [N, 3] */
    rg_array pdf_forward, pdf_reverse; /* out [N] */
} rg_table_densities;

RG_API rg_status rg_wave_scattering_table_pdf(const rg_table_densities *arrays,
                                              rg_context *context);

/* ---- The ends of a scattered path, and the reflections on its way ---- */

/* Polarizations are projected across their rays, and then normalized if `isotropic` is 1. */
typedef struct rg_path_ends {
    rg_array source, target;                   /* [N, 3] */
    rg_array tx_polarization, rx_polarization; /* [N, 3] */
} rg_path_ends;

/* Up to 8 specular reflections, in the order of travel. Leave it empty for none. The points are
 * taken as they are: nothing checks that they obey the law of reflection, or see each other. */
typedef struct rg_mirrors {
    rg_array points, normals; /* [N, B, 3]; layers are listed from the normal's side */
    rg_array material_id;     /* [N, B] int32; an id out of range absorbs */
    rg_array depth;           /* [N] int32, optional: the slots in use, from 0 to B */
} rg_mirrors;

/* ---- Mean power ---- */

/* Samples of two-sided surfaces. A frame has z along the normal, turned toward the arriving leg,
 * and x along the tangent. A leg along z takes the other's plane, or if both are, the tangent's. */
typedef struct rg_rough_samples {
    rg_scattering_tables tables;
    rg_array active, slot;     /* as in rg_table_values */
    rg_array position, normal; /* [N, 3] */
    rg_array tangent; /* [N, 3], optional: the x axis, or y where the normal's |x| is 0.8 or more */
    rg_array area;    /* [N], optional: 1 */
    rg_array scale;   /* [N], optional: (wavelength / 4 pi)^2, which makes a path gain */
} rg_rough_samples;

/* gain = scale area (f_TE a_TE g_TE + f_TM a_TM g_TM) cos_in cos_out / (r1 r2)^2, where a are the
 * arriving field's powers along s and p, g the receiver's responses to those, and r1 and r2 the
 * legs' unfolded lengths. It is zero behind the surface. */
typedef struct rg_scattered_power {
    rg_array gain;      /* [N] */
    rg_array amplitude; /* [N]: its square root, whose derivative at 0 is 0 */
    rg_array length;    /* [N]: r1 + r2 */
    rg_array keep;      /* [N] bool: gain > threshold */
    rg_array valid;     /* [N] bool */
} rg_scattered_power;

typedef struct rg_single_ensemble {
    rg_rough_samples samples;
    rg_path_ends ends;
    rg_array incident_power;  /* [N, 2]: a_TE and a_TM, in place of tx_polarization */
    rg_array frequency;       /* []: in hertz, in place of samples.scale */
    rg_scattered_power power; /* out */
    double isotropic, threshold;
} rg_single_ensemble;

/* The mean power from a source to a target by way of a rough sample. */
RG_API rg_status rg_wave_scattering_ensemble(const rg_single_ensemble *arrays, rg_context *context);
RG_API rg_status rg_wave_scattering_ensemble_vjp(const rg_single_ensemble *arrays,
                                                 const rg_single_ensemble *gradients,
                                                 rg_context *context);
RG_API rg_status rg_wave_scattering_ensemble_jvp(const rg_single_ensemble *arrays,
                                                 const rg_single_ensemble *tangents,
                                                 rg_context *context);

typedef struct rg_chained_ensemble {
    rg_rough_samples samples;
    rg_path_ends ends;
    rg_mirrors before, after;
    rg_materials materials;
    rg_scattered_power power; /* out */
    double isotropic, threshold;
} rg_chained_ensemble;

/* As rg_wave_scattering_ensemble, with reflections before and after the sample. */
RG_API rg_status rg_wave_chain_ensemble(const rg_chained_ensemble *arrays, rg_context *context);
RG_API rg_status rg_wave_chain_ensemble_vjp(const rg_chained_ensemble *arrays,
                                            const rg_chained_ensemble *gradients,
                                            rg_context *context);
RG_API rg_status rg_wave_chain_ensemble_jvp(const rg_chained_ensemble *arrays,
                                            const rg_chained_ensemble *tangents,
                                            rg_context *context);

/* ---- Coherent fields ---- */

/* Triangles, small against the Fresnel zone, which a height map displaces along their winding
 * normals. One without area, or whose legs are on opposite sides of it, is inert. */
typedef struct rg_rough_patches {
    rg_array corners; /* [N, 3, 3] */
    rg_array uv;      /* [N, 3, 2], with heights: u runs along a row of the map, from 0 to 1 */
    rg_array heights; /* [H, W], optional: meters at texel centers, bilinear and clamped */
    /* [Q, 3], optional: the weights of corners 1 and 2, and a share of the area. The default is
     * 16 by 16 Gauss-Legendre nodes under Duffy's map. It has no derivative. */
    rg_array nodes;
    rg_array active;
    rg_array spreading; /* [N], optional: 1 / (r1 r2) */
} rg_rough_patches;

/* With q = k (d_out - d_in), centroid c, winding normal m, and n that normal on the legs' side:
 *   integral  = the integral of e^(j q . (x + h m)) over the patch
 *   row_value = j |q|^2 / (4 pi q . n) J e^(-j (k (r1 + r2) + q . c)) integral spreading
 * J is the receiver's response to the field reflected by the facet whose normal is along q.
 * Multiply by wavelength / 4 pi for a field. */
typedef struct rg_scattered_field {
    rg_array integral, row_value; /* [N, 2] */
    rg_array path_gain;           /* [N]: |row_value|^2 */
    rg_array total;               /* [2]: the sum of row_value */
    /* Derivative calls need these two from the forward call. */
    rg_array valid;       /* [N] bool */
    rg_array mean_phasor; /* [N, 2]: integral e^(-j q . c) / area */
} rg_scattered_field;

typedef struct rg_single_realization {
    rg_rough_patches patches;
    rg_path_ends ends;
    rg_array r_te, r_tm;      /* [N, 2]: -1 and 1 for a perfect conductor */
    rg_array frequency;       /* [] */
    rg_scattered_field field; /* out */
    double isotropic;
} rg_single_realization;

/* The coherent field that triangles under a height map scatter. */
RG_API rg_status rg_wave_patch_integral(const rg_single_realization *arrays, rg_context *context);
RG_API rg_status rg_wave_patch_integral_vjp(const rg_single_realization *arrays,
                                            const rg_single_realization *gradients,
                                            rg_context *context);
RG_API rg_status rg_wave_patch_integral_jvp(const rg_single_realization *arrays,
                                            const rg_single_realization *tangents,
                                            rg_context *context);

typedef struct rg_chained_realization {
    rg_rough_patches patches;
    rg_path_ends ends;
    rg_array material_id; /* [N] int32: the patch's own */
    rg_array cos_spec;    /* [N], optional: the cosine at which it reflects; |q| / 2k */
    rg_mirrors before, after;
    rg_materials materials;
    rg_scattered_field field; /* out */
    double isotropic;
} rg_chained_realization;

/* As rg_wave_patch_integral, with reflections, and the patch's own material. */
RG_API rg_status rg_wave_chain_realization(const rg_chained_realization *arrays,
                                           rg_context *context);
RG_API rg_status rg_wave_chain_realization_vjp(const rg_chained_realization *arrays,
                                               const rg_chained_realization *gradients,
                                               rg_context *context);
RG_API rg_status rg_wave_chain_realization_jvp(const rg_chained_realization *arrays,
                                               const rg_chained_realization *tangents,
                                               rg_context *context);

#endif
