/* The region that a source can reach by way of given surfaces, if nothing is in the way
 * (Funkhouser et al., 1998). It is never too small: each surface counts as its rectangle. */
#ifndef RG_PROPAGATE_BEAM_H
#define RG_PROPAGATE_BEAM_H

#include "propagate/surfaces.h"

enum { MOST_BEAM_SIDES = 12, MOST_WINDOW_CORNERS = 4 + MOST_BEAM_SIDES };

/* Inside is where dot(inward, x) >= offset for each side. */
typedef struct beam {
    vec3 apex, inward[MOST_BEAM_SIDES];
    double offset[MOST_BEAM_SIDES];
    int sides;
} beam;

typedef struct window {
    vec3 corners[MOST_WINDOW_CORNERS];
    int count;
} window;

RG_KERNEL void open_beam(beam *b, vec3 source) {
    b->apex = source;
    b->sides = 0;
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

/* The part of a surface that the beam lights, wound about its normal. Returns whether there is any.
 * If that is all the caller asks, `lit` may be left unfinished. */
RG_ROUTINE bool light_surface(const rg_surfaces *s, const beam *b, int32_t surface, bool only_asks,
                              window *lit) {
    const rg_face_plane *p = &s->faces.planes[surface];
    const rg_outline *o = &s->outlines[surface];
    if (!(absolute(height_above(p, b->apex)) > p->slack) || o->first == o->end)
        return false;
    unsigned cutting = 0, ever_outside = 0;
    int cuts = 0;
    for (int k = 0; k < b->sides; k++) {
        unsigned outside = 0;
        for (int corner = 0; corner < 4; corner++)
            outside |= (unsigned)!(dot(b->inward[k], o->corners[corner]) >= b->offset[k]) << corner;
        if (outside == 15)
            return false;
        cutting |= (unsigned)(outside != 0) << k;
        cuts += outside != 0;
        ever_outside |= outside;
    }
    if (only_asks && ever_outside != 15)
        return true;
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

/* Returns false if nothing is left of the beam. */
RG_ROUTINE bool reflect_beam(const rg_surfaces *s, beam *b, int32_t surface) {
    window lit;
    if (!light_surface(s, b, surface, false, &lit))
        return false;
    const rg_face_plane *p = &s->faces.planes[surface];
    double side = height_above(p, b->apex) > 0 ? 1 : -1;
    b->apex = image_in(p, b->apex);
    b->inward[0] = scale(p->normal, side);
    b->offset[0] = side * p->offset - 2 * p->slack;
    b->sides = 1;
    for (int k = 0; k < lit.count && b->sides < MOST_BEAM_SIDES; k++) {
        vec3 edge = sub(lit.corners[k + 1 < lit.count ? k + 1 : 0], lit.corners[k]);
        if (largest_component(absolute3(edge)) < p->slack) /* its direction is unsure */
            continue;
        b->inward[b->sides] = scale(cross(sub(lit.corners[k], b->apex), edge), side);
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
        if (slot == k && k)
            t->beams[slot] = t->beams[slot - 1];
        if (!k)
            open_beam(t->beams, point_in_search(&s->faces, transmitters, cells[0]));
        else if (!reflect_beam(s, &t->beams[slot], cells[k]))
            return NULL;
        t->cells[slot] = cells[k];
        t->known += slot == k;
    }
    return &t->beams[RG_MIN(turns, KEPT_BEAMS - 1)];
}

#endif
