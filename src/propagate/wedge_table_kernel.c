/* The four vertices of each wedge. */
#include "backend/row.h"
#include "propagate/wedge_table.h"

typedef struct wedge_corners_state {
    ints vertices[WEDGE_VERTICES];
} wedge_corners_state;

RG_KERNEL mask wedge_corners_load(row *r, wedge_corners_state *s) {
    load_ints(r, TABLE_VERTICES, s->vertices, WEDGE_VERTICES);
    mask live = (s->vertices[0] | s->vertices[1] | s->vertices[2] | s->vertices[3]) >= 0;
    for (int k = 0; k < WEDGE_VERTICES; k++)
        s->vertices[k] = pick_int(live, s->vertices[k], splat_int(0));
    return live;
}

RG_KERNEL void wedge_corners_forward(row *r, const wedge_corners_state *s) {
    for (int k = 0; k < WEDGE_VERTICES; k++)
        emit3(r, TABLE_CORNERS + k, gather3(r, TABLE_POSITIONS, s->vertices[k]));
}

RG_KERNEL void wedge_corners_vjp(row *r, const wedge_corners_state *s) {
    for (int k = 0; k < WEDGE_VERTICES; k++)
        sink3_at(r, TABLE_POSITIONS, k, s->vertices[k], cotangent3(r, TABLE_CORNERS + k));
}

RG_ROW_KERNEL(wedge_corners)
