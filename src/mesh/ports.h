/* The ports of the row kernels that measure a mesh. */
#ifndef RG_MESH_PORTS_H
#define RG_MESH_PORTS_H

/* The first two ports of a kernel that rg_run_over_corners runs. */
enum { CORNER_VERTICES, CORNER_INDEX };

/* Rows are faces, or with three slots corners. The first option is eps. A normal sum is the
 * weighted normals and then their weights, and its operation's second option is the weighting. */
enum { FACE_VERTICES, FACE_CORNERS, FACE_NORMAL, FACE_AREA, FACE_VALID };
enum { FACE_NORMAL_SUMS = FACE_VALID + 1, FACE_COTANGENTS, FACE_AREA_SUMS };

/* Finishes a sum of four numbers at each vertex, as a unit normal or as a Laplacian vector. For the
 * latter, the second option squares the length. */
enum { VERTEX_SUMS, VERTEX_AREAS, VERTEX_VECTOR, VERTEX_LENGTH, VERTEX_NORMAL };

/* The second option says which size. */
enum { SIZE_VERTICES, SIZE_FACES, SIZE_COST };

enum { STRETCH_VERTICES, STRETCH_EDGES, STRETCH_TARGET, STRETCH_COST, STRETCH_VALID };
enum { HINGE_VERTICES, HINGE_CORNERS, HINGE_COST, HINGE_VALID };

/* These are their operations' arrays too. */
enum { MAPPING_MATRICES, MAPPING_POINTS, MAPPING_OFFSETS, MAPPING_RESULT };
enum { DIVIDE_POINTS, DIVIDE_NDC, DIVIDE_VALID };

enum { GAP_VERTICES, GAP_FACES, GAP_POINTS, GAP_INDEX, GAP_DIST2, GAP_VALID };

/* The kernel is given the values and positions at each row's two ends. */
enum { CROSSING_VALUES, CROSSING_LEVEL, CROSSING_ENDS, CROSSING_POSITIONS, CROSSING_ORIGIN };
enum { CROSSING_SPACING = CROSSING_ORIGIN + 1, CROSSING_VERTICES, CROSSING_FRACTION };

#endif
