/* A stage that sums, at each vertex, the cross products of its faces' edges: the area-weighted
 * vertex normal before it is normalized. Its rows are the faces. */
#ifndef RG_MESH_NORMAL_SUMS_H
#define RG_MESH_NORMAL_SUMS_H

enum { NORMAL_SUMS_VERTICES, NORMAL_SUMS_FACES, NORMAL_SUMS_SUMS };

#define RG_NORMAL_SUMS_STAGE(vertices, faces, sums)                                                \
    {                                                                                              \
        .kernel = &rg_normal_sums_kernel, .rows = 'F',                                             \
        .ports = {{RG_READS, vertices, 3}, {RG_READS, faces}, {RG_WRITES, sums, 3}},               \
    }

#endif
