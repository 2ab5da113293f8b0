/* Surfaces where a sampled field equals a level. Marching finds the crossed edges and the faces,
 * and rg_mesh_level_crossings then puts a vertex on each edge, differentiably.
 *
 * A sample is inside if its value is less than the level, and faces are wound to face the larger
 * values. The surface is closed and manifold except at the border of the grid.
 *
 * March once for the counts, and again with those capacities. Spare ends are -1, spare faces are
 * (0, 0, 0), and so is a face whose vertices did not fit. The counts are -1 if a value is NaN. */
#ifndef RAYGRAD_ISOSURFACE_H
#define RAYGRAD_ISOSURFACE_H

#include "raygrad/base.h"

/* Vertices and faces follow the order of the grid. Where a side of a cell has inside samples at
 * opposite corners only, they are kept apart. */
typedef struct rg_marching_cubes {
    rg_array values; /* [X, Y, Z], at most 2^28 in all */
    rg_array level;  /* a scalar */
    rg_array ends;   /* out [vertex_capacity, 2]: each vertex's samples, counted row by row */
    rg_array faces;  /* out [face_capacity, 3] */
    rg_array counts; /* out [2] int32: of vertices and of faces, whether or not they fit */
    double vertex_capacity, face_capacity;
} rg_marching_cubes;

/* The topology of a grid's isosurface. */
RG_API rg_status rg_mesh_marching_cubes(const rg_marching_cubes *arrays, rg_context *context);

/* Faces follow the order of the tetrahedra, and vertices that of their ends. The count of vertices
 * covers only the faces that fit, and is at most three for each. */
typedef struct rg_marching_tetrahedra {
    rg_array values;     /* [S] */
    rg_array level;      /* a scalar */
    rg_array positions;  /* [S, 3] */
    rg_array tetrahedra; /* [T, 4], of either handedness */
    rg_array ends, faces, counts;
    double vertex_capacity, face_capacity;
} rg_marching_tetrahedra;

/* The topology of an isosurface among tetrahedra. */
RG_API rg_status rg_mesh_marching_tetrahedra(const rg_marching_tetrahedra *arrays,
                                             rg_context *context);

/* Sample (i, j, k) stands at origin + (i, j, k) * spacing + positions[i, j, k]. Each of the three
 * is optional, and by default zero. */
typedef struct rg_level_crossings {
    rg_array values;          /* [...]; with spacing, [X, Y, Z] */
    rg_array level;           /* a scalar */
    rg_array ends;            /* [V, 2]; -1 gives zeros */
    rg_array positions;       /* [..., 3] */
    rg_array origin, spacing; /* [3] */
    rg_array vertices;        /* out [V, 3] */
    rg_array fraction;        /* out [V]: of the way from the first end to the second */
} rg_level_crossings;

/* Places an isosurface's vertices on their edges. */
RG_API rg_status rg_mesh_level_crossings(const rg_level_crossings *arrays, rg_context *context);
RG_API rg_status rg_mesh_level_crossings_vjp(const rg_level_crossings *arrays,
                                             const rg_level_crossings *gradients,
                                             rg_context *context);
RG_API rg_status rg_mesh_level_crossings_jvp(const rg_level_crossings *arrays,
                                             const rg_level_crossings *tangents,
                                             rg_context *context);

#endif
