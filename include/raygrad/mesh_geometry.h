/* Normals, areas, samples and transforms of triangle meshes.
 *
 * A batch is packed: its meshes' vertices and faces follow one another, and indices count through
 * the whole batch. Offsets, where they are needed, are int32 and say where each item begins.
 *
 * With c the cross product of its edges, a face is valid if it is finite and |c| exceeds both eps
 * and 2^-22 (in float64, 2^-51) of its longest edge squared. Others have no normal and no area. */
#ifndef RAYGRAD_MESH_GEOMETRY_H
#define RAYGRAD_MESH_GEOMETRY_H

#include "raygrad/base.h"

typedef struct rg_face_geometry {
    rg_array vertices; /* [V, 3] */
    rg_array faces;    /* [F, 3] */
    rg_array normal;   /* out [F, 3] */
    rg_array area;     /* out [F] */
    rg_array valid;    /* out [F] bool */
    double eps;
} rg_face_geometry;

/* The normal and area of each face. */
RG_API rg_status rg_mesh_face_geometry(const rg_face_geometry *arrays, rg_context *context);
RG_API rg_status rg_mesh_face_geometry_vjp(const rg_face_geometry *arrays,
                                           const rg_face_geometry *gradients, rg_context *context);
RG_API rg_status rg_mesh_face_geometry_jvp(const rg_face_geometry *arrays,
                                           const rg_face_geometry *tangents, rg_context *context);

enum { RG_BY_AREA, RG_BY_ANGLE, RG_UNIFORMLY };

/* The direction of the weighted sum of the normals around each vertex; 0 if they cancel. */
typedef struct rg_vertex_normals {
    rg_array vertices, faces;
    rg_array normals; /* out [V, 3] */
    rg_array sums;    /* out [V, 4]: the sum and its weights, which derivative calls need back */
    double eps;
    double weighting; /* RG_BY_AREA, RG_BY_ANGLE or RG_UNIFORMLY */
} rg_vertex_normals;

RG_API rg_status rg_mesh_vertex_normals(const rg_vertex_normals *arrays, rg_context *context);
RG_API rg_status rg_mesh_vertex_normals_vjp(const rg_vertex_normals *arrays,
                                            const rg_vertex_normals *gradients,
                                            rg_context *context);
RG_API rg_status rg_mesh_vertex_normals_jvp(const rg_vertex_normals *arrays,
                                            const rg_vertex_normals *tangents, rg_context *context);

typedef struct rg_face_gather {
    rg_array values; /* [V, C] */
    rg_array faces;  /* [F, 3] */
    rg_array result; /* out [F, 3, C]: exact copies */
} rg_face_gather;

/* The values at the corners of each face. */
RG_API rg_status rg_mesh_gather_faces(const rg_face_gather *arrays, rg_context *context);
RG_API rg_status rg_mesh_gather_faces_vjp(const rg_face_gather *arrays,
                                          const rg_face_gather *gradients, rg_context *context);
RG_API rg_status rg_mesh_gather_faces_jvp(const rg_face_gather *arrays,
                                          const rg_face_gather *tangents, rg_context *context);

/* Points spread evenly by area. Sample s of item b comes from Philox 4x32-10, with `seed` as the
 * key and (counter's low word, its high word, b, s) as the counter. Derivative calls need `face`
 * and `barycentric` back, and hold them fixed. Without offsets, results have no B. */
typedef struct rg_surface_samples {
    rg_array vertices, faces;
    rg_array offsets;     /* [B + 1], optional: of the faces */
    rg_array points;      /* out [B, count, 3] */
    rg_array normals;     /* out [B, count, 3]: of the faces */
    rg_array face;        /* out [B, count]; -1, with zeros elsewhere, if the item has no area */
    rg_array barycentric; /* out [B, count, 3] */
    double eps, count, seed, counter;
} rg_surface_samples;

RG_API rg_status rg_mesh_sample_surface(const rg_surface_samples *arrays, rg_context *context);
RG_API rg_status rg_mesh_sample_surface_vjp(const rg_surface_samples *arrays,
                                            const rg_surface_samples *gradients,
                                            rg_context *context);
RG_API rg_status rg_mesh_sample_surface_jvp(const rg_surface_samples *arrays,
                                            const rg_surface_samples *tangents,
                                            rg_context *context);

/* M (x, y, z, 1), summed in that order, for any matrix. */
typedef struct rg_point_transform {
    rg_array matrices; /* [4, 4] or [B, 4, 4] */
    rg_array points;   /* [..., 3]; for a batch without offsets, [B, ..., 3] */
    rg_array offsets;  /* [B + 1], optional: of the points */
    rg_array result;   /* out [..., 4] */
} rg_point_transform;

RG_API rg_status rg_mesh_transform_points(const rg_point_transform *arrays, rg_context *context);
RG_API rg_status rg_mesh_transform_points_vjp(const rg_point_transform *arrays,
                                              const rg_point_transform *gradients,
                                              rg_context *context);
RG_API rg_status rg_mesh_transform_points_jvp(const rg_point_transform *arrays,
                                              const rg_point_transform *tangents,
                                              rg_context *context);

typedef struct rg_perspective_division {
    rg_array points; /* [..., 4] */
    rg_array ndc;    /* out [..., 3]: xyz / w, or 0 where that is not valid */
    rg_array valid;  /* out [...] bool: |w| > eps, and the quotient is finite */
    double eps;
} rg_perspective_division;

/* From clip coordinates to normalized device coordinates. */
RG_API rg_status rg_mesh_perspective_divide(const rg_perspective_division *arrays,
                                            rg_context *context);
RG_API rg_status rg_mesh_perspective_divide_vjp(const rg_perspective_division *arrays,
                                                const rg_perspective_division *gradients,
                                                rg_context *context);
RG_API rg_status rg_mesh_perspective_divide_jvp(const rg_perspective_division *arrays,
                                                const rg_perspective_division *tangents,
                                                rg_context *context);

/* Indices of `offenders`. */
enum {
    RG_BAD_VERTEX_OFFSET,
    RG_BAD_FACE_OFFSET,
    RG_FACE_OUT_OF_RANGE,
    RG_FACE_ACROSS_ITEMS,
    RG_OFFENDER_KINDS
};

/* Indices of `counts`. An edge is inconsistent if its two faces run along it the same way. */
enum {
    RG_DEGENERATE_FACES,
    RG_NON_FINITE_VERTICES,
    RG_UNUSED_VERTICES,
    RG_BOUNDARY_EDGES,
    RG_NON_MANIFOLD_EDGES,
    RG_INCONSISTENT_EDGES,
    RG_FLAW_KINDS
};

/* Reports on a mesh whatever its arrays hold. The counts leave out faces that are out of range. */
typedef struct rg_mesh_report {
    rg_array vertices, faces;
    rg_array vertex_offsets, face_offsets; /* [B + 1], both or neither */
    rg_array offenders; /* out [4] int32: the first offset or face of each kind, or -1 */
    rg_array counts;    /* out [6] int32 */
} rg_mesh_report;

RG_API rg_status rg_mesh_validate(const rg_mesh_report *arrays, rg_context *context);

#endif
