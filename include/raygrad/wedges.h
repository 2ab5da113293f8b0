/* The edges of a scene that diffract.
 *
 * Vertices with equal world coordinates count as one, in different meshes too. An edge is a wedge
 * on the side where its faces leave more than a half turn open, unless another surface meets it
 * there all along. Edges in one line, between the same planes, are one wedge. So the wedges and
 * their order do not depend on how the surfaces are cut into triangles. */
#ifndef RAYGRAD_WEDGES_H
#define RAYGRAD_WEDGES_H

#include "raygrad/scene.h"

typedef struct rg_wedge_topology {
    rg_array material_id; /* [face_count] int32, optional: a wedge ends where this changes */
    /* The outputs are int32 with W = 3 face_count rows, of which all but `count` are -1. */
    rg_array wedge_vertices; /* out [W, 4]: the ends, and a third vertex of each face; global ids */
    rg_array prim0, prim1;   /* out [W]: a triangle of each face; the same one on a boundary */
    rg_array count;          /* out [] */
    double boundary_edges;   /* 1 keeps the free edges of sheets */
    double two_sided;  /* 0 drops wedges that lie behind both faces: a solid's concave edges */
    double flat_angle; /* radians: faces that differ by less are in one plane */
} rg_wedge_topology;

/* Finds the wedges among a scene's faces. */
RG_API rg_status rg_scene_wedge_topology(const rg_scene *scene, const rg_wedge_topology *arrays,
                                         rg_context *context);

typedef struct rg_wedge_table {
    rg_array wedge_vertices;       /* [W, 4] int32, as above; a row with -1 gives zeros */
    rg_array vertices, transforms; /* as in rg_scene_derivatives; for derivatives only */
    rg_array start, end;           /* out [W, 3] */
    /* out [W, 3]: unit normals, which point into the open side. n0 x (end - start) points from the
     * edge into face 0, and n1 = -n0 on a boundary. */
    rg_array n0, n1;
    uint64_t version;
} rg_wedge_table;

/* Places the wedges as the scene is now. The topology may be that of an earlier version. */
RG_API rg_status rg_scene_wedge_table(const rg_scene *scene, rg_wedge_table *arrays,
                                      rg_context *context);
RG_API rg_status rg_scene_wedge_table_vjp(const rg_scene *scene, const rg_wedge_table *arrays,
                                          const rg_wedge_table *gradients, rg_context *context);
RG_API rg_status rg_scene_wedge_table_jvp(const rg_scene *scene, const rg_wedge_table *arrays,
                                          const rg_wedge_table *tangents, rg_context *context);

#endif
