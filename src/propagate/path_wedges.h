/* The wedges that the path search may bend around. In a sequence, wedge w is the number of faces
 * plus w, and there is at most one. */
#ifndef RG_PROPAGATE_PATH_WEDGES_H
#define RG_PROPAGATE_PATH_WEDGES_H

#include "propagate/path_wedge_arrays.h"
#include "propagate/surfaces.h"
#include "wave/formulas/edge_path.h"

typedef struct rg_search_wedges {
    const void *vectors[WEDGE_PRIMS];
    const int32_t *prims[2];
    int64_t count;
} rg_search_wedges;

typedef struct placed_wedge {
    wedge ends;
    wedge_frame frame;
    vec3 outward; /* from the edge, away from both faces */
    double slack;
} placed_wedge;

/* Returns whether it diffracts. */
RG_ROUTINE bool place_wedge(const rg_faces *f, const rg_search_wedges *wedges, int64_t index,
                            placed_wedge *w) {
    w->ends.start = point_in_search(f, wedges->vectors[0], index);
    w->ends.end = point_in_search(f, wedges->vectors[1], index);
    w->ends.n0 = read_point(wedges->vectors[2], f->precision, index);
    w->ends.n1 = read_point(wedges->vectors[3], f->precision, index);
    frame_wedge(&w->ends, &w->frame);
    w->outward = normalize(sub(cross(w->ends.n1, w->frame.edge.unit), w->frame.tangent.unit)).unit;
    w->slack = f->planes[wedges->prims[0][index]].slack;
    return w->frame.is_convex && w->frame.edge.length > 0;
}

/* Whether a point is in the open space around the wedge, and off the line of its edge. */
RG_KERNEL bool faces_wedge(const placed_wedge *w, vec3 point) {
    vec3 offset = sub(point, w->ends.start), off_line = cross(w->frame.edge.unit, offset);
    return larger(dot(offset, w->ends.n0), dot(offset, w->ends.n1)) >= 0 &&
           dot(off_line, off_line) > 256 * w->slack * w->slack;
}

#if RG_HOST
static inline rg_search_wedges rg_wedges_at(const rg_port_data *p) {
    return (rg_search_wedges){{p[0].value, p[1].value, p[2].value, p[3].value},
                              {p[4].value, p[5].value},
                              p[0].value ? p[0].length : 0};
}
#endif

#endif
