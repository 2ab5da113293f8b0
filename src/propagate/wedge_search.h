/* The search for a scene's wedges. Its tasks have `real` as double, and read either precision.
 *
 * Each edge of the welded faces may be a piece of a wedge. Pieces all point into one half-space, so
 * those that continue one another form chains without loops, which are then cut into straight runs.
 * Pieces go by the position of their edge's first side in `sides`. */
#ifndef RG_PROPAGATE_WEDGE_SEARCH_H
#define RG_PROPAGATE_WEDGE_SEARCH_H

#include "base/job.h"
#include "mesh/sides.h"
#include "propagate/any_precision.h"
#include "propagate/wedge_table.h"

typedef struct rg_wedge_piece {
    int32_t vertices[WEDGE_VERTICES];
    int32_t faces[2]; /* the first is -1 if it is no piece; equal on a boundary */
    bool is_backward; /* a boundary that runs against the winding of its face */
} rg_wedge_piece;

typedef struct rg_wedge_search {
    const void *vertices;
    const int32_t *faces, *material_id;
    rg_dtype precision;
    double flat_angle;
    bool keeps_boundaries, two_sided;

    int32_t *places, *welded_faces;
    int place_bits;
    rg_sides sides;
    rg_wedge_piece *pieces;
    uint8_t *is_wedge; /* the piece has been stretched over a whole run */
    uint64_t *keys;    /* the pieces, and later the wedges, sorted by the places of their ends */
    int32_t *order, *next, *previous;
} rg_wedge_search;

RG_KERNEL vec3 wedge_vertex(const rg_wedge_search *s, int64_t vertex) {
    return read_point(s->vertices, s->precision, vertex);
}

/* Clears `is_wedge` where another surface meets the edge all along, as the ground does a wall's. */
rg_status rg_drop_covered_wedges(const rg_wedge_search *search, const rg_job *job, rg_arena *arena);

enum { FIND_POSITIONS, FIND_FACES, FIND_MATERIAL_ID, FIND_VERTICES, FIND_PRIM0, FIND_PRIM1 };
enum { FIND_COUNT = FIND_PRIM1 + 1 };
enum { FIND_BOUNDARY_EDGES, FIND_TWO_SIDED, FIND_FLAT_ANGLE };

/* The stage, with those ports and options. */
rg_status rg_find_wedges(const rg_job *job, rg_arena *arena);

#endif
