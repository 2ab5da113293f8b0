/* The region that a source can reach by way of given surfaces, if nothing is in the way
 * (Funkhouser et al., 1998). It is never too small: each surface counts as its rectangle. */
#ifndef RG_PROPAGATE_BEAM_H
#define RG_PROPAGATE_BEAM_H

#include "propagate/surfaces.h"

enum { MOST_BEAM_SIDES = 12, MOST_WINDOW_CORNERS = 4 + MOST_BEAM_SIDES };

typedef struct window {
    vec3 corners[MOST_WINDOW_CORNERS];
    int count;
} window;

/* Inside is where dot(inward, x) >= offset for each side. The first side is the last mirror. */
typedef struct beam {
    vec3 apex, inward[MOST_BEAM_SIDES];
    double offset[MOST_BEAM_SIDES];
    int sides;
    window opening; /* in that mirror */
} beam;

RG_KERNEL void open_beam(beam *b, vec3 source) {
    b->apex = source;
    b->sides = b->opening.count = 0;
}

RG_KERNEL bool beam_touches(const beam *b, const rg_extent *box) {
    for (int k = 0; k < b->sides; k++) {
        vec3 n = b->inward[k];
        double reach = larger(n.x * box->low.x, n.x * box->high.x) +
                       larger(n.y * box->low.y, n.y * box->high.y) +
                       larger(n.z * box->low.z, n.z * box->high.z);
        if (reach < b->offset[k])
            return false;
    }
    return true;
}

RG_NEXT_ITEM(next_in_beam, beam, beam_touches)

RG_INLINE void clip_window(const window *w, vec3 inward, double offset, window *kept) {
    kept->count = 0;
    double at_b = dot(inward, w->corners[0]) - offset;
    for (int k = 0; k < w->count; k++) {
        vec3 a = w->corners[k], b = w->corners[k + 1 < w->count ? k + 1 : 0];
        double at_a = at_b;
        at_b = dot(inward, b) - offset;
        if (at_a >= 0 && kept->count < MOST_WINDOW_CORNERS)
            kept->corners[kept->count++] = a;
        if ((at_a >= 0) != (at_b >= 0) && kept->count < MOST_WINDOW_CORNERS)
            kept->corners[kept->count++] = add_scaled(a, sub(b, a), at_a / (at_a - at_b));
    }
}

RG_KERNEL bool can_be_mirror(const rg_surfaces *s, int32_t surface, vec3 source) {
    const rg_face_plane *p = &s->faces.planes[surface];
    return absolute(height_above(p, source)) > p->slack &&
           s->outlines[surface].first < s->outlines[surface].end;
}

/* A bit for each corner of the outline that is outside a side of the beam. */
RG_KERNEL unsigned corners_outside(const beam *b, int side, const rg_outline *o) {
    unsigned outside = 0;
    for (int k = 0; k < 4; k++)
        outside |= (unsigned)!(dot(b->inward[side], o->corners[k]) >= b->offset[side]) << k;
    return outside;
}

/* Whether all of the beam passes beyond one edge of the outline. */
RG_KERNEL bool passes_beside(const beam *b, const rg_face_plane *p, const rg_outline *o) {
    double height = height_above(p, b->apex);
    vec3 down = scale(p->normal, height > 0 ? -1 : 1), start = sub(b->apex, o->corners[0]);
    vec3 edges[2] = {sub(o->corners[1], o->corners[0]), sub(o->corners[3], o->corners[0])};
    vec3 near[2]; /* inward from the planes through the apex and those edges that meet at start */
    for (int k = 0; k < 2; k++)
        near[k] = add_scaled(scale(edges[k], absolute(height)), down, dot(start, edges[k]));
    double squares[2] = {dot(edges[0], edges[0]), dot(edges[1], edges[1])};
    double most[4] = {-1, -1, -1, -1};
    for (int corner = 0; corner < b->opening.count; corner++) {
        vec3 ray = sub(b->opening.corners[corner], b->apex);
        for (int k = 0; k < 2; k++) {
            most[k] = larger(dot(ray, near[k]), most[k]);
            most[k + 2] = larger(squares[k] * dot(ray, down) - dot(ray, near[k]), most[k + 2]);
        }
    }
    return b->opening.count && smaller(smaller(most[0], most[1]), smaller(most[2], most[3])) < 0;
}

/* Seen from the apex, both are convex polygons, and if those are apart then an edge of one shows
 * it. This may say yes where the surface is in line with the beam only behind the last mirror. */
RG_KERNEL bool may_light(const rg_surfaces *s, const beam *b, int32_t surface) {
    const rg_outline *o = &s->outlines[surface];
    if (!can_be_mirror(s, surface, b->apex) || passes_beside(b, &s->faces.planes[surface], o))
        return false;
    bool is_apart = false;
    for (int k = 0; k < b->sides; k++)
        is_apart |= corners_outside(b, k, o) == 15;
    return !is_apart;
}

/* The part of an outline that the beam lights, wound about its normal; false if there is none. */
RG_KERNEL bool light_outline(const beam *b, const rg_outline *o, window *lit) {
    unsigned cutting = 0;
    int cuts = 0;
    for (int k = 0; k < b->sides; k++) {
        unsigned cuts_here = corners_outside(b, k, o) != 0;
        cutting |= cuts_here << k;
        cuts += (int)cuts_here;
    }
    window spare, *from = cuts % 2 ? &spare : lit, *to = cuts % 2 ? lit : &spare;
    memcpy(from->corners, o->corners, sizeof o->corners);
    from->count = 4;
    for (; cutting; cutting &= cutting - 1) {
        int k = rg_lowest_bit(cutting);
        clip_window(from, b->inward[k], b->offset[k], to);
        if (to->count < 3)
            return false;
        window *used = from;
        from = to;
        to = used;
    }
    return true;
}

/* Returns false if nothing is left of the beam. The two may be the same. */
RG_ROUTINE bool reflect_beam(const rg_surfaces *s, const beam *arriving, int32_t surface, beam *b) {
    const window *lit = &b->opening;
    if (!can_be_mirror(s, surface, arriving->apex) ||
        !light_outline(arriving, &s->outlines[surface], &b->opening))
        return false;
    const rg_face_plane *p = &s->faces.planes[surface];
    double side = height_above(p, arriving->apex) > 0 ? 1 : -1;
    b->apex = image_in(p, arriving->apex);
    b->inward[0] = scale(p->normal, side);
    b->offset[0] = side * p->offset - 2 * p->slack;
    b->sides = 1;
    for (int k = 0; k < lit->count && b->sides < MOST_BEAM_SIDES; k++) {
        vec3 edge = sub(lit->corners[k + 1 < lit->count ? k + 1 : 0], lit->corners[k]);
        if (largest_component(absolute3(edge)) < p->slack) /* its direction is unsure */
            continue;
        b->inward[b->sides] = scale(cross(sub(lit->corners[k], b->apex), edge), side);
        b->offset[b->sides] = dot(b->inward[b->sides], b->apex);
        b->sides++;
    }
    return true;
}

/* The beams of the last sequence's beginnings, most of which the next one shares. A device's thread
 * has one sequence, and keeps one beam. */
enum { KEPT_BEAMS = RG_HOST ? 12 : 1 };

typedef struct beam_trail {
    beam beams[KEPT_BEAMS];
    int32_t cells[KEPT_BEAMS];
    int known; /* 0 at first */
} beam_trail;

/* `cells` has a transmitter, and then `turns` surfaces. Returns NULL if nothing is left. */
RG_INLINE const beam *beam_after(const rg_surfaces *s, const void *transmitters,
                                 const int32_t *cells, int turns, beam_trail *t) {
    int k = 0;
    while (k < t->known && k <= turns && t->cells[k] == cells[k])
        k++;
    for (; k <= turns; k++) {
        int slot = RG_MIN(k, KEPT_BEAMS - 1);
        t->known = slot;
        if (!k)
            open_beam(t->beams, point_in_search(&s->faces, transmitters, cells[0]));
        else if (!reflect_beam(s, &t->beams[slot == k ? slot - 1 : slot], cells[k],
                               &t->beams[slot]))
            return NULL;
        t->cells[slot] = cells[k];
        t->known += slot == k;
    }
    return &t->beams[RG_MIN(turns, KEPT_BEAMS - 1)];
}

#endif
