/* From the paths of paths.h to radio channels. Conventions are those of wave.h.
 *
 * Every output has derivatives, and so has every real input that does not say otherwise. An array
 * may have up to RG_MAX_VALUES_PER_PATH values in a row, and 2^31 in all. */
#ifndef RAYGRAD_RADIO_H
#define RAYGRAD_RADIO_H

#include "raygrad/base.h"

enum { RG_MAX_VALUES_PER_PATH = 1 << 20 };

typedef enum rg_antenna_pattern {
    RG_PATTERN_ISO,
    RG_PATTERN_DIPOLE,
    RG_PATTERN_HW_DIPOLE,
    RG_PATTERN_TR38901,
    RG_PATTERN_MEASURED /* the first table; the others follow */
} rg_antenna_pattern;

/* The field of each antenna of a path's device, along the path. Its squared length is a gain, and
 * it holds the phase of the antenna's place in its array. A slot without an antenna, an unknown
 * pattern, a zero direction or a value that is not finite gives zeros. */
typedef struct rg_antenna_fields {
    rg_array direction;   /* [P, 3] in the world, away from the device */
    rg_array device;      /* [P] int32 */
    rg_array orientation; /* [D, 3]: Rz(alpha) Ry(beta) Rx(gamma); a pattern looks along +x */
    rg_array span;        /* [D, 2] int32: a device's first antenna, and how many it has */
    rg_array kind;        /* [E, 2] int32: rg_antenna_pattern; polarization model, 1 or else 2 */
    rg_array offset;      /* [E, 3] in wavelengths, in the device's frame */
    rg_array slant;       /* [E] radians; 0 is vertical */
    /* [K zeniths azimuths, 2, 2], optional: fields along theta-hat and phi-hat, interpolated
     * linearly. Zeniths run from 0 to pi, and azimuths from 0 to one step short of 2 pi. */
    rg_array tables;
    rg_array field; /* out [P, antennas, 2, 2]: along the direction's theta-hat and phi-hat */
    double antennas, zeniths, azimuths; /* at least 1, 2 and 1 */
} rg_antenna_fields;

RG_API rg_status rg_radio_antenna_fields(const rg_antenna_fields *arrays, rg_context *context);
RG_API rg_status rg_radio_antenna_fields_vjp(const rg_antenna_fields *arrays,
                                             const rg_antenna_fields *gradients,
                                             rg_context *context);
RG_API rg_status rg_radio_antenna_fields_jvp(const rg_antenna_fields *arrays,
                                             const rg_antenna_fields *tangents,
                                             rg_context *context);

/* Where the elements of arrays are in the world, to trace paths between each two of them. */
typedef struct rg_element_positions {
    rg_array device;              /* [E] int32 */
    rg_array offset;              /* [E, 3] in wavelengths, in the device's frame */
    rg_array center, orientation; /* [D, 3] */
    rg_array frequency;           /* [] Hz */
    rg_array position;            /* out [E, 3] */
} rg_element_positions;

RG_API rg_status rg_radio_element_positions(const rg_element_positions *arrays,
                                            rg_context *context);
RG_API rg_status rg_radio_element_positions_vjp(const rg_element_positions *arrays,
                                                const rg_element_positions *gradients,
                                                rg_context *context);
RG_API rg_status rg_radio_element_positions_jvp(const rg_element_positions *arrays,
                                                const rg_element_positions *tangents,
                                                rg_context *context);

/* a = rx_field^T transfer tx_field, for each pair of antennas. Nothing is conjugated. */
typedef struct rg_antenna_coupling {
    rg_array transfer;           /* [P, 2, 2, 2] */
    rg_array rx_field, tx_field; /* [P, B, 2, 2] and [P, A, 2, 2] */
    rg_array a;                  /* out [P, B A, 2] */
} rg_antenna_coupling;

RG_API rg_status rg_radio_couple_antennas(const rg_antenna_coupling *arrays, rg_context *context);
RG_API rg_status rg_radio_couple_antennas_vjp(const rg_antenna_coupling *arrays,
                                              const rg_antenna_coupling *gradients,
                                              rg_context *context);
RG_API rg_status rg_radio_couple_antennas_jvp(const rg_antenna_coupling *arrays,
                                              const rg_antenna_coupling *tangents,
                                              rg_context *context);

typedef struct rg_direction_angles {
    rg_array direction;  /* [N, 3] */
    rg_array theta, phi; /* out [N]: from +z, and from +x toward +y in [-pi, pi] */
} rg_direction_angles;

/* The zenith and azimuth of each direction. */
RG_API rg_status rg_radio_direction_angles(const rg_direction_angles *arrays, rg_context *context);
RG_API rg_status rg_radio_direction_angles_vjp(const rg_direction_angles *arrays,
                                               const rg_direction_angles *gradients,
                                               rg_context *context);
RG_API rg_status rg_radio_direction_angles_jvp(const rg_direction_angles *arrays,
                                               const rg_direction_angles *tangents,
                                               rg_context *context);

/* coefficient = a e^(j 2 pi (doppler t - frequency delay)), at t = 0, interval, 2 interval... */
typedef struct rg_baseband {
    rg_array a;            /* [P, S, 2] */
    rg_array tau, doppler; /* [P] */
    rg_array frequency;    /* [] */
    rg_array first;        /* [P] int32, optional: the path whose tau each is measured from */
    rg_array delay;        /* out [P] */
    rg_array coefficient;  /* out [P, S time_steps, 2] */
    double time_steps, interval;
} rg_baseband;

RG_API rg_status rg_radio_baseband(const rg_baseband *arrays, rg_context *context);
RG_API rg_status rg_radio_baseband_vjp(const rg_baseband *arrays, const rg_baseband *gradients,
                                       rg_context *context);
RG_API rg_status rg_radio_baseband_jvp(const rg_baseband *arrays, const rg_baseband *tangents,
                                       rg_context *context);

/* The sum over each link's paths, in order, of a e^(-j 2 pi point delay). With a bandwidth, it is
 * of a sinc(point - bandwidth delay). A link without paths gives zeros. */
typedef struct rg_channel_sum {
    rg_array a;       /* [P, rx_antennas tx_antennas T, 2], with T time steps */
    rg_array delay;   /* [P] */
    rg_array offsets; /* [transmitters receivers + 1] int32: where each link's paths start */
    rg_array points;  /* [F] Hz from the carrier, or numbers of taps; no derivative */
    /* out [receivers rx_antennas transmitters tx_antennas T, F, 2]; if `reversed`, the
     * transmitter's two axes come first. */
    rg_array response;
    double receivers, transmitters, rx_antennas, tx_antennas, bandwidth, reversed;
} rg_channel_sum;

RG_API rg_status rg_radio_sum_channel(const rg_channel_sum *arrays, rg_context *context);
RG_API rg_status rg_radio_sum_channel_vjp(const rg_channel_sum *arrays,
                                          const rg_channel_sum *gradients, rg_context *context);
RG_API rg_status rg_radio_sum_channel_jvp(const rg_channel_sum *arrays,
                                          const rg_channel_sum *tangents, rg_context *context);

/* Scales each link's values to a given sum of squared moduli. Zeros stay zeros. */
typedef struct rg_link_normalization {
    rg_array values; /* [O, F, 2] */
    rg_array link;   /* [O] int32 */
    rg_array energy; /* [L]; no derivative */
    rg_array scaled; /* out [O, F, 2] */
} rg_link_normalization;

RG_API rg_status rg_radio_normalize_links(const rg_link_normalization *arrays, rg_context *context);
RG_API rg_status rg_radio_normalize_links_vjp(const rg_link_normalization *arrays,
                                              const rg_link_normalization *gradients,
                                              rg_context *context);
RG_API rg_status rg_radio_normalize_links_jvp(const rg_link_normalization *arrays,
                                              const rg_link_normalization *tangents,
                                              rg_context *context);

/* placed = values[index], or `fill` where the index is -1. This pads ragged paths. */
typedef struct rg_placed_values {
    rg_array index;  /* [N] int32 */
    rg_array values; /* [E] */
    rg_array fill;   /* [N], or 0 */
    rg_array placed; /* out [N] */
} rg_placed_values;

RG_API rg_status rg_radio_place_values(const rg_placed_values *arrays, rg_context *context);
RG_API rg_status rg_radio_place_values_vjp(const rg_placed_values *arrays,
                                           const rg_placed_values *gradients, rg_context *context);
RG_API rg_status rg_radio_place_values_jvp(const rg_placed_values *arrays,
                                           const rg_placed_values *tangents, rg_context *context);

#endif
