/* Radio maps: the mean, over each cell, of the summed power of one transmitter's paths, as a
 * dual-polarized isotropic receiver sees it. A whole map is the sum of the two estimates below.
 *
 * Memory does not grow with the samples. Derivatives trace the rays again, so the scene must be as
 * it was. They hold fixed the points where rays cross the cells, and so miss only the movement of
 * the edges of shadows. */
#ifndef RAYGRAD_RADIO_MAPS_H
#define RAYGRAD_RADIO_MAPS_H

#include "raygrad/radio.h"
#include "raygrad/scene.h"
#include "raygrad/wave.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { RG_MAX_MAP_CROSSINGS = 64 };

/* The transmitter has P slants of A elements, 16384 antennas at most; see rg_antenna_fields. */
typedef struct rg_map_inputs {
    rg_array position, orientation; /* [1, 3] each */
    rg_array elements;              /* [A, 3] in wavelengths, in the device's frame */
    rg_array slants;                /* [P] */
    rg_array precoding;             /* [P, A, 2]: the complex weight of each antenna's field */
    rg_array table;                 /* [zeniths, azimuths, 2, 2], optional: a measured pattern */
    /* [3, 3]: a corner, the side along which columns are counted, and that for rows. It blocks
     * nothing, and if it lies on a face counts the rays that arrive there. The transmitter may not
     * lie in its plane. Without it, the cells are the scene's last columns * rows faces, through
     * which rays pass. Cells have no derivative. */
    rg_array rectangle;
    rg_array material_id; /* [face_count] int32, or 0; -1 absorbs */
    rg_materials materials;
} rg_map_inputs;

typedef struct rg_map_options {
    double pattern; /* an rg_antenna_pattern, unless there is a table */
    double polarization_model;
    double columns, rows; /* 2^28 cells at most */
    double max_crossings; /* a ray may pass at least so many faces that are cells */
    double samples, seed;
    /* Chunks of 65536 rays are dealt out to so many parts in turn, and the call traces one part.
     * The gains of all parts add up to the whole run's, and so do the squares of their errors. */
    double part, parts;
    double transmission; /* 0 or 1, as the other switches */
} rg_map_options;

/* The paths that meet up to max_depth walls, 32 at most. */
typedef struct rg_ray_map {
    rg_map_inputs inputs;
    rg_array diffuse; /* [M, 5], optional; see raygrad/wave.h */
    rg_array vertices, transforms;
    rg_array path_gain; /* out [rows, columns] */
    /* out, likewise: that of as many independent crossings. The rays are spread evenly, so the true
     * error is smaller where many reach a cell by one path. */
    rg_array standard_error;
    rg_map_options options;
    double max_depth, line_of_sight, reflection, scattering;
    uint64_t version;
} rg_ray_map;

RG_API rg_status rg_scene_radio_map_rays(const rg_scene *scene, rg_ray_map *arrays,
                                         rg_context *context);
RG_API rg_status rg_scene_radio_map_rays_vjp(const rg_scene *scene, const rg_ray_map *arrays,
                                             const rg_ray_map *gradients, rg_context *context);
RG_API rg_status rg_scene_radio_map_rays_jvp(const rg_scene *scene, const rg_ray_map *arrays,
                                             const rg_ray_map *tangents, rg_context *context);

/* The paths that meet one wedge and nothing else. With `transmission`, their fields make up for the
 * rays that pass through a wedge's own walls. */
typedef struct rg_edge_map {
    rg_map_inputs inputs;
    rg_array start, end, n0, n1; /* [K, 3], as raygrad/wedges.h gives them */
    rg_array prim0, prim1;       /* [K] int32 */
    rg_array path_gain, standard_error;
    rg_map_options options;
    uint64_t version;
} rg_edge_map;

RG_API rg_status rg_scene_radio_map_edges(const rg_scene *scene, rg_edge_map *arrays,
                                          rg_context *context);
RG_API rg_status rg_scene_radio_map_edges_vjp(const rg_scene *scene, const rg_edge_map *arrays,
                                              const rg_edge_map *gradients, rg_context *context);
RG_API rg_status rg_scene_radio_map_edges_jvp(const rg_scene *scene, const rg_edge_map *arrays,
                                              const rg_edge_map *tangents, rg_context *context);

/* For maps of solved paths: each cell gets the sum of |a . precoding|^2 over its rows. */
typedef struct rg_precoded_power {
    rg_array a;         /* [P, A, 2] */
    rg_array cell;      /* [P] int32 */
    rg_array precoding; /* [A, 2] */
    rg_array power;     /* out [cells] */
    double cells;
} rg_precoded_power;

RG_API rg_status rg_radio_precoded_power(const rg_precoded_power *arrays, rg_context *context);
RG_API rg_status rg_radio_precoded_power_vjp(const rg_precoded_power *arrays,
                                             const rg_precoded_power *gradients,
                                             rg_context *context);
RG_API rg_status rg_radio_precoded_power_jvp(const rg_precoded_power *arrays,
                                             const rg_precoded_power *tangents,
                                             rg_context *context);

/* factor * (first + second), for T maps of C cells. It adds estimates, and makes gains watts. */
typedef struct rg_combined_maps {
    rg_array first;       /* [T, C] */
    rg_array second;      /* [T, C], or 0 */
    rg_array factor;      /* [T], or 1 */
    rg_array result;      /* out [T, C] */
    double in_quadrature; /* 1 takes the root of the sum of squares instead, as errors need */
} rg_combined_maps;

RG_API rg_status rg_radio_combine_maps(const rg_combined_maps *arrays, rg_context *context);
RG_API rg_status rg_radio_combine_maps_vjp(const rg_combined_maps *arrays,
                                           const rg_combined_maps *gradients, rg_context *context);
RG_API rg_status rg_radio_combine_maps_jvp(const rg_combined_maps *arrays,
                                           const rg_combined_maps *tangents, rg_context *context);

typedef struct rg_served_cells {
    rg_array rss;         /* [T, C]: the power from each transmitter in each cell */
    rg_array sinr;        /* out [T, C]: that over the others' and the noise */
    rg_array best_server; /* out [C] int32: the first of the strongest, or -1 if all are 0 */
    double noise;
} rg_served_cells;

/* Each cell's strongest transmitter, and the SINR of each transmitter there. */
RG_API rg_status rg_radio_serve_cells(const rg_served_cells *arrays, rg_context *context);
RG_API rg_status rg_radio_serve_cells_vjp(const rg_served_cells *arrays,
                                          const rg_served_cells *gradients, rg_context *context);
RG_API rg_status rg_radio_serve_cells_jvp(const rg_served_cells *arrays,
                                          const rg_served_cells *tangents, rg_context *context);

#ifdef __cplusplus
}
#endif

#endif
