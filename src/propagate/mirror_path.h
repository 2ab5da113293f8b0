/* The exact path from a transmitter to a receiver by way of given mirrors and wedges,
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
    bool shadow_only;
    int edge_turns[MOST_EDGES + 1];  /* of each wedge, and then `turns` */
    placed_wedge wedges[MOST_EDGES]; /* as the first sees them, in the mirrors between */
    vec3 outward[MOST_EDGES], normals[MOST_EDGES][2]; /* of the wedges themselves */
} mirror_path;

/* Takes `count` ids as a sequence has them, up to the first -1. Returns false if they can be no
 * path with at most `order` wedges. */
RG_ROUTINE bool start_mirror_path(const rg_faces *f, const rg_search_wedges *wedges, vec3 source,
                                  const int32_t *ids, int count, int order, mirror_path *m) {
    m->surfaces = ids;
    m->points[0] = m->images[0] = source;
    m->edges = 0;
    m->shadow_only = wedges->shadow_only;
    for (m->turns = 0; m->turns < count && ids[m->turns] >= 0; m->turns++) {
        int k = m->turns;
        int64_t wedge_id = ids[k] - f->count;
        if (wedge_id < 0) {
            if (!m->edges)
                m->images[k + 1] = image_in(&f->planes[ids[k]], m->images[k]);
            continue;
        }
        placed_wedge *w = &m->wedges[m->edges];
        if (wedge_id >= wedges->count || m->edges == order || (k && ids[k] == ids[k - 1]) ||
            !place_wedge(f, wedges, wedge_id, w))
            return false;
        m->outward[m->edges] = w->outward;
        m->normals[m->edges][0] = w->ends.n0;
        m->normals[m->edges][1] = w->ends.n1;
        m->edge_turns[m->edges++] = k;
        for (int before = k - 1; before > m->edge_turns[0]; before--)
            if (ids[before] < f->count)
                mirror_wedge(&f->planes[ids[before]], w);
    }
    m->edge_turns[m->edges] = m->turns;
    return !m->edges || faces_wedge(&m->wedges[0], m->images[m->edge_turns[0]]);
}

/* Finds the points on the wedges, and the images of those in the mirrors after them. */
RG_ROUTINE bool solve_edges(const rg_faces *f, mirror_path *m, vec3 receiver) {
    int first = m->edge_turns[0];
    vec3 points[MOST_EDGES];
    for (int k = m->turns - 1; k > first; k--)
        if (m->surfaces[k] < f->count)
            receiver = image_in(&f->planes[m->surfaces[k]], receiver);
    if (!faces_wedge(&m->wedges[m->edges - 1], receiver) ||
        !find_edge_points(f, m->wedges, m->edges, m->images[first], receiver, points))
        return false;
    for (int edge = 0; m->shadow_only && edge < m->edges; edge++)
        if (!is_in_shadow(&m->wedges[edge], edge ? points[edge - 1] : m->images[first],
                          edge + 1 < m->edges ? points[edge + 1] : receiver))
            return false;
    for (int k = first, edge = 0; k < m->turns; k++) {
        if (m->surfaces[k] >= f->count) {
            m->images[k + 1] = m->points[k + 1] = points[edge++];
            m->faces[k] = -1;
            continue;
        }
        const rg_face_plane *p = &f->planes[m->surfaces[k]];
        m->images[k + 1] = image_in(p, m->images[k]);
        for (int later = edge; later < m->edges; later++)
            points[later] = image_in(p, points[later]);
    }
    return true;
}

/* The normal of the path's k-th mirror, on the side where the wave is. */
RG_KERNEL vec3 lit_normal(const rg_faces *f, const mirror_path *m, int k) {
    const rg_face_plane *p = &f->planes[m->surfaces[k]];
    return scale(p->normal, with_sign_of(1, height_above(p, m->images[k])));
}

/* How far the k-th mirror's face rises from a plane through another turn. */
RG_INLINE double rise_of(const rg_faces *f, const mirror_path *m, int k, int other, vec3 normal) {
    double reach = 0;
    for (int corner = 0; corner < 3; corner++)
        reach = larger(reach,
                       dot(normal, sub(corner_of(f, m->faces[k], corner), m->points[other + 1])));
    return reach;
}

RG_INLINE bool rises_from(const rg_faces *f, const mirror_path *m, int k, int other) {
    return rise_of(f, m, k, other, lit_normal(f, m, other)) >
           4 * f->planes[m->surfaces[other]].slack;
}

/* A leg that runs along a wedge's face meets only mirrors that rise from that face. Between two
 * wedges it would otherwise be turned by the very rim of one, from inside the building. */
RG_ROUTINE bool can_turn_beside(const rg_faces *f, const mirror_path *m, int edge, int k) {
    int turn = m->edge_turns[edge];
    double slack = 8 * m->wedges[edge].slack;
    bool is_along = false;
    for (int face = 0; face < 2 && m->faces[k] >= 0; face++) {
        vec3 normal = m->normals[edge][face], leg = sub(m->points[k + 1], m->points[turn + 1]);
        double height = slack + RG_COPLANAR_ANGLE * root(dot(leg, leg));
        if (absolute(dot(normal, leg)) > height)
            continue;
        if (rise_of(f, m, k, turn, normal) > 2 * height)
            return true;
        is_along = true;
    }
    return !is_along;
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

/* Places the turns [first, end), given the point after them. Most tries leave an outline somewhere,
 * so faces are looked up last. */
RG_ROUTINE bool solve_mirrors(const rg_surfaces *s, mirror_path *m, int first, int end) {
    uint64_t corners = 0;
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
        if (!outline_holds(&s->outlines[m->surfaces[k]], m->points[k + 1]))
            return false;
        corners |= (uint64_t)is_corner << k;
    }
    for (int k = end - 1; k >= first; k--) {
        m->faces[k] = face_at(s, m->surfaces[k], m->points[k + 1]);
        if (m->faces[k] < 0 || (corners >> k & 1 && !is_hollow_corner(&s->faces, m, k, end)))
            return false;
    }
    return true;
}

RG_INLINE bool solve_path(const rg_surfaces *s, mirror_path *m, vec3 receiver) {
    m->points[m->turns + 1] = receiver;
    if (m->edges && !solve_edges(&s->faces, m, receiver))
        return false;
    for (int edge = m->edges; edge >= 0; edge--)
        if (!solve_mirrors(s, m, edge ? m->edge_turns[edge - 1] + 1 : 0, m->edge_turns[edge]))
            return false;
    for (int edge = 1; edge < m->edges; edge++)
        if (!can_turn_beside(&s->faces, m, edge - 1, m->edge_turns[edge - 1] + 1) ||
            !can_turn_beside(&s->faces, m, edge, m->edge_turns[edge] - 1))
            return false;
    return true;
}

/* Where legs are tested: a few roundings on along the mirror, and off it. A wall that stands on the
 * very point is then crossed by one leg, where it would have been spared by both. */
RG_INLINE vec3 nudged_point(const rg_faces *f, const mirror_path *m, int k) {
    if (k == 0 || k > m->turns)
        return m->points[k];
    for (int edge = 0; edge < m->edges; edge++)
        if (m->edge_turns[edge] == k - 1)
            return add_scaled(m->points[k], m->outward[edge], 4 * m->wedges[edge].slack);
    const rg_face_plane *p = &f->planes[m->surfaces[k - 1]];
    polar in = normalize(sub(m->points[k], m->points[k - 1]));
    polar out = normalize(sub(m->points[k + 1], m->points[k]));
    double step = smaller(p->slack, smaller(in.length, out.length) / 32);
    vec3 along = normalize(add(in.unit, out.unit)).unit;
    return add_scaled(add_scaled(m->points[k], along, 8 * step), p->normal,
                      with_sign_of(step, dot(out.unit, p->normal)));
}

#endif
