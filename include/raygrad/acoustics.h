/* Room impulse responses: the paths of sound, the energy of the late tail, and their samples.
 *
 * K is the number of bands: 7 octaves from 125 Hz to 8 kHz, or 1 for values that hold at every
 * frequency. Units are SI, and a source's pressure is 1 / (4 pi r). Link l joins source l / R and
 * microphone l % R. Real outputs have derivatives in the real inputs unless noted. */
#ifndef RAYGRAD_ACOUSTICS_H
#define RAYGRAD_ACOUSTICS_H

#include "raygrad/paths.h"

enum { RG_OCTAVE_BANDS = 7, RG_MAX_SHOEBOX_ORDER = 500, RG_MAX_RESPONSE_SAMPLES = 1 << 24 };

/* A mirror reflection multiplies the pressure by sqrt((1 - absorption) (1 - scattering)), and where
 * the impedance z is not 0 by (z cos - 1) / (z cos + 1) too. A factor of exactly 0 has no
 * derivative. */
typedef struct rg_sound_walls {
    rg_array absorption; /* [M, K] from 0 to 1 */
    rg_array scattering; /* [M, K] from 0 to 1, optional */
    rg_array impedance;  /* [M, K] over that of air, optional */
    rg_array air_loss;   /* [K] dB per meter, optional */
} rg_sound_walls;

/* The gain of each of D devices: omni + (1 - omni) cos, of the angle from its x axis, times the
 * table's. Without an orientation it is 1. */
typedef struct rg_sound_pattern {
    rg_array orientation; /* [D, 3]: Rz(alpha) Ry(beta) Rx(gamma) */
    rg_array omni;        /* [D], optional: 1 */
    /* [zeniths, azimuths, K], optional; interpolated linearly. Zeniths run from 0 to pi, and
     * azimuths from 0 to one step short of 2 pi. */
    rg_array table;
} rg_sound_pattern;

/* By ISO 9613-1 at 101.325 kPa. It has no derivatives. */
typedef struct rg_air_absorption {
    rg_array frequency;       /* [N] Hz */
    rg_array loss;            /* out [N] dB per meter */
    double celsius, humidity; /* the second is relative, in percent */
} rg_air_absorption;

/* How much the air absorbs at each frequency. */
RG_API rg_status rg_acoustics_air_loss(const rg_air_absorption *arrays, rg_context *context);

/* The image sources of the box from 0 to `size`, by link and then by number of reflections. With N
 * as `max_order`, each link has (2 N + 1) (2 N^2 + 2 N + 3) / 3. */
typedef struct rg_shoebox_paths {
    rg_array size;                 /* [3] */
    rg_array sources, microphones; /* [T, 3] and [R, 3], in the box */
    rg_array material_id;          /* [6] int32, optional: at x = 0, x = size, y = 0, and so on */
    rg_sound_walls walls;
    rg_array source, microphone; /* out [P] int32 */
    rg_array cell;               /* out [P, 3] int32: which copy of the box holds the image */
    rg_array delay;              /* out [P] */
    rg_array amplitude;          /* out [P, K], with the spreading and the air's loss */
    rg_array departure, arrival; /* out [P, 3] unit vectors, away from their ends */
    double max_order, sound_speed;
    double jitter, seed; /* images move by up to this many meters along each axis */
} rg_shoebox_paths;

RG_API rg_status rg_acoustics_shoebox_paths(const rg_shoebox_paths *arrays, rg_context *context);
RG_API rg_status rg_acoustics_shoebox_paths_vjp(const rg_shoebox_paths *arrays,
                                                const rg_shoebox_paths *gradients,
                                                rg_context *context);
RG_API rg_status rg_acoustics_shoebox_paths_jvp(const rg_shoebox_paths *arrays,
                                                const rg_shoebox_paths *tangents,
                                                rg_context *context);

/* The same values for the paths that rg_scene_connect_paths has found. A path may have reflections
 * and one diffraction; any other gives zeros and a delay of -1. */
typedef struct rg_sound_paths {
    rg_array source, microphone;       /* [P] int32, or -1 */
    rg_array interactions, primitives; /* [P, B] int32 */
    rg_array wedge_ids;                /* [P, O] int32, optional; the first column counts */
    rg_array sources, microphones;     /* [T, 3] and [R, 3] */
    rg_array vertices, transforms;     /* the scene's, for derivatives */
    rg_path_wedges wedges;             /* optional; they need 7 bands */
    rg_array material_id;              /* [faces] int32, optional: 0 */
    rg_sound_walls walls;
    rg_array delay, amplitude, departure, arrival; /* out */
    rg_array quadrature; /* out [P, K]: the imaginary part of the amplitude, which wedges give */
    double sound_speed;
    uint64_t version;
} rg_sound_paths;

RG_API rg_status rg_scene_sound_paths(const rg_scene *scene, rg_sound_paths *arrays,
                                      rg_context *context);
RG_API rg_status rg_scene_sound_paths_vjp(const rg_scene *scene, const rg_sound_paths *arrays,
                                          const rg_sound_paths *gradients, rg_context *context);
RG_API rg_status rg_scene_sound_paths_jvp(const rg_scene *scene, const rg_sound_paths *arrays,
                                          const rg_sound_paths *tangents, rg_context *context);

/* Multiplies paths' amplitudes by the gains of the devices at one of their ends. */
typedef struct rg_sound_weighting {
    rg_array amplitude; /* [P, K] */
    rg_array direction; /* [P, 3], away from the device */
    rg_array device;    /* [P] int32, or -1 */
    rg_sound_pattern pattern;
    rg_array weighted; /* out [P, K] */
} rg_sound_weighting;

RG_API rg_status rg_acoustics_apply_pattern(const rg_sound_weighting *arrays, rg_context *context);
RG_API rg_status rg_acoustics_apply_pattern_vjp(const rg_sound_weighting *arrays,
                                                const rg_sound_weighting *gradients,
                                                rg_context *context);
RG_API rg_status rg_acoustics_apply_pattern_jvp(const rg_sound_weighting *arrays,
                                                const rg_sound_weighting *tangents,
                                                rg_context *context);

/* The sums of squared amplitudes that arrive in each interval, less those of the paths that have
 * only mirror reflections and at most `max_order`. Rays find their mean over the part of a ball
 * that the microphone can see.
 *
 * Derivatives are in `walls` and the room's shape alone, and trace the rays again. Those in the
 * scattering and the shape are estimates; the first is 0 where the scattering is 0 or 1. */
typedef struct rg_late_energy {
    rg_array sources, microphones; /* [T, 3] and [R, 3] */
    rg_array material_id;          /* [faces] int32, optional: 0 */
    rg_sound_walls walls;
    rg_sound_pattern source_pattern, microphone_pattern; /* optional */
    rg_array energy;                                     /* out [T R, bins, K] */
    double rays, seed;                                   /* of each source */
    double max_bounces; /* a device launches them all; the host stops once the rays have ended */
    double max_order, bins, interval, sound_speed, radius;
    uint64_t version;
} rg_late_energy;

typedef struct rg_mesh_late_energy {
    rg_array vertices, transforms; /* the scene's: only derivatives are given here */
    rg_late_energy tail;
} rg_mesh_late_energy;

/* The late tail among a scene's faces; see rg_late_energy. */
RG_API rg_status rg_scene_late_energy(const rg_scene *scene, rg_mesh_late_energy *arrays,
                                      rg_context *context);
RG_API rg_status rg_scene_late_energy_vjp(const rg_scene *scene, const rg_mesh_late_energy *arrays,
                                          const rg_mesh_late_energy *gradients,
                                          rg_context *context);
RG_API rg_status rg_scene_late_energy_jvp(const rg_scene *scene, const rg_mesh_late_energy *arrays,
                                          const rg_mesh_late_energy *tangents, rg_context *context);

/* The same in a box, with `size` and `material_id` as in rg_shoebox_paths. */
typedef struct rg_shoebox_late_energy {
    rg_array size;
    rg_late_energy tail;
} rg_shoebox_late_energy;

RG_API rg_status rg_acoustics_shoebox_late_energy(const rg_shoebox_late_energy *arrays,
                                                  rg_context *context);
RG_API rg_status rg_acoustics_shoebox_late_energy_vjp(const rg_shoebox_late_energy *arrays,
                                                      const rg_shoebox_late_energy *gradients,
                                                      rg_context *context);
RG_API rg_status rg_acoustics_shoebox_late_energy_jvp(const rg_shoebox_late_energy *arrays,
                                                      const rg_shoebox_late_energy *tangents,
                                                      rg_context *context);

/* Where a diffuse field goes: rays scatter at every wall, and all but their first legs count. This
 * needs no winding and no closed mesh. It has no derivatives. */
typedef struct rg_diffuse_walk {
    rg_array sources;     /* [T, 3] */
    rg_array material_id; /* [faces] int32, optional: 0 */
    /* out [materials + 1, 2]: how many legs end on each material, and their total length. The last
     * row counts those that leave the scene. */
    rg_array visits;
    double rays, seed, max_bounces, materials;
} rg_diffuse_walk;

RG_API rg_status rg_scene_diffuse_walk(const rg_scene *scene, const rg_diffuse_walk *arrays,
                                       rg_context *context);

/* Seconds for 60 dB of decay in a diffuse field; infinite where nothing absorbs. */
typedef struct rg_reverberation_times {
    rg_array size, material_id; /* as in rg_shoebox_paths; or else */
    rg_array visits;            /* [M + 1, 2], without derivative */
    rg_sound_walls walls;
    rg_array sabine, eyring, mean_free_path; /* out [K] */
    double sound_speed;
} rg_reverberation_times;

RG_API rg_status rg_acoustics_reverberation_times(const rg_reverberation_times *arrays,
                                                  rg_context *context);
RG_API rg_status rg_acoustics_reverberation_times_vjp(const rg_reverberation_times *arrays,
                                                      const rg_reverberation_times *gradients,
                                                      rg_context *context);
RG_API rg_status rg_acoustics_reverberation_times_jvp(const rg_reverberation_times *arrays,
                                                      const rg_reverberation_times *tangents,
                                                      rg_context *context);

/* Each path adds a sinc in a Hann window of 81 samples, centered on its delay, so sample 0 is the
 * moment of emission. Each interval of `energy` adds samples of random sign whose squares sum to
 * it. The bands are joined by filters without delay, which sum to one. A path with an id of -1, a
 * negative delay or a value that is not finite adds nothing. */
typedef struct rg_sound_rendering {
    rg_array delay;              /* [P] */
    rg_array amplitude;          /* [P, K] */
    rg_array quadrature;         /* [P, 7], optional */
    rg_array source, microphone; /* [P] int32 */
    rg_array energy;             /* [sources microphones, bins, K], optional */
    rg_array response;           /* out [sources microphones, samples] */
    double sources, microphones, samples, sample_rate;
    double bin_samples, seed; /* the first is a multiple of 16 */
} rg_sound_rendering;

RG_API rg_status rg_acoustics_render(const rg_sound_rendering *arrays, rg_context *context);
RG_API rg_status rg_acoustics_render_vjp(const rg_sound_rendering *arrays,
                                         const rg_sound_rendering *gradients, rg_context *context);
RG_API rg_status rg_acoustics_render_jvp(const rg_sound_rendering *arrays,
                                         const rg_sound_rendering *tangents, rg_context *context);

/* The octaves of signals, by the same filters. The last has all that is above it, and what is below
 * the first is dropped. */
typedef struct rg_band_split {
    rg_array signal; /* [L, samples] */
    rg_array bands;  /* out [L, 7, samples], or if `merged` their sum as [L, 1, samples] */
    double sample_rate, merged;
} rg_band_split;

RG_API rg_status rg_acoustics_split_bands(const rg_band_split *arrays, rg_context *context);
RG_API rg_status rg_acoustics_split_bands_vjp(const rg_band_split *arrays,
                                              const rg_band_split *gradients, rg_context *context);
RG_API rg_status rg_acoustics_split_bands_jvp(const rg_band_split *arrays,
                                              const rg_band_split *tangents, rg_context *context);

/* The measures of ISO 3382. Times count from the first sample of `reference` that is within 20 dB
 * of its peak. Levels stop at 300 dB either way, and what cannot be measured is 0. Derivatives hold
 * the ranges of the fits. */
typedef struct rg_decay_measures {
    rg_array bands;     /* [L, K, samples], with any K */
    rg_array reference; /* [L, samples], without derivative */
    rg_array decay;     /* out [L, K, samples]: Schroeder's integral in dB, from 0 */
    /* out [L, K]: seconds for 60 dB, by lines from 0 to -10, -5 to -25, and -5 to -35 dB */
    rg_array edt, t20, t30;
    /* out [L, K]: the energy before 2.5, 50 and 80 ms over that after, in dB */
    rg_array drr, c50, c80;
    double sample_rate;
} rg_decay_measures;

RG_API rg_status rg_acoustics_measure_decay(const rg_decay_measures *arrays, rg_context *context);
RG_API rg_status rg_acoustics_measure_decay_vjp(const rg_decay_measures *arrays,
                                                const rg_decay_measures *gradients,
                                                rg_context *context);
RG_API rg_status rg_acoustics_measure_decay_jvp(const rg_decay_measures *arrays,
                                                const rg_decay_measures *tangents,
                                                rg_context *context);

#endif
