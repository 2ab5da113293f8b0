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
    for (int k = 0; k < w->count; k++) {
        vec3 a = w->corners[k], b = w->corners[k + 1 < w->count ? k + 1 : 0];
        double at_a = dot(inward, a) - offset, at_b = dot(inward, b) - offset;
        if (at_a >= 0 && kept->count < MOST_WINDOW_CORNERS)
            kept->corners[kept->count++] = a;
        if ((at_a >= 0) != (at_b >= 0) && kept->count < MOST_WINDOW_CORNERS)
            kept->corners[kept->count++] = add_scaled(a, sub(b, a), at_a / (at_a - at_b));
    }
}

/* The part of a surface that the beam lights, wound about its normal. Returns whether there is any.
 */
RG_ROUTINE bool light_surface(const rg_surfaces *s, const beam *b, int32_t surface, window *lit) {
    const rg_face_plane *p = &s->faces.planes[surface];
    const rg_outline *o = &s->outlines[surface];
    if (!(absolute(height_above(p, b->apex)) > p->slack) || o->first == o->end)
        return false;
    vec3 axes[2];
    axes_of_plane(p, axes);
    window spare, *from = b->sides % 2 ? &spare : lit, *to = b->sides % 2 ? lit : &spare;
    for (int k = 0; k < 4; k++) {
        double u =
            k == 1 || k == 2 ? rg_ordered_value(o->reach[0]) : -rg_ordered_value(o->reach[2]);
        double v = k >= 2 ? rg_ordered_value(o->reach[1]) : -rg_ordered_value(o->reach[3]);
        from->corners[k] =
            add_scaled(add_scaled(scale(p->normal, p->offset), axes[0], u), axes[1], v);
    }
    from->count = 4;
    for (int k = 0; k < b->sides; k++) {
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
    if (!light_surface(s, b, surface, &lit))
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

#endif
