/* Finds the boundary between two pixels, and evaluates where it lies. */
#include "raster/boundary.h"
#include "raster/clip_rows.h"

typedef struct pair {
    canvas window;
    mask is_vertical;
    ints column, row, first_vertex;
    ints faces[2];
} pair;

RG_KERNEL real along_pair(const pair *p, real x, real y) { return pick(p->is_vertical, y, x); }

RG_KERNEL real pixels_per_ndc(const pair *p) {
    return along_pair(p, R(0.5 * p->window.width), R(0.5 * p->window.height));
}

typedef struct centered_face {
    ints vertices[3];
    facet face;
    vec3 around[3];
} centered_face;

RG_KERNEL void load_centered(const rg_job *job, const pair *p, ints face, real x, real y,
                             centered_face *f) {
    load_facet(job, PAIR_CLIP, PAIR_FACES, face, p->first_vertex, f->vertices, &f->face);
    center_corners(&f->face, x, y, f->around);
}

/* ---- Where a boundary lies ---- */

/* A boundary is where a linear function of the offset from the first pixel is 0. That is one edge's
 * function, or the difference of two faces' depths, each a weighted sum of its three edges'. */
typedef struct boundary {
    real x, y;
    mask intersects;
    int count; /* of the faces that any lane needs */
    centered_face faces[2];
    vec3 edges[2][3], planes[2], line;
    real weights[2][3], per_determinant[2];
    real t; /* from the first pixel to the second */
} boundary;

RG_ROUTINE void place_boundary(const rg_job *job, const pair *p, ints code, boundary *b) {
    b->x = column_center(&p->window, p->column);
    b->y = row_center(&p->window, p->row);
    b->intersects = code == SURFACES_INTERSECT;
    b->count = 1 + any_of(b->intersects);
    for (int side = 0; side < b->count; side++) {
        const centered_face *f = &b->faces[side];
        load_centered(job, p, pick_int(b->intersects, p->faces[side], code >> 2), b->x, b->y,
                      &b->faces[side]);
        vec3 *edges = b->edges[side];
        for (int k = 0; k < 3; k++) { /* an edge's slope rounds alike at every pixel */
            edges[k] = cross(f->face.corners[(k + 1) % 3], f->face.corners[(k + 2) % 3]);
            edges[k].z = cross(f->around[(k + 1) % 3], f->around[(k + 2) % 3]).z;
        }
        b->per_determinant[side] =
            reciprocal_or_zero(dot(make3(edges[0].z, edges[1].z, edges[2].z), each_w(f->around)));
        for (int k = 0; k < 3; k++)
            b->weights[side][k] = pick(b->intersects, f->face.rises[k] * b->per_determinant[side],
                                       keep((code & 3) == k, R(1)));
        b->planes[side] = blend(edges, from_array(b->weights[side]));
    }
    b->line = b->planes[0];
    if (b->count == 2) {
        vec3 gap = sub(b->planes[0], b->planes[1]);
        gap.z += b->faces[0].face.base - b->faces[1].face.base;
        b->line = pick3(b->intersects, gap, b->line);
    }
    b->t = -b->line.z / along_pair(p, b->line.x, b->line.y) * pixels_per_ndc(p);
}

/* Horizontal pairs take boundaries steeper than 45 degrees, and vertical ones the others. */
RG_KERNEL mask suits_pair(const pair *p, const boundary *b) {
    mask steep = absolute(b->line.x) * splat((scalar)p->window.height) >
                 absolute(b->line.y) * splat((scalar)p->window.width);
    return (steep != p->is_vertical) & is_finite(b->t);
}

typedef struct pair_shift_state {
    bool has_boundary; /* in any lane */
    pair pixels;
    boundary line;
} pair_shift_state;

RG_KERNEL mask pair_shift_load(row *r, pair_shift_state *s) {
    ints code = load_int(r, PAIR_BOUNDARY);
    s->has_boundary = any_of(code >= 0);
    s->line.count = 0;
    if (!s->has_boundary)
        return code >= 0;
    pair *p = &s->pixels;
    p->window = canvas_of(r->job);
    p->window.layers = 2;
    pixel at = pixels_from(&p->window, r->first, r->count);
    p->is_vertical = at.layer == 1;
    p->column = at.column;
    p->row = at.row;
    p->first_vertex = first_vertex_of(r, at.image);
    ints first = (at.image * p->window.rows + at.row) * p->window.columns + at.column;
    ints second = first + pick_int(p->is_vertical, splat_int(p->window.columns), splat_int(1));
    gather_ints(r, PAIR_FACE, first, &p->faces[0], 1);
    gather_ints(r, PAIR_FACE, pick_int(second < (int32_t)(r->job->rows / 2), second, first),
                &p->faces[1], 1);
    /* A tape that names the fourth corner of any face means the same. */
    place_boundary(r->job, p, pick_int((code >= 0) & ((code & 3) == 3), splat_int(3), code),
                   &s->line);
    return (code >= 0) & is_finite(s->line.t);
}

RG_KERNEL void pair_shift_forward(row *r, const pair_shift_state *s) {
    real shift = s->has_boundary ? larger(smaller(s->line.t, R(1)), R(0)) - R(0.5) : R(0);
    emit(r, PAIR_SHIFT, &shift, 1);
}

RG_ROUTINE void boundary_vjp(row *r, const pair *p, const boundary *b, real by_t) {
    by_t /= along_pair(p, b->line.x, b->line.y);
    real by_slope = -by_t * b->t;
    vec3 by_plane = make3(keep(invert(p->is_vertical), by_slope), keep(p->is_vertical, by_slope),
                          -by_t * pixels_per_ndc(p));
    mask live = r->live;
    for (int side = 0; side < b->count; side++) {
        const centered_face *f = &b->faces[side];
        real per_determinant = keep(b->intersects, b->per_determinant[side]);
        real by_determinant = -dot(by_plane, b->planes[side]) * per_determinant;
        vec3 by_corner[3] = {zero3(), zero3(), zero3()};
        for (int k = 0; k < 3; k++) {
            int i = (k + 1) % 3, j = (k + 2) % 3;
            vec3 by_edge = scale(by_plane, b->weights[side][k]);
            by_edge.z += by_determinant * f->around[k].z;
            by_corner[k].z += by_determinant * b->edges[side][k].z;
            cross_vjp(f->around[i], f->around[j], by_edge, &by_corner[i], &by_corner[j]);
        }
        real sum = r->sum;
        for (int k = 0; k < 3; k++)
            sink_corner(r, PAIR_CLIP, 3 * side + k, f->vertices[k], &f->face, k, b->x, b->y,
                        by_corner[k], dot(by_plane, b->edges[side][k]) * per_determinant);
        if (r->pass == RG_JVP)
            r->sum = pick(r->live, r->sum, sum);
        r->live &= b->intersects;
        by_plane = negate(by_plane);
    }
    r->live = live;
}

RG_KERNEL void pair_shift_vjp(row *r, const pair_shift_state *s) {
    real by_shift;
    if (!s->has_boundary)
        return;
    cotangent(r, PAIR_SHIFT, &by_shift, 1);
    boundary_vjp(r, &s->pixels, &s->line, by_shift);
}

RG_ROW_KERNEL(pair_shift)

/* ---- Which boundary it is ---- */

/* In pixels: far more than rounding, which must not make an outline of a flat or smooth surface. */
#define WALK_SLACK R(0x1p-7)

enum { MOST_FACES_IN_A_PIXEL = 4096, RUNS_ON = -2 };

/* Homogeneous: how far along the pair, and w. `a` and `b` are on opposite sides of it. */
RG_KERNEL vec3 crossing_of(vec3 a, vec3 b) {
    return add_scaled(scale(a, absolute(b.y)), b, absolute(a.y));
}

/* Follows the surface of one pixel's face along the line to the other pixel. Gives the edge where
 * it ends or turns back, -1 if it comes to the other's face, or RUNS_ON if it passes the pixel.
 * *reach is how far it got. */
RG_ROUTINE ints follow_surface(const rg_job *job, const pair *p, mask from_second, mask going,
                               real *reach) {
    ints step = pick_int(from_second, splat_int(1), splat_int(0));
    real x = column_center(&p->window, p->column + pick_int(p->is_vertical, splat_int(0), step));
    real y = row_center(&p->window, p->row + pick_int(p->is_vertical, step, splat_int(0)));
    real to_t = pick(from_second, -pixels_per_ndc(p), pixels_per_ndc(p)), farthest = R(-INFINITY);
    ints face = pick_int(from_second, p->faces[1], p->faces[0]), entry = splat_int(-1);
    ints goal = pick_int(from_second, p->faces[0], p->faces[1]), found = entry, last_edge = entry;
    for (int taken = 0; taken < MOST_FACES_IN_A_PIXEL && any_of(going); taken++) {
        centered_face f;
        load_centered(job, p, face, x, y, &f);
        vec3 c[3];
        mask above[3];
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            vec3 a = f.around[k];
            c[k] = make3(along_pair(p, a.x, a.y) * to_t, along_pair(p, a.y, a.x), a.z);
            above[k] = (c[k].y > R(0)) | ((c[k].y == R(0)) & (a.z < R(0)));
        }
        /* The line crosses the two edges of the corner that is alone on its side. */
        mask first = above[1] == above[2], second = above[0] == above[2];
        going &= invert(first & second);
        vec3 alone = pick3(first, c[0], pick3(second, c[1], c[2]));
        vec3 with_next = crossing_of(alone, pick3(first, c[1], pick3(second, c[2], c[0])));
        vec3 with_last = crossing_of(alone, pick3(first, c[2], pick3(second, c[0], c[1])));
        ints next = pick_int(first, splat_int(1), pick_int(second, splat_int(2), splat_int(0)));
        ints last = pick_int(first, splat_int(2), pick_int(second, splat_int(0), splat_int(1)));
        real lead = with_next.x * with_last.z - with_last.x * with_next.z;
        mask by_next = taken ? entry == next : lead > R(0);
        vec3 exit = pick3(by_next, with_next, with_last);
        ints corner = pick_int(by_next, last, next), across;
        real t = pick(exit.z > R(0), exit.x / exit.z,
                      with_sign_of(R(INFINITY), pick(by_next, lead, -lead)));
        last_edge = pick_int(t > farthest, face * 4 + corner, last_edge);
        farthest = pick(going, larger(t, farthest), farthest);
        gather_int_rows(&across, (const int32_t *)job->ports[PAIR_NEIGHBORS].value,
                        pick_int(going, face * 3 + corner, splat_int(0)), 1);
        mask passes = t > R(1) + WALK_SLACK, ends = (across < 0) | (t < farthest - WALK_SLACK);
        found = pick_int(going & (passes | ends), pick_int(passes, splat_int(RUNS_ON), last_edge),
                         found);
        face = across >> 2;
        entry = across & 3;
        going &= invert(passes | ends) & (face != goal);
        face = pick_int(going, face, splat_int(0));
    }
    *reach = farthest;
    return found;
}

RG_ROUTINE ints find_boundary(const rg_job *job, const pair *p, mask second_is_nearer,
                              mask differs) {
    real reach;
    ints code = follow_surface(job, p, second_is_nearer, differs, &reach);
    if (!any_of(code != -1))
        return code;
    boundary b;
    mask overlaps = (code == RUNS_ON) & (p->faces[0] >= 0) & (p->faces[1] >= 0);
    if (any_of(overlaps)) {
        place_boundary(job, p, splat_int(SURFACES_INTERSECT), &b);
        /* The farther pixel's surface may end in front, before the two can intersect. */
        ints other = follow_surface(job, p, invert(second_is_nearer), overlaps, &reach);
        mask intersects = (along_pair(p, b.line.x, b.line.y) > R(0)) & (b.t >= R(0)) &
                          (b.t <= R(1)) & (pick(second_is_nearer, b.t, R(1) - b.t) <= reach);
        code = pick_int(overlaps, pick_int(intersects, splat_int(SURFACES_INTERSECT), other), code);
    }
    place_boundary(job, p, code, &b);
    return pick_int((code >= 0) & suits_pair(p, &b), code, splat_int(-1));
}

typedef struct boundaries_state {
    ints codes[2];
} boundaries_state;

RG_KERNEL mask boundaries_load(row *r, boundaries_state *s) {
    const int32_t *faces = (const int32_t *)port_of(r, PAIR_FACE)->value + r->first;
    const scalar *depths = (const scalar *)port_of(r, PAIR_DEPTH)->value + r->first;
    pair p;
    p.window = canvas_of(r->job);
    p.faces[0] = load_some_ints(faces, 1, r->count);
    for (int axis = 0; axis < 2; axis++) {
        int32_t step = axis ? p.window.columns : 1;
        int count = (int)RG_MIN(r->job->rows - r->first - step, r->count);
        s->codes[axis] = splat_int(-1);
        if (count < 1)
            continue;
        p.faces[1] = load_some_ints(faces + step, 1, count);
        mask differs = (p.faces[0] != p.faces[1]) & (lane_numbers() < count);
        if (!any_of(differs))
            continue;
        pixel at = pixels_from(&p.window, r->first, r->count);
        p.is_vertical = splat_int(axis) == 1;
        p.column = at.column;
        p.row = at.row;
        p.first_vertex = first_vertex_of(r, at.image);
        differs &= axis ? at.row + 1 < p.window.rows : at.column + 1 < p.window.columns;
        real own, other;
        load_some_rows(&own, depths, 1, r->count);
        load_some_rows(&other, depths + step, 1, count);
        mask second_is_nearer =
            (p.faces[1] >= 0) & ((p.faces[0] < 0) | precedes(other, p.faces[1], own, p.faces[0]));
        s->codes[axis] = find_boundary(r->job, &p, second_is_nearer, differs);
    }
    return all_lanes();
}

RG_KERNEL void boundaries_forward(row *r, const boundaries_state *s) {
    emit_ints(r, PAIR_BOUNDARY, s->codes, 2);
}

RG_FORWARD_KERNEL(boundaries)
