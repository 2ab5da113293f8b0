/* Clouds of surfels, flat Gaussian discs, and ray queries on them.
 *
 * A ray meets a surfel's plane at center + a tangent_u + b tangent_v, where the Gaussian weight is
 * G = exp(-(a^2 + b^2) / 2). That is a hit if opacity G >= alpha_min and a^2 + b^2 <= cutoff^2, and
 * then alpha = min(opacity G, alpha_cap). Discs without area and rays in their plane never hit.
 *
 * A cloud holds geometry and opacity and never changes, so any thread may query it. Appearance is
 * passed to each query. Derivatives hold the hits and their order fixed. */
#ifndef RAYGRAD_SURFELS_H
#define RAYGRAD_SURFELS_H

#include "raygrad/scene.h"

typedef struct rg_surfel_cloud rg_surfel_cloud;

/* All float32 or all float64, which is then the precision of queries; finite, and at most 1e18. */
typedef struct rg_surfels {
    rg_array centers;              /* [M, 3] */
    rg_array tangent_u, tangent_v; /* [M, 3] one standard deviation long; may be oblique */
    rg_array opacity;              /* [M], optional: 1 */
} rg_surfels;

typedef struct rg_surfel_options {
    double alpha_min;           /* from 0 to 1 */
    double cutoff;              /* in standard deviations; beyond 16 nothing hits in any case */
    double alpha_cap;           /* from 0 to 1 */
    double transmittance_min;   /* rendering stops after the hit that leaves this much or less */
    int32_t max_candidate_hits; /* rendering keeps only the nearest so many; 0 for no limit */
    bool face_forward;          /* turns normals against the ray */
} rg_surfel_options;

/* 1/255, infinity, 0.99, 0.03, 0 and true. */
RG_API rg_surfel_options rg_default_surfel_options(void);

/* Copies the arrays and builds a tree. `options` may be NULL. The cloud and its queries are on the
 * arrays' device. Making or destroying a cloud on a CUDA device waits for that device. */
RG_API rg_status rg_surfel_cloud_create(const rg_surfels *surfels, const rg_surfel_options *options,
                                        rg_surfel_cloud **cloud);

/* Makes a second cloud with the options of `cloud` and as many surfels, by refitting a copy of its
 * tree, or building one if that has decayed or is on another device. Its results are those of a
 * cloud made afresh. `cloud` stays as it is, for queries under way and derivatives still to be
 * taken. */
RG_API rg_status rg_surfel_cloud_refit(const rg_surfel_cloud *cloud, const rg_surfels *surfels,
                                       rg_surfel_cloud **moved);
/* Frees a cloud. */
RG_API void rg_surfel_cloud_destroy(rg_surfel_cloud *cloud);

typedef struct rg_surfel_cloud_info {
    int64_t surfel_count, node_count, leaf_count, tree_bytes;
    int64_t refits; /* since its tree was built */
} rg_surfel_cloud_info;

/* Reports the size of a cloud and its tree. */
RG_API rg_status rg_surfel_cloud_get_info(const rg_surfel_cloud *cloud, rg_surfel_cloud_info *info);

/* In the next two structs, `surfels` is for the second argument of a VJP or JVP, where it holds
 * their derivatives. Leave it empty otherwise. A forward call sets `version`, by which derivative
 * calls refuse another cloud (RG_INVALID_STATE). */

/* A miss has t = infinity, an id of -1 and zeros elsewhere. */
typedef struct rg_surfel_hits {
    rg_rays rays;
    rg_surfels surfels;
    rg_array values; /* [M], optional: 1 */

    rg_array t;                                      /* [N] */
    rg_array surfel_id;                              /* [N] int32; derivatives need it */
    rg_array p, n;                                   /* [N, 3] */
    rg_array local_uv;                               /* [N, 2] a and b */
    rg_array gaussian_weight, opacity, alpha, value; /* [N] */
    rg_array valid;                                  /* [N] bool */
    uint64_t version;
} rg_surfel_hits;

/* The nearest hit of each ray; on equal t, the smallest id. */
RG_API rg_status rg_surfel_cloud_intersect(const rg_surfel_cloud *cloud, rg_surfel_hits *arrays,
                                           rg_context *context);
RG_API rg_status rg_surfel_cloud_intersect_vjp(const rg_surfel_cloud *cloud,
                                               const rg_surfel_hits *arrays,
                                               const rg_surfel_hits *gradients,
                                               rg_context *context);
RG_API rg_status rg_surfel_cloud_intersect_jvp(const rg_surfel_cloud *cloud,
                                               const rg_surfel_hits *arrays,
                                               const rg_surfel_hits *tangents, rg_context *context);

/* Hits are blended in the order of (t, id). From T = 1, each has the weight w = T alpha and leaves
 * T (1 - alpha). A ray without hits has T = 1, a depth of infinity, the background's color and
 * zeros elsewhere. If it is inactive, not finite or has no direction, its color is zero too. */
typedef struct rg_surfel_render {
    rg_rays rays;
    rg_surfels surfels;
    rg_array values; /* [M], optional: 1 */
    /* Optional: [M, 3], or coefficients [M, B, 3] of B = 1, 4, 9 or 16 real spherical harmonics.
     * These are orthonormal, ordered m = -l to l, all positive in sign, and taken at -direction. */
    rg_array colors;
    rg_array features;   /* [M, C], optional */
    rg_array background; /* [N, 3], optional: black */

    rg_array intensity;             /* [N] the sum of w value */
    rg_array color;                 /* [N, 3] the sum of w color, plus T background */
    rg_array blended_features;      /* [N, C] the sum of w features */
    rg_array alpha, transmittance;  /* [N] the sum of w, and T */
    rg_array depth;                 /* [N] the mean of t, weighted by w */
    rg_array normal;                /* [N, 3] that of n, which is not made unit again */
    rg_array candidate_count;       /* [N] int32: the hits blended; derivatives need it */
    rg_array candidate_buffer_full; /* [N] bool: that count is max_candidate_hits */
    rg_array surfel_ids; /* [N, K] int32: the first K of those hits, then -1; derivatives need it */

    double degrees_left_out; /* how many of the harmonics' highest degrees to ignore */
    double listed_hits;      /* K, from 0 to 65536 */
    uint64_t version;
} rg_surfel_render;

/* Derivatives find a ray's hits again if it has more than K, so K trades memory for time and
 * changes no result. They fail, perhaps after writing, if the counts or ids cannot be the forward
 * call's. */
RG_API rg_status rg_surfel_cloud_render(const rg_surfel_cloud *cloud, rg_surfel_render *arrays,
                                        rg_context *context);
RG_API rg_status rg_surfel_cloud_render_vjp(const rg_surfel_cloud *cloud,
                                            const rg_surfel_render *arrays,
                                            const rg_surfel_render *gradients, rg_context *context);
RG_API rg_status rg_surfel_cloud_render_jvp(const rg_surfel_cloud *cloud,
                                            const rg_surfel_render *arrays,
                                            const rg_surfel_render *tangents, rg_context *context);

typedef struct rg_surfel_shadow_test {
    rg_rays rays;
    rg_array blocked; /* [N] bool: whether rg_surfel_cloud_intersect would hit */
} rg_surfel_shadow_test;

/* Whether each ray hits any surfel. */
RG_API rg_status rg_surfel_cloud_shadow_test(const rg_surfel_cloud *cloud,
                                             const rg_surfel_shadow_test *arrays,
                                             rg_context *context);

/* A segment is visible if it hits nothing between its ends, whichever comes first. A surfel whose
 * plane holds an end, up to rounding, does not block. An inactive or non-finite row is false. */
typedef struct rg_surfel_visible {
    rg_array start, end; /* [N, 3] */
    rg_array active;     /* [N] bool, optional */
    rg_array visible;    /* [N] bool */
} rg_surfel_visible;

RG_API rg_status rg_surfel_cloud_visible(const rg_surfel_cloud *cloud,
                                         const rg_surfel_visible *arrays, rg_context *context);

#endif
