/* New faces from old, with the maps that carry attributes and gradients over. */
#ifndef RAYGRAD_REMESHING_H
#define RAYGRAD_REMESHING_H

#include "raygrad/base.h"

/* Face f becomes the faces 4f to 4f + 3: one at each corner, and then the middle. Vertices keep
 * their indices, and edge e, as rg_mesh_build_edge_topology numbers it, gets the vertex V + e.
 * The other results are what rg_mesh_blend_rows needs to make the V + E new vertices.
 *
 * In Loop's scheme, edges without exactly two faces are creases, which become cubic splines, and a
 * vertex where creases meet or end stays where it is. */
typedef struct rg_subdivision {
    rg_array faces;                  /* [F, 3] */
    rg_array new_faces;              /* out [4F, 3]; -1 for the vertex of an edge past edge_count */
    rg_array starts;                 /* out [V + E + 1] */
    rg_array index, weights;         /* out [V + 2E] each, or for Loop's scheme [V + 6E] */
    double vertex_count, edge_count; /* V and E */
    double loop;                     /* 1 for Loop's scheme, 0 for midpoints */
} rg_subdivision;

RG_API rg_status rg_mesh_subdivide(const rg_subdivision *arrays, rg_context *context);

/* Row i of the result is the sum of weights[t] values[index[t]], for t from starts[i] up to
 * starts[i + 1]. Differentiable in the values. */
typedef struct rg_row_blend {
    rg_array values;  /* [V, C] */
    rg_array starts;  /* [M + 1] int32, from 0 to T */
    rg_array index;   /* [T] int32; -1 is skipped */
    rg_array weights; /* [T] */
    rg_array result;  /* out [M, C] */
} rg_row_blend;

RG_API rg_status rg_mesh_blend_rows(const rg_row_blend *arrays, rg_context *context);
RG_API rg_status rg_mesh_blend_rows_vjp(const rg_row_blend *arrays, const rg_row_blend *gradients,
                                        rg_context *context);
RG_API rg_status rg_mesh_blend_rows_jvp(const rg_row_blend *arrays, const rg_row_blend *tangents,
                                        rg_context *context);

/* Clipping ears takes time with the square of the corners, or for a spiral more. */
enum { RG_MOST_CONCAVE_CORNERS = 16384 };

/* Cuts each polygon of n corners into n - 2 triangles that keep its winding: a fan if that covers
 * it, and otherwise ears. A polygon is not valid, and gets the fan, if it crosses itself so that no
 * ear is left, or needs ears and has too many corners. */
typedef struct rg_triangulation {
    rg_array vertices;     /* [V, 3] */
    rg_array corners;      /* [C] int32: the vertices of all polygons, end to end */
    rg_array offsets;      /* [P + 1] int32: where each polygon's corners begin */
    rg_array faces;        /* out [C - 2P, 3] */
    rg_array face_corners; /* out, likewise: indices of `corners` */
    rg_array polygon;      /* out [C - 2P] int32: the source of each face */
    rg_array valid;        /* out [P] bool */
} rg_triangulation;

RG_API rg_status rg_mesh_triangulate(const rg_triangulation *arrays, rg_context *context);

#endif
