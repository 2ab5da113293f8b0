/* The segment-triangle test. It takes both ends as they are, where a ray would round their
 * difference, and gives the same answer with the ends swapped. */
#ifndef RG_ACCEL_SEGMENT_H
#define RG_ACCEL_SEGMENT_H

#include "accel/ray_search.h"
#include "accel/triangle.h"

/* An end lies in a plane if it is within this share of the coordinates involved: eight roundings
 * of each. */
#define RG_END_TOLERANCE 0x1p-21

/* Just past the end, since a t that is short of 1 may round to it. */
#define RG_SEGMENT_LIMIT (1 + 0x1p-23)

typedef struct segment {
    vec3 ends[2];
    vec3 sizes[2]; /* along each axis, the size of the numbers that the end was rounded as */
} segment;

RG_KERNEL real size_in_world(const rg_segment_rules *rules, vec3 point) {
    return largest_component(absolute3(point)) + splat(rules->least_size);
}

RG_KERNEL segment segment_in_world(const rg_segment_rules *rules, vec3 start, vec3 end) {
    real a = size_in_world(rules, start), b = size_in_world(rules, end);
    segment s = {{start, end}, {make3(a, a, a), make3(b, b, b)}};
    return s;
}

/* A float with the sign of `a`, and zero only if that is. */
RG_KERNEL real sign_carrier(wide a) { return narrow(a * 0x1p700); }

/* Of the triangles that meet where a line passes through an edge or a corner, keeps those that it
 * would cross if moved by (e, e^2) for a tiny e (Edelsbrunner and Mucke, 1990). */
RG_KERNEL mask is_inside_when_nudged(const sheared *s, wide per_t) {
    mask inside = all_lanes();
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        int from = (k + 1) % 3, to = (k + 2) % 3;
        real first = sign_carrier((s->y[to] - s->y[from]) * per_t);
        real second = sign_carrier((s->x[from] - s->x[to]) * per_t);
        inside &= (sign_carrier(s->sides[k] * 0x1p200) != R(0)) |
                  (pick(first != R(0), first, second) > R(0));
    }
    return inside;
}

/* How far along a segment, as a share of it, rounding could move a triangle's plane per unit of
 * size on each axis. `per_facing` is 1 / (normal . direction) for the normal formed here. */
RG_KERNEL vec3 plane_slack(const vec3 *corners, wide per_facing) {
    wide normal[3];
    wide_normal(corners, normal);
    return scale(absolute3(make3(narrow(normal[0] * per_facing), narrow(normal[1] * per_facing),
                                 narrow(normal[2] * per_facing))),
                 R(RG_END_TOLERANCE));
}

/* The t in (0, 1] of a crossing, or infinity. All vectors have the dominant axis last. */
RG_KERNEL real crossing_share(const rg_segment_rules *rules, const segment *line, real floor,
                              const vec3 *corners) {
    vec3 a = line->ends[0], b = line->ends[1];
    wide direction[3] = {widen(b.x) - widen(a.x), widen(b.y) - widen(a.y), widen(b.z) - widen(a.z)};
    /* Shears about the end that is nearer to 0, whichever comes first. */
    real size_a = largest_component(absolute3(a)), size_b = largest_component(absolute3(b));
    mask from_a = (size_a < size_b) | ((size_a == size_b) & (a.z < b.z));
    sheared s = shear_triangle(pick3(from_a, a, b), direction, corners);

    wide per_t = 1.0 / ((s.sides[0] + s.sides[1] + s.sides[2]) * direction[2]);
    wide per_weight = per_t * direction[2], before = splat_wide(0), after = before;
    real least_weight = R(INFINITY);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        before += s.sides[k] * (widen(corners[k].z) - widen(a.z));
        after += s.sides[k] * (widen(b.z) - widen(corners[k].z));
        least_weight = smaller(least_weight, sign_carrier(s.sides[k] * per_weight));
    }
    real shares[2] = {narrow(before * per_t), narrow(after * per_t)};
    mask crossed = (least_weight >= R(0)) & (shares[0] > R(0)) & (shares[1] > R(0)) &
                   is_finite(shares[0] + shares[1]);
    if (rules->crosses_once && any_of(crossed & (least_weight == R(0))))
        crossed &= is_inside_when_nudged(&s, per_t);
    if (rules->spares_end[0] || rules->spares_end[1]) {
        vec3 slack = plane_slack(corners, per_weight * direction[2]);
        real by_corners = dot(slack, larger3(larger3(absolute3(corners[0]), absolute3(corners[1])),
                                             absolute3(corners[2])));
#pragma GCC unroll 2
        for (int end = 0; end < 2; end++)
            if (rules->spares_end[end])
                crossed &= shares[end] > by_corners + dot(slack, line->sizes[end]);
    }
    return pick(crossed, larger(shares[0], floor), R(INFINITY));
}

/* Whether the list of this row of the batch names the face or one of its group. */
RG_INLINE bool is_ignored(const rg_ignore_lists *lists, int64_t row, int32_t id) {
    const int32_t *list = lists->ids + (lists->rows ? lists->rows[row] : row) * lists->stride;
    int32_t group = lists->groups ? lists->groups[id] : -1;
    bool found = false;
    for (int32_t k = 0; k < lists->width; k++)
        found |= list[k] == id;
    for (int32_t k = 0; group >= 0 && k < lists->width; k++)
        found |= (list[k] >= 0 ? lists->groups[list[k]] : RG_GROUP_ENTRY(list[k])) == group;
    return found;
}

/* Orders hits by t, then id. A positive float's bits order as it does, and no hit sorts first. */
RG_KERNEL uint64_t rank(float t, int32_t id) {
    uint32_t bits;
    memcpy(&bits, &t, sizeof bits);
    return (uint64_t)bits << 32 | ((uint32_t)id + 1);
}

/* Leaves come roughly from near to far, so most hits go to the end of their list. *last is its
 * last slot in use. Once it has overflowed, this lowers *limit to its last hit and returns true. */
RG_KERNEL bool add_to_hit_list(const rg_hit_lists *lists, int64_t row, float t, int32_t id,
                               int32_t *last, float *limit) {
    int32_t *ids = lists->ids + row * lists->capacity;
    float *ts = lists->t + row * lists->capacity;
    int32_t place = *last = RG_MIN(*last + 1, lists->capacity);
    for (; place > 0 && rank(t, id) < rank(ts[place - 1], ids[place - 1]); place--)
        if (place < lists->capacity) {
            ts[place] = ts[place - 1];
            ids[place] = ids[place - 1];
        }
    if (place < lists->capacity) {
        ts[place] = t;
        ids[place] = id;
    }
    if (*last == lists->capacity)
        *limit = lists->capacity ? ts[lists->capacity - 1] : 0;
    return *last == lists->capacity;
}

#endif
