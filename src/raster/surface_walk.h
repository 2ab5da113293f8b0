/* Walks from face to face, along the line between two neighboring pixels. */
#ifndef RG_RASTER_SURFACE_WALK_H
#define RG_RASTER_SURFACE_WALK_H

#include "math/compress.h"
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

/* Joins a row's pixels to the next ones along `axis`. Returns where their faces differ. */
RG_KERNEL mask load_pairs(const row *r, int axis, pair *p, mask *second_is_nearer) {
    const int32_t *faces = (const int32_t *)port_of(r, PAIR_FACE)->value + r->first;
    const scalar *depths = (const scalar *)port_of(r, PAIR_DEPTH)->value + r->first;
    p->window = canvas_of(r->job);
    int32_t step = axis ? p->window.columns : 1;
    int count = (int)RG_MIN(r->job->rows - r->first - step, r->count);
    if (count < 1)
        return splat_int(0);
    p->faces[0] = load_some_ints(faces, 1, r->count);
    p->faces[1] = load_some_ints(faces + step, 1, count);
    mask differs = (p->faces[0] != p->faces[1]) & (lane_numbers() < count);
    if (!any_of(differs))
        return differs;
    pixel at = pixels_from(&p->window, r->first, r->count);
    p->is_vertical = splat_int(axis) == 1;
    p->column = at.column;
    p->row = at.row;
    p->first_vertex = first_vertex_of(r, at.image);
    real own, other;
    load_some_rows(&own, depths, 1, r->count);
    load_some_rows(&other, depths + step, 1, count);
    *second_is_nearer =
        (p->faces[1] >= 0) & ((p->faces[0] < 0) | precedes(other, p->faces[1], own, p->faces[0]));
    return differs & (axis ? at.row + 1 < p->window.rows : at.column + 1 < p->window.columns);
}

/* In pixels: far more than rounding, which must not make an outline of a flat or smooth surface. */
#define WALK_SLACK R(0x1p-7)

enum { MOST_FACES_IN_A_PIXEL = 4096, RUNS_ON = -2 };

/* Homogeneous: how far along the pair, and w. `a` and `b` are on opposite sides of it. */
RG_KERNEL vec3 crossing_of(vec3 a, vec3 b) {
    return add_scaled(scale(a, absolute(b.y)), b, absolute(a.y));
}

typedef struct walk {
    mask from_second;
    real x, y; /* of the pixel where it began */
    real farthest;
    ints across; /* 4 face + the corner opposite the edge by which it comes in */
    ints goal, last_edge;
} walk;

RG_KERNEL walk start_walk(const pair *p, mask from_second) {
    ints step = pick_int(from_second, splat_int(1), splat_int(0));
    walk w = {from_second,
              column_center(&p->window, p->column + pick_int(p->is_vertical, splat_int(0), step)),
              row_center(&p->window, p->row + pick_int(p->is_vertical, step, splat_int(0))),
              R(-INFINITY),
              pick_int(from_second, p->faces[1], p->faces[0]) * 4,
              pick_int(from_second, p->faces[0], p->faces[1]),
              splat_int(-1)};
    return w;
}

/* Crosses a face, and narrows `going`. Where the surface ends or turns back, it gives the edge;
 * where it passes the other pixel, RUNS_ON; and else -1. */
RG_KERNEL ints cross_face(const rg_job *job, const pair *p, bool is_first, walk *w, mask *going) {
    ints face = pick_int(*going, w->across >> 2, splat_int(0));
    real to_t = pick(w->from_second, -pixels_per_ndc(p), pixels_per_ndc(p));
    centered_face f;
    load_centered(job, p, face, w->x, w->y, &f);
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
    mask crosses = *going & invert(first & second);
    vec3 alone = pick3(first, c[0], pick3(second, c[1], c[2]));
    vec3 with_next = crossing_of(alone, pick3(first, c[1], pick3(second, c[2], c[0])));
    vec3 with_last = crossing_of(alone, pick3(first, c[2], pick3(second, c[0], c[1])));
    ints next = pick_int(first, splat_int(1), pick_int(second, splat_int(2), splat_int(0)));
    ints last = pick_int(first, splat_int(2), pick_int(second, splat_int(0), splat_int(1)));
    real lead = with_next.x * with_last.z - with_last.x * with_next.z;
    mask by_next = is_first ? lead > R(0) : (w->across & 3) == next;
    vec3 exit = pick3(by_next, with_next, with_last);
    ints corner = pick_int(by_next, last, next);
    real t =
        pick(exit.z > R(0), exit.x / exit.z, with_sign_of(R(INFINITY), pick(by_next, lead, -lead)));
    w->last_edge = pick_int(t > w->farthest, face * 4 + corner, w->last_edge);
    w->farthest = pick(crosses, larger(t, w->farthest), w->farthest);
    gather_int_rows(&w->across, (const int32_t *)job->ports[PAIR_NEIGHBORS].value,
                    face * 3 + corner, 1);
    mask passes = t > R(1) + WALK_SLACK;
    mask stops = crosses & (passes | (w->across < 0) | (t < w->farthest - WALK_SLACK));
    *going = crosses & invert(stops) & (w->across >> 2 != w->goal);
    return pick_int(stops, pick_int(passes, splat_int(RUNS_ON), w->last_edge), splat_int(-1));
}

/* Follows the surface of one pixel's face until it stops, or comes to the other's face, which gives
 * -1. *reach is how far it got. */
RG_ROUTINE ints follow_surface(const rg_job *job, const pair *p, mask from_second, mask going,
                               real *reach) {
    walk w = start_walk(p, from_second);
    ints found = splat_int(-1);
    for (int taken = 0; taken < MOST_FACES_IN_A_PIXEL && any_of(going); taken++)
        found &= cross_face(job, p, !taken, &w, &going);
    *reach = w.farthest;
    return found;
}

#define SIFTS_PAIRS (RG_LANES > 1 && !RG_DOUBLE)

#if SIFTS_PAIRS
enum { SIFTED_PIXELS = 512, WALK_FIELDS = 7 };

typedef struct walks {
    RG_LIKE_LANES int32_t fields[WALK_FIELDS][2 * SIFTED_PIXELS + RG_LANES];
    int count;
} walks;

/* `number` is twice the pixel, plus the axis. */
RG_KERNEL void queue_walks(walks *queue, ints number, const pair *p, const walk *w, mask lanes) {
    ints fields[WALK_FIELDS] = {2 * number + (w->from_second & 1),
                                p->first_vertex,
                                w->across,
                                w->goal,
                                to_bits(w->x),
                                to_bits(w->y),
                                to_bits(w->farthest)};
    unsigned selected = mask_bits(lanes);
#pragma GCC unroll 8
    for (int k = 0; k < WALK_FIELDS; k++)
        store_selected(queue->fields[k] + queue->count, fields[k], selected);
    queue->count += count_bits(selected);
}

/* Sets the bit of each pair whose walk stops. Nearly all arrive instead, after unequal numbers of
 * steps, so they are packed anew for each step. */
RG_ROUTINE void sift_pairs(const rg_job *job, int64_t begin, int64_t end, uint32_t (*suspects)[2]) {
    walks queue;
    pair p;
    queue.count = 0;
    for (int64_t first = begin; first < end; first += RG_LANES) {
        row r = start_row(job, RG_FORWARD, first, end);
#pragma GCC unroll 2
        for (int axis = 0; axis < 2; axis++) {
            mask second_is_nearer, differs = load_pairs(&r, axis, &p, &second_is_nearer);
            if (!any_of(differs))
                continue;
            walk w = start_walk(&p, second_is_nearer);
            queue_walks(&queue, 2 * (lane_numbers() + (int32_t)(first - begin)) + axis, &p, &w,
                        differs);
        }
    }
    for (int taken = 0; taken < MOST_FACES_IN_A_PIXEL && queue.count; taken++) {
        int count = queue.count;
        queue.count = 0;
        for (int at = 0; at < count; at += RG_LANES) {
            mask going = lane_numbers() < count - at;
            ints f[WALK_FIELDS];
#pragma GCC unroll 8
            for (int k = 0; k < WALK_FIELDS; k++)
                f[k] = load_int_lanes(queue.fields[k] + at) & going;
            p.is_vertical = (f[0] & 2) != 0;
            p.first_vertex = f[1];
            /* Any edge but -1 will do as the last. */
            walk w = {
                (f[0] & 1) != 0, from_bits(f[4]), from_bits(f[5]), from_bits(f[6]), f[2], f[3],
                splat_int(0)};
            mask stops = cross_face(job, &p, !taken, &w, &going) != -1;
            for (unsigned left = mask_bits(stops); left; left &= left - 1) {
                int32_t number = queue.fields[0][at + rg_lowest_bit(left)] >> 1;
                suspects[number / 2 / RG_LANES][number % 2] |= 1U << number / 2 % RG_LANES;
            }
            queue_walks(&queue, f[0] >> 1, &p, &w, going);
        }
    }
}
#endif

#endif
