/* Normal maps and bump maps. */
#ifndef RG_RENDER_RELIEF_H
#define RG_RENDER_RELIEF_H

#include "render/factors.h"

typedef struct normal_mapping {
    mask applies;
    vec3 corners[3], raw, texel, local, bitangent;
    real green; /* the handedness, turned if the map's green is */
    polar tangent, result;
} normal_mapping;

RG_ROUTINE void map_normal(const row *r, const spot *s, const painting *p, normal_mapping *m) {
    real signs[3];
    for (int k = 0; k < 3; k++) {
        real v[4];
        gather_strided(v, (const scalar *)port_of(r, PIXEL_TANGENTS)->value, s->face * 3 + k, 4, 4);
        m->corners[k] = from_array(v);
        signs[k] = v[3];
    }
    vec3 n = s->normal.unit, texel = from_array(p->slots + RG_SLOT_NORMAL_TEXEL);
    real strength = p->slots[RG_SLOT_NORMAL_STRENGTH];
    m->raw = blend(m->corners, s->weights);
    m->tangent = normalize(add_scaled(m->raw, n, -dot(n, m->raw)));
    m->green = with_sign_of(R(1), pick((p->flags & RG_GREEN_FLIPPED) != 0, -signs[0], signs[0]));
    m->bitangent = scale(cross(n, m->tangent.unit), m->green);
    m->texel = sub(scale(texel, R(2)), make3(R(1), R(1), R(1)));
    m->local = make3(m->texel.x * strength, m->texel.y * strength, m->texel.z);
    vec3 axes[3] = {m->tangent.unit, m->bitangent, n};
    m->result = normalize(blend(axes, m->local));
    m->applies &= is_direction(m->result);
}

/* Turns the gradient of the result into that of the spot's normal. */
RG_ROUTINE void map_normal_vjp(row *r, const spot *s, const painting *p, const normal_mapping *m,
                               vec3 *grad, painting_gradient *g) {
    vec3 n = s->normal.unit, axes[3] = {m->tangent.unit, m->bitangent, n};
    vec3 by_axes[3] = {zero3(), zero3(), zero3()}, by_local = zero3();
    blend_vjp(axes, m->local, normalize_vjp(m->result, *grad), by_axes, &by_local);
    cross_vjp(n, m->tangent.unit, scale(by_axes[1], m->green), &by_axes[2], &by_axes[0]);
    vec3 by_rest = normalize_vjp(m->tangent, by_axes[0]);
    real by_along = -dot(by_rest, n), strength = p->slots[RG_SLOT_NORMAL_STRENGTH];
    vec3 by_raw = keep3(m->applies, add_scaled(by_rest, n, by_along));
    *grad = pick3(m->applies,
                  add_scaled(add_scaled(by_axes[2], by_rest, -dot(n, m->raw)), m->raw, by_along),
                  *grad);
    to_array(g->slots + RG_SLOT_NORMAL_TEXEL,
             keep3(m->applies,
                   scale(make3(by_local.x * strength, by_local.y * strength, by_local.z), R(2))));
    g->slots[RG_SLOT_NORMAL_STRENGTH] =
        keep(m->applies, by_local.x * m->texel.x + by_local.y * m->texel.y);
    accumulate(&g->weights, keep3(m->applies, dot_each(m->corners, by_raw)));
    real weights[3];
    to_array(weights, s->weights);
    for (int k = 0; k < 3 && wants(r, PIXEL_TANGENTS); k++) {
        channels by_corner = {
            {by_raw.x * weights[k], by_raw.y * weights[k], by_raw.z * weights[k], R(0)}};
        sink_lanes(r, PIXEL_TANGENTS, k * r->job->chunk_rows + (r->first - r->job->chunk_first),
                   m->applies, s->face * 3 + k, &by_corner);
    }
}

typedef struct bumping {
    mask applies;
    real slopes[2], rises[2]; /* the height's change by uv, and along the edges */
    vec3 level, ascent;       /* a line of equal height, and the height's gradient */
    polar face, result;
} bumping;

RG_ROUTINE void bump_normal(const spot *s, const painting *p, const vec3 *normal, bumping *b) {
    const real *heights = p->slots + RG_SLOT_HEIGHTS;
    b->slopes[0] = (heights[0] - heights[1]) * R(0.5) * p->bump_sizes[0];
    b->slopes[1] = (heights[2] - heights[3]) * R(0.5) * p->bump_sizes[1];
    for (int k = 0; k < 2; k++)
        b->rises[k] = b->slopes[0] * p->bump_edges[k][0] + b->slopes[1] * p->bump_edges[k][1];
    b->face = normalize(s->across);
    b->level = sub(scale(s->edges[0], b->rises[1]), scale(s->edges[1], b->rises[0]));
    b->ascent = scale(cross(b->face.unit, b->level), b->face.inverse_length);
    b->result = normalize(add_scaled(*normal, b->ascent, -p->slots[RG_SLOT_BUMP_STRENGTH]));
    b->applies &= is_direction(b->result);
}

/* Turns the gradient of the result into that of the normal, and gives those of the face. */
RG_ROUTINE void bump_normal_vjp(const spot *s, const painting *p, const bumping *b, vec3 *grad,
                                painting_gradient *g, vec3 *by_edges, vec3 *by_across) {
    vec3 by_sum = normalize_vjp(b->result, *grad), by_unit = zero3(), by_level = zero3();
    vec3 by_ascent = scale(by_sum, -p->slots[RG_SLOT_BUMP_STRENGTH] * b->face.inverse_length);
    *grad = pick3(b->applies, by_sum, *grad);
    g->slots[RG_SLOT_BUMP_STRENGTH] = keep(b->applies, -dot(by_sum, b->ascent));
    cross_vjp(b->face.unit, b->level, by_ascent, &by_unit, &by_level);
    *by_across = keep3(b->applies, add_scaled(normalize_vjp(b->face, by_unit), b->face.unit,
                                              -dot(by_ascent, b->ascent)));
    by_edges[0] = keep3(b->applies, scale(by_level, b->rises[1]));
    by_edges[1] = keep3(b->applies, scale(by_level, -b->rises[0]));
    real by_rises[2] = {-dot(by_level, s->edges[1]), dot(by_level, s->edges[0])};
    for (int axis = 0; axis < 2; axis++) {
        real by_slope = by_rises[0] * p->bump_edges[0][axis] + by_rises[1] * p->bump_edges[1][axis];
        real by_height = by_slope * R(0.5) * p->bump_sizes[axis];
        g->slots[RG_SLOT_HEIGHTS + 2 * axis] = keep(b->applies, by_height);
        g->slots[RG_SLOT_HEIGHTS + 2 * axis + 1] = keep(b->applies, -by_height);
        for (int k = 0; k < 2; k++)
            g->bump_edges[k][axis] = keep(b->applies, by_rises[k] * b->slopes[axis]);
    }
}

#endif
