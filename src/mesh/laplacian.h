/* The ports of the Laplacian's two stages. A neighbor sum is the vectors to a vertex's neighbors,
 * then their count. */
#ifndef RG_MESH_LAPLACIAN_H
#define RG_MESH_LAPLACIAN_H

enum { NEIGHBORS_VERTICES, NEIGHBORS_EDGES, NEIGHBORS_SUMS };
enum { LAPLACIAN_SUMS, LAPLACIAN_VECTORS, LAPLACIAN_LENGTHS, LAPLACIAN_SUM, LAPLACIAN_MEAN };
enum { LAPLACIAN_SQUARED };

#endif
