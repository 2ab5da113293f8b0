/* Diffraction at wedges by the uniform theory (UTD), without a scene. Units, complex arrays and
 * inert rows are as in wave.h. Every real input but `fractions` has derivatives. */
#ifndef RAYGRAD_DIFFRACTION_H
#define RAYGRAD_DIFFRACTION_H

#include "raygrad/wave.h"

/* The field that goes from a source to a target by way of one wedge, or of K = 1 to 3 in a chain,
 * and then perhaps a mirror. Nothing is tested for visibility.
 *
 * A wedge's normals point out of its faces, and n0 x (end - start) points from the edge into face
 * 0. With n1 = -n0 it is the rim of a sheet, whose face 1 is the back of the wall. A path exists if
 * each wedge is convex and has its edge point between its ends, and no leg runs inside a wedge or
 * along an edge, or has no length. Exactly on a shadow boundary, the direct ray is taken to be
 * blocked and the reflected one to be present. */
typedef struct rg_wedge_path {
    rg_array source, target;     /* [N, 3] */
    rg_array start, end, n0, n1; /* [N, 3], or in a chain [N, K, 3] */
    rg_array material_id;        /* [N, 2] or [N, K, 2] int32, or 0; out of range is inert */
    /* [N] or [N, K], optional: where on the edges the path runs, from 0 at the start to 1 at the
     * end. By default it is the shortest. */
    rg_array fractions;
    /* One of these two: an axis [N, 3], or [N, 3, 2], the Jones field that arrives at the first
     * edge, without spreading or carrier. */
    rg_array tx_polarization, incident_field;
    /* [N, 3, 2], optional: the derivative of that field, per meter along (end - start) x (source -
     * start). */
    rg_array incident_slope;
    rg_array tx_power; /* [N] watts, or 1 */
    /* Optional: an unbounded plane that reflects the last leg. [N, 3], [N, 3], and [N] int32 or 0.
     */
    rg_array mirror_point, mirror_normal, mirror_material_id;
    rg_array active;
    rg_materials materials;
    rg_array valid;        /* out [N] bool */
    rg_array points;       /* out [N, P, 3]: on each edge, and then on the mirror if there is one */
    rg_array direction;    /* out [N, 3]: in which the wave travels at the target */
    rg_array delay;        /* out [N]; infinity for an inert row */
    rg_array field_vector; /* out [N, 3, 2], with the carrier and the root of tx_power */
    rg_array path_gain;    /* out [N]: its squared length */
    double dipole;         /* 1: a polarization keeps the length of its projection across the ray */
    double finite_edges;   /* 1: ends add their own waves, and an edge point may be past them */
    double transmission;   /* 1: the caller also counts the ray that passes through the walls */
} rg_wedge_path;

RG_API rg_status rg_wave_wedge_field(const rg_wedge_path *arrays, rg_context *context);
RG_API rg_status rg_wave_wedge_field_vjp(const rg_wedge_path *arrays,
                                         const rg_wedge_path *gradients, rg_context *context);
RG_API rg_status rg_wave_wedge_field_jvp(const rg_wedge_path *arrays, const rg_wedge_path *tangents,
                                         rg_context *context);

/* As rg_wave_wedge_field, over a chain of K wedges. */
RG_API rg_status rg_wave_wedge_chain_field(const rg_wedge_path *arrays, rg_context *context);
RG_API rg_status rg_wave_wedge_chain_field_vjp(const rg_wedge_path *arrays,
                                               const rg_wedge_path *gradients, rg_context *context);
RG_API rg_status rg_wave_wedge_chain_field_jvp(const rg_wedge_path *arrays,
                                               const rg_wedge_path *tangents, rg_context *context);

/* The normals of a wedge whose faces are the counterclockwise triangles (start, end, opposite0) and
 * (end, start, opposite1). A triangle without area has a normal of zero. */
typedef struct rg_wedge_normals {
    rg_array start, end, opposite0; /* [N, 3] */
    rg_array opposite1;             /* [N, 3]; without it, every edge is a boundary */
    rg_array boundary;              /* [N] bool, optional: the edge has face 0 only, so n1 = -n0 */
    rg_array n0, n1;                /* out [N, 3] */
} rg_wedge_normals;

RG_API rg_status rg_wave_wedge_normals(const rg_wedge_normals *arrays, rg_context *context);
RG_API rg_status rg_wave_wedge_normals_vjp(const rg_wedge_normals *arrays,
                                           const rg_wedge_normals *gradients, rg_context *context);
RG_API rg_status rg_wave_wedge_normals_jvp(const rg_wedge_normals *arrays,
                                           const rg_wedge_normals *tangents, rg_context *context);

/* The scalar coefficients of an ideal wedge, in square roots of meters. All inputs are [N], and
 * angles are radians. A row with a value outside its range gives zeros. */
typedef struct rg_wedge_coefficient {
    rg_array exterior_angle;                 /* from pi to 2 pi */
    rg_array source_azimuth, target_azimuth; /* from face 0, up to the exterior angle */
    rg_array distance;                       /* the parameter L, at least 0 */
    rg_array frequency;
    rg_array beta;       /* between the rays and the edge; inside (0, pi) */
    rg_array soft, hard; /* out [N, 2]: the field, or its normal derivative, is 0 on the faces */
} rg_wedge_coefficient;

RG_API rg_status rg_wave_wedge_coefficient(const rg_wedge_coefficient *arrays, rg_context *context);
RG_API rg_status rg_wave_wedge_coefficient_vjp(const rg_wedge_coefficient *arrays,
                                               const rg_wedge_coefficient *gradients,
                                               rg_context *context);
RG_API rg_status rg_wave_wedge_coefficient_jvp(const rg_wedge_coefficient *arrays,
                                               const rg_wedge_coefficient *tangents,
                                               rg_context *context);

/* F(x) = 2 j sqrt(x) e^(j x) times the integral of e^(-j t^2) from sqrt(x) to infinity, to 1e-6 in
 * float32 and 1e-12 in float64. The derivative at 0 is taken to be 0. */
typedef struct rg_transition {
    rg_array x;     /* [N]; a negative one is an error */
    rg_array value; /* out [N, 2] */
} rg_transition;

RG_API rg_status rg_wave_transition_function(const rg_transition *arrays, rg_context *context);
RG_API rg_status rg_wave_transition_function_vjp(const rg_transition *arrays,
                                                 const rg_transition *gradients,
                                                 rg_context *context);
RG_API rg_status rg_wave_transition_function_jvp(const rg_transition *arrays,
                                                 const rg_transition *tangents,
                                                 rg_context *context);

#endif
