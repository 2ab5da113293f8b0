/* Finds the boundary between two pixels, and evaluates where it lies. */
#include "raster/surface_walk.h"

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

RG_KERNEL void find_boundaries(const rg_job *job, int64_t first, int64_t end,
                               const uint32_t *chosen) {
    row r = start_row(job, RG_FORWARD, first, end);
    ints codes[2] = {splat_int(-1), splat_int(-1)};
    for (int axis = 0; axis < 2; axis++) {
        pair p;
        mask second_is_nearer, differs = load_pairs(&r, axis, &p, &second_is_nearer);
        if (chosen)
            differs &= (splat_int((scalar_int)chosen[axis]) >> lane_numbers() & 1) != 0;
        if (any_of(differs))
            codes[axis] = find_boundary(job, &p, second_is_nearer, differs);
    }
    r.live = all_lanes();
    emit_ints(&r, PAIR_BOUNDARY, codes, 2);
}

#if SIFTS_PAIRS
RG_INLINE void boundaries_forward_pass(const rg_job *job, int64_t begin, int64_t end) {
    int32_t *codes = job->ports[PAIR_BOUNDARY].value;
    for (; begin < end; begin += SIFTED_PIXELS) {
        uint32_t suspects[SIFTED_PIXELS / RG_LANES][2] = {{0}};
        int64_t stop = RG_MIN(begin + SIFTED_PIXELS, end);
        sift_pairs(job, begin, stop, suspects);
        memset(codes + 2 * begin, -1, 2 * sizeof *codes * (size_t)(stop - begin));
        for (int64_t k = 0; begin + k * RG_LANES < stop; k++)
            if (suspects[k][0] | suspects[k][1])
                find_boundaries(job, begin + k * RG_LANES, stop, suspects[k]);
    }
}
#else
RG_INLINE void boundaries_forward_pass(const rg_job *job, int64_t begin, int64_t end) {
    for (; begin < end; begin += RG_LANES)
        find_boundaries(job, begin, end, NULL);
}
#endif

RG_FORWARD_ENTRY(boundaries)
