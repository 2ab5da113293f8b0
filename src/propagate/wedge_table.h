/* The ports of the kernel that places wedges. */
#ifndef RG_PROPAGATE_WEDGE_TABLE_H
#define RG_PROPAGATE_WEDGE_TABLE_H

/* A wedge's vertices: its ends, and a vertex of each of its faces that is off the edge. */
enum { WEDGE_START, WEDGE_END, WEDGE_OPPOSITE, WEDGE_VERTICES = WEDGE_OPPOSITE + 2 };

enum { TABLE_VERTICES, TABLE_POSITIONS, TABLE_CORNERS /* and three more */ };

#endif
