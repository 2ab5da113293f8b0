/* What kernels know of an edge. Vertices are rows of the packed vertices; ids are global. */
#ifndef RG_SCENE_EDGE_ROW_H
#define RG_SCENE_EDGE_ROW_H

/* The columns of the edges' ends, and of their sides. A boundary has -1 for its second side. */
enum { RG_EDGE_START, RG_EDGE_END, RG_EDGE_SHAPE, RG_EDGE_FLAGS };
enum { RG_EDGE_FACES = 0, RG_EDGE_OPPOSITES = 2 };

/* A face runs forward if its winding goes from the edge's start to its end. */
enum { RG_FIRST_RUNS_FORWARD = 1, RG_SECOND_RUNS_FORWARD = 2, RG_IS_BOUNDARY = 4 };

/* The ports that a placed edge is read from, which come first in a kernel's. */
enum { EDGE_ENDS_PORT, EDGE_SIDES_PORT, EDGE_VERTICES_PORT, EDGE_TRANSFORMS_PORT, EDGE_PORTS };

/* Connects them to an operation's arrays of these names; a row reads 2 or 4 `points`. */
/* clang-format off */
#define RG_PLACED_EDGE_PORTS(points) \
    {RG_READS, EDGE_ENDS}, {RG_READS, EDGE_SIDES}, {RG_READS, VERTICES, points}, \
    {RG_READS, TRANSFORMS, 1}
#define RG_EDGE_TABLES \
    RG_FROM_SCENE("edge_ends", "E,4", RG_INDEX, RG_SCENE_EDGE_ENDS), \
    RG_FROM_SCENE("edge_sides", "E,4", RG_INDEX, RG_SCENE_EDGE_SIDES)
/* clang-format on */

#endif
