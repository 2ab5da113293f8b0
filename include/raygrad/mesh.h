/* Triangle meshes: checks, simple shapes, edges and welding. */
#ifndef RAYGRAD_MESH_H
#define RAYGRAD_MESH_H

#include "raygrad/base.h"

/* Open, non-manifold and badly wound meshes are fine, and so are faces without area.
 * Coordinates must be finite and at most 1e18 in size. Vertices and uv may be on a CUDA device;
 * the other arrays are always the host's. */
typedef struct rg_mesh {
    rg_array vertices;     /* [V, 3] */
    rg_array faces;        /* [F, 3] */
    rg_array uv;           /* [U, 2], optional */
    rg_array face_uv;      /* [F, 3] into uv, optional; without it U = V and faces is used */
    rg_array to_world;     /* [4, 4], optional: affine and invertible, on column vectors */
    bool use_face_normals; /* for the shading normal, instead of blending vertex normals */
    bool dynamic;       /* a hint that it will move: in a scene it gets a tree of its own at once */
    bool without_edges; /* in a scene it has no edges */
    /* [V], optional: the vertex that stands for each one in the scene's edges, such as
     * rg_mesh_weld_vertices gives. */
    rg_array edge_vertices;
} rg_mesh;

/* Fails, naming the first offender, on whatever a scene would refuse. */
RG_API rg_status rg_mesh_check(const rg_mesh *mesh);

/* Shapes are centered on the origin and wound outward. All outputs are optional, and are made on
 * the device that holds them. */
typedef struct rg_grid { /* in the plane z = 0, facing +z */
    rg_array vertices;   /* out [(rows + 1)(columns + 1), 3] */
    rg_array faces;      /* out [2 rows columns, 3] */
    rg_array uv;         /* out, one per vertex: (0, 0) at the corner of least x and greatest y */
    double rows, columns, size_x, size_y;
} rg_grid;

typedef struct rg_cuboid {
    rg_array vertices, faces; /* out [8, 3] and [12, 3] */
    double size_x, size_y, size_z;
} rg_cuboid;

typedef struct rg_icosphere { /* an icosahedron, split at midpoints and pushed out each time */
    rg_array vertices, faces; /* out [10 * 4^subdivisions + 2, 3] and [20 * 4^subdivisions, 3] */
    double subdivisions, radius;
} rg_icosphere;

typedef struct rg_sphere { /* bands of latitude about the z axis */
    rg_array vertices;     /* out [(rows - 1) columns + 2, 3] */
    rg_array faces;        /* out [2 (rows - 1) columns, 3] */
    rg_array uv, face_uv;  /* out [(rows + 1)(columns + 1), 2], and like faces */
    double rows, columns, radius;
} rg_sphere;

typedef struct rg_torus { /* about the z axis; rows go round the tube */
    rg_array vertices;    /* out [rows columns, 3] */
    rg_array faces;       /* out [2 rows columns, 3] */
    rg_array uv, face_uv; /* out [(rows + 1)(columns + 1), 2], and like faces */
    double rows, columns, radius, tube_radius;
} rg_torus;

/* A flat rectangle, cut into rows and columns. */
RG_API rg_status rg_shape_grid(const rg_grid *arrays, rg_context *context);
/* A box along the axes. */
RG_API rg_status rg_shape_box(const rg_cuboid *arrays, rg_context *context);
/* A sphere of nearly equal faces. */
RG_API rg_status rg_shape_icosphere(const rg_icosphere *arrays, rg_context *context);
/* A sphere with texture coordinates. */
RG_API rg_status rg_shape_sphere(const rg_sphere *arrays, rg_context *context);
/* A torus with texture coordinates. */
RG_API rg_status rg_shape_torus(const rg_torus *arrays, rg_context *context);

/* The undirected edges (low, high) in sorted order, non-manifold ones and (v, v) included.
 * Outputs have room for 3F edges: spare edges are (-1, -1), and spare offsets 3F. */
typedef struct rg_edge_topology {
    rg_array faces;   /* [F, 3] */
    rg_array offsets; /* [B + 1], optional: packed meshes' first faces. Each mesh's vertices follow
                         those of the one before. */
    rg_array edges;   /* out [3F, 2] */
    rg_array edge_face_offsets; /* out [3F + 1]: where each edge's faces start in edge_faces */
    rg_array edge_faces;        /* out [3F], ascending for each edge */
    rg_array face_edges;        /* out [F, 3]: the edge opposite each corner */
    rg_array mesh_edge_offsets; /* out [B + 1]: each mesh's first edge */
    rg_array edge_count;        /* out, an int32 scalar */
} rg_edge_topology;

RG_API rg_status rg_mesh_build_edge_topology(const rg_edge_topology *arrays, rg_context *context);

/* Where three or more faces share an edge they pair off in order, and one left over takes the one
 * before it. */
typedef struct rg_face_neighbors {
    rg_array faces; /* [F, 3] */
    /* out [F, 3]: across the edge opposite each corner, 4 times the face there plus its own
     * opposite corner, or -1. */
    rg_array neighbors;
} rg_face_neighbors;

RG_API rg_status rg_mesh_face_neighbors(const rg_face_neighbors *arrays, rg_context *context);

typedef struct rg_welding {
    rg_array vertices; /* [V, 3] */
    rg_array first;    /* out [V]: the lowest index of a vertex with exactly the same coordinates */
} rg_welding;

/* Finds the vertices that coincide. */
RG_API rg_status rg_mesh_weld_vertices(const rg_welding *arrays, rg_context *context);

#endif
