/* The exact path from a transmitter to a receiver by way of given mirrors and one run of wedges,
 * by the method of images. Turn k is at points[k + 1], and its wave comes from images[k]. */
#ifndef RG_PROPAGATE_MIRROR_PATH_H
#define RG_PROPAGATE_MIRROR_PATH_H

#include "propagate/path_wedges.h"
#include "raygrad/reflections.h"

typedef struct mirror_path {
    vec3 images[RG_MAX_PATH_BOUNCES + 1], points[RG_MAX_PATH_BOUNCES + 2];
    int32_t faces[RG_MAX_PATH_BOUNCES]; /* -1 at a wedge */
    const int32_t *surfaces;
    int turns, edges;
    int edge_turn; /* of the first wedge, or `turns` if there is none */
    placed_wedge wedges[MOST_EDGES];
} mirror_path;

/* The normal of the path's k-th mirror, on the side where the wave is. */
RG_KERNEL vec3 lit_normal(const rg_faces *f, const mirror_path *m, int k) {
    const rg_face_plane *p = &f->planes[m->surfaces[k]];
    return scale(p->normal, with_sign_of(1, height_above(p, m->images[k])));
}

/* Whether the k-th mirror's face rises from the lit side of another mirror. */
RG_INLINE bool rises_from(const rg_faces *f, const mirror_path *m, int k, int other) {
    double reach = 0;
    for (int corner = 0; corner < 3; corner++)
        reach = larger(reach, dot(lit_normal(f, m, other),
                                  sub(corner_of(f, m->faces[k], corner), m->points[other + 1])));
    return reach > 4 * f->planes[m->surfaces[other]].slack;
}

/* Several mirrors may be met at one point, if they enclose the wave there. */
RG_ROUTINE bool is_hollow_corner(const rg_faces *f, const mirror_path *m, int k, int end) {
    for (int later = k + 2; later < end; later++) {
        vec3 apart = sub(m->points[later + 1], m->points[k + 1]);
        if (largest_component(absolute3(apart)) > 8 * f->planes[m->surfaces[k]].slack)
            break;
        if (dot(lit_normal(f, m, k), lit_normal(f, m, later)) < -0.999)
            return false;
    }
    return rises_from(f, m, k, k + 1) && rises_from(f, m, k + 1, k);
}

/* Places the turns [first, end), given the point after them. */
RG_ROUTINE bool solve_mirrors(const rg_surfaces *s, mirror_path *m, int first, int end) {
    for (int k = end - 1; k >= first; k--) {
        const rg_face_plane *p = &s->faces.planes[m->surfaces[k]];
        vec3 next = m->points[k + 2];
        double before = height_above(p, m->images[k]), after = height_above(p, next);
        after = before < 0 ? -after : after;
        before = absolute(before);
        bool is_corner = !(after > p->slack);
        if (!(before > p->slack && after >= -p->slack) || (is_corner && k + 1 == end))
            return false;
        m->points[k + 1] = add_scaled(next, sub(m->images[k + 1], next), after / (before + after));
        m->faces[k] = face_at(s, m->surfaces[k], m->points[k + 1]);
        if (m->faces[k] < 0 || (is_corner && !is_hollow_corner(&s->faces, m, k, end)))
            return false;
    }
    return true;
}

RG_INLINE bool solve_path(const rg_surfaces *s, mirror_path *m, vec3 receiver) {
    int first = m->edge_turn, end = first + m->edges;
    m->points[m->turns + 1] = receiver;
    if (!m->edges)
        return solve_mirrors(s, m, 0, first);
    for (int k = m->turns - 1; k >= end; k--)
        receiver = image_in(&s->faces.planes[m->surfaces[k]], receiver);
    if (!faces_wedge(&m->wedges[m->edges - 1], receiver) ||
        !find_edge_points(&s->faces, m->wedges, m->edges, m->images[first], receiver,
                          m->points + first + 1))
        return false;
    m->images[end] = m->points[end];
    for (int k = first; k < end; k++)
        m->faces[k] = -1;
    for (int k = end; k < m->turns; k++)
        m->images[k + 1] = image_in(&s->faces.planes[m->surfaces[k]], m->images[k]);
    return solve_mirrors(s, m, end, m->turns) && solve_mirrors(s, m, 0, first);
}

/* Where legs are tested: a few roundings on along the mirror, and off it. A wall that stands on the
 * very point is then crossed by one leg, where it would have been spared by both. */
RG_INLINE vec3 nudged_point(const rg_faces *f, const mirror_path *m, int k) {
    if (k == 0 || k > m->turns)
        return m->points[k];
    if (m->faces[k - 1] < 0) {
        const placed_wedge *w = &m->wedges[k - 1 - m->edge_turn];
        return add_scaled(m->points[k], w->outward, 4 * w->slack);
    }
    const rg_face_plane *p = &f->planes[m->surfaces[k - 1]];
    polar in = normalize(sub(m->points[k], m->points[k - 1]));
    polar out = normalize(sub(m->points[k + 1], m->points[k]));
    double step = smaller(p->slack, smaller(in.length, out.length) / 32);
    vec3 along = normalize(add(in.unit, out.unit)).unit;
    return add_scaled(add_scaled(m->points[k], along, 8 * step), p->normal,
                      with_sign_of(step, dot(out.unit, p->normal)));
}

#endif
