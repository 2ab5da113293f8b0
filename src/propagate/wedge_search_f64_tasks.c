#include "backend/atomic.h"
#include "backend/task.h"
#include "math/elementary.h"
#include "propagate/wedge_search.h"

/* However thin a face is, rounding does not excuse an angle larger than this. */
#define MOST_BLUR 0.01

/* Of the pieces that leave one vertex, no more are tried as a continuation. */
enum { MOST_BRANCHES = 256 };

/* How far rounding may have moved a point. */
RG_KERNEL real blur_of(const rg_wedge_search *s, vec3 point) {
    return largest_component(absolute3(point)) * (s->precision == RG_FLOAT32 ? 0x1p-22 : 0x1p-51);
}

/* A face, seen from one of its sides. */
typedef struct wing {
    vec3 across; /* of unit length, from the edge into the face */
    real blur;   /* of its angle; infinite if the face has no area */
} wing;

RG_INLINE wing wing_of(const rg_wedge_search *s, vec3 start, vec3 direction, int32_t opposite) {
    vec3 tip = wedge_vertex(s, opposite), offset = sub(tip, start);
    polar across = normalize(add_scaled(offset, direction, -dot(offset, direction)));
    real blur = larger(blur_of(s, start), blur_of(s, tip));
    wing w = {across.unit,
              across.length > blur ? smaller(blur / across.length, MOST_BLUR) : INFINITY};
    return w;
}

RG_KERNEL void weld_face_corners(const rg_wedge_search *s, int64_t corner) {
    s->welded_faces[corner] = s->places[s->faces[corner]];
}

RG_TASK(weld_face_corners, rg_wedge_search)

/* The corner that comes `step` after the one opposite a side. */
RG_KERNEL int32_t corner_after(int32_t side, int step) {
    return side - side % 3 + (side + step) % 3;
}

RG_KERNEL bool runs_from(const rg_wedge_search *s, int32_t side, int32_t place) {
    return s->welded_faces[corner_after(side, 1)] == place;
}

/* The faces around an edge leave more than a half turn open if they all fit into less. The first
 * and the last of them in azimuth then bound that opening. */
typedef struct opening {
    int32_t bounding[2]; /* by the caller's numbers */
    bool forward[2];     /* the face's winding runs along the edge */
    real angles[2], blurs[2];
    vec3 reference;
} opening;

RG_INLINE void add_wing(opening *o, wing w, vec3 direction, int32_t number, bool forward) {
    if (!is_finite(w.blur))
        return;
    o->reference = o->bounding[0] < 0 ? w.across : o->reference;
    real angle =
        angle_of(dot(cross(o->reference, w.across), direction), dot(o->reference, w.across));
    for (int k = 0; k < 2; k++)
        if (o->bounding[k] < 0 || (k ? angle < o->angles[k] : angle > o->angles[k])) {
            o->bounding[k] = number;
            o->forward[k] = forward;
            o->angles[k] = angle;
            o->blurs[k] = w.blur;
        }
}

typedef enum edge_kind { NO_WEDGE, RIM, CORNER } edge_kind;

RG_KERNEL edge_kind kind_of(const rg_wedge_search *s, const opening *o) {
    real inside = o->angles[0] - o->angles[1];
    real tolerance = s->flat_angle + o->blurs[0] + o->blurs[1];
    if (o->bounding[0] < 0 || !(inside < RG_PI - tolerance))
        return NO_WEDGE;
    if (inside <= tolerance)
        return RIM;
    return !o->forward[0] && o->forward[1] && !s->two_sided ? NO_WEDGE : CORNER;
}

RG_KERNEL void find_wedge_piece(const rg_wedge_search *s, int64_t first) {
    const rg_sides *sides = &s->sides;
    rg_wedge_piece *piece = &s->pieces[first];
    piece->faces[0] = s->next[first] = s->previous[first] = -1;
    s->is_wedge[first] = false;
    if (!rg_starts_edge(sides, first) || rg_low_end(sides, first) == rg_high_end(sides, first))
        return;
    int32_t ends[2] = {s->faces[corner_after(sides->side[first], 1)],
                       s->faces[corner_after(sides->side[first], 2)]};
    vec3 direction = normalize(sub(wedge_vertex(s, ends[1]), wedge_vertex(s, ends[0]))).unit;
    bool reversed = dot(direction, make3(1, 0.7548776662, 0.5698402910)) < 0; /* on no usual axis */
    direction = reversed ? negate(direction) : direction;
    vec3 start = wedge_vertex(s, ends[reversed]);
    opening o = {{-1, -1}};
    for (int64_t i = first, end = rg_end_of_edge(sides, first); i < end; i++) {
        int32_t side = sides->side[i];
        add_wing(&o, wing_of(s, start, direction, s->faces[side]), direction, side,
                 runs_from(s, side, s->places[ends[reversed]]));
    }
    edge_kind kind = kind_of(s, &o);
    if (kind == NO_WEDGE)
        return;
    const int32_t *bounding = o.bounding;
    bool is_boundary = kind == RIM, forward = o.forward[0];
    /* The ends are face 0's own, and not their twins in a mesh that only touches it. */
    piece->vertices[WEDGE_START] = s->faces[corner_after(bounding[0], forward ? 1 : 2)];
    piece->vertices[WEDGE_END] = s->faces[corner_after(bounding[0], forward ? 2 : 1)];
    piece->is_backward = is_boundary && !forward;
    for (int k = 0; k < 2; k++) {
        int32_t side = bounding[is_boundary ? 0 : k];
        piece->vertices[WEDGE_OPPOSITE + k] = s->faces[side];
        piece->faces[k] = side / 3;
    }
}

RG_TASK(find_wedge_piece, rg_wedge_search)

RG_KERNEL uint64_t place_of_end(const rg_wedge_search *s, int64_t piece, int end) {
    return (uint64_t)s->places[s->pieces[piece].vertices[end]];
}

/* No piece has this key, as its ends differ. */
RG_KERNEL uint64_t last_key(const rg_wedge_search *s) {
    return (UINT64_C(1) << 2 * s->place_bits) - 1;
}

RG_KERNEL void set_key(const rg_wedge_search *s, int64_t i, bool is_listed) {
    s->order[i] = (int32_t)i;
    s->keys[i] =
        is_listed ? place_of_end(s, i, WEDGE_START) << s->place_bits | place_of_end(s, i, WEDGE_END)
                  : last_key(s);
}

RG_KERNEL void key_wedge_pieces(const rg_wedge_search *s, int64_t i) {
    set_key(s, i, s->pieces[i].faces[0] >= 0);
}

RG_TASK(key_wedge_pieces, rg_wedge_search)

/* Whether one wedge can run from `head` to `tail`, as far as those two and the vertex can tell. */
RG_INLINE bool is_one_wedge(const rg_wedge_search *s, const rg_wedge_piece *head,
                            const rg_wedge_piece *tail, int32_t between) {
    vec3 start = wedge_vertex(s, head->vertices[WEDGE_START]);
    vec3 end = wedge_vertex(s, tail->vertices[WEDGE_END]);
    polar chord = normalize(sub(end, start));
    /* float64 vertices have often been float32 before. */
    real blur = larger(larger(blur_of(s, start), blur_of(s, end)), chord.length * 0x1p-22);
    if (!(normalize(cross(sub(wedge_vertex(s, between), start), chord.unit)).length <= blur))
        return false;
    for (int k = 0; k < 2; k++) {
        wing a = wing_of(s, start, chord.unit, head->vertices[WEDGE_OPPOSITE + k]);
        wing b = wing_of(s, end, chord.unit, tail->vertices[WEDGE_OPPOSITE + k]);
        real tolerance = s->flat_angle + smaller(a.blur + b.blur, 2 * MOST_BLUR);
        if (!(normalize(sub(a.across, b.across)).length <= tolerance) ||
            (s->material_id && s->material_id[head->faces[k]] != s->material_id[tail->faces[k]]))
            return false;
    }
    return true;
}

RG_KERNEL void link_wedge_pieces(const rg_wedge_search *s, int64_t i) {
    const rg_wedge_piece *piece = &s->pieces[i];
    if (piece->faces[0] < 0)
        return;
    uint64_t joint = place_of_end(s, i, WEDGE_END);
    int64_t at = rg_keys_below(s->keys, s->sides.count, joint << s->place_bits);
    for (int64_t end = RG_MIN(at + MOST_BRANCHES, s->sides.count);
         at < end && s->keys[at] >> s->place_bits == joint && s->keys[at] != last_key(s); at++)
        if (is_one_wedge(s, piece, &s->pieces[s->order[at]], piece->vertices[WEDGE_END])) {
            s->next[i] = s->order[at];
            rg_raise(&s->previous[s->order[at]], (int32_t)i);
            return;
        }
}

RG_TASK(link_wedge_pieces, rg_wedge_search)

/* A gentle curve strays from its chord in the middle first, so that is watched too. */
RG_KERNEL void merge_wedge_pieces(const rg_wedge_search *s, int64_t first) {
    if (s->pieces[first].faces[0] < 0 || s->previous[first] >= 0)
        return;
    int32_t head = (int32_t)first, middle = head, tail = head;
    for (int32_t joints = 0;; joints++) {
        int32_t next =
            s->next[tail] >= 0 && s->previous[s->next[tail]] == tail ? s->next[tail] : -1;
        const rg_wedge_piece *pieces = s->pieces;
        bool goes_on = next >= 0;
        for (int k = 0; k < 2 && goes_on; k++)
            goes_on = is_one_wedge(s, &pieces[head], &pieces[next],
                                   pieces[k ? middle : tail].vertices[WEDGE_END]);
        if (goes_on) {
            middle = joints & 1 ? s->next[middle] : middle;
        } else {
            s->pieces[head].vertices[WEDGE_END] = pieces[tail].vertices[WEDGE_END];
            s->is_wedge[head] = true;
            head = middle = next;
            joints = -1;
        }
        if (next < 0)
            return;
        tail = next;
    }
}

RG_TASK(merge_wedge_pieces, rg_wedge_search)

RG_KERNEL void key_whole_wedges(const rg_wedge_search *s, int64_t i) {
    set_key(s, i, s->is_wedge[i]);
}

RG_TASK(key_whole_wedges, rg_wedge_search)

/* Where faces cut their common edge differently (a T-junction), each has a rim there. Once merged,
 * those have the same ends, and so stand together in the sorted runs. */
RG_KERNEL void join_rims(const rg_wedge_search *s, int64_t first) {
    if (s->keys[first] == last_key(s) || (first && s->keys[first - 1] == s->keys[first]))
        return;
    const int32_t *ends = s->pieces[s->order[first]].vertices;
    vec3 start = wedge_vertex(s, ends[WEDGE_START]);
    vec3 direction = normalize(sub(wedge_vertex(s, ends[WEDGE_END]), start)).unit;
    opening o = {{-1, -1}};
    for (int64_t i = first; i < s->sides.count && s->keys[i] == s->keys[first]; i++) {
        const rg_wedge_piece *rim = &s->pieces[s->order[i]];
        if (rim->faces[0] != rim->faces[1])
            continue;
        s->is_wedge[s->order[i]] = false;
        add_wing(&o, wing_of(s, start, direction, rim->vertices[WEDGE_OPPOSITE]), direction,
                 s->order[i], !rim->is_backward);
    }
    edge_kind kind = kind_of(s, &o);
    if (kind == NO_WEDGE)
        return;
    s->is_wedge[o.bounding[0]] = kind == CORNER || s->keeps_boundaries;
    if (kind == RIM)
        return;
    rg_wedge_piece *wedge = &s->pieces[o.bounding[0]];
    wedge->vertices[WEDGE_OPPOSITE + 1] = s->pieces[o.bounding[1]].vertices[WEDGE_OPPOSITE];
    wedge->faces[1] = s->pieces[o.bounding[1]].faces[0];
    wedge->is_backward = false;
}

RG_TASK(join_rims, rg_wedge_search)

typedef struct wedge_list {
    rg_wedge_search search;
    int32_t *vertices, *faces[2], *count;
} wedge_list;

/* Has one index more than there are rows, for the count. */
RG_KERNEL void list_wedges(const wedge_list *list, int64_t i) {
    const rg_wedge_search *s = &list->search;
    if (i == s->sides.count) {
        if (list->count)
            *list->count = (int32_t)rg_keys_below(s->keys, s->sides.count, last_key(s));
        return;
    }
    const rg_wedge_piece *wedge = s->keys[i] == last_key(s) ? NULL : &s->pieces[s->order[i]];
    /* On a boundary, n0 is to be the sheet's own normal, which its first layer faces. */
    int swap = wedge && wedge->is_backward;
    for (int k = 0; k < WEDGE_VERTICES && list->vertices; k++)
        list->vertices[WEDGE_VERTICES * i + k] = wedge ? wedge->vertices[k ^ swap] : -1;
    for (int k = 0; k < 2; k++)
        if (list->faces[k])
            list->faces[k][i] = wedge ? wedge->faces[k] : -1;
}

RG_TASK(list_wedges, wedge_list)

#if RG_HOST
#include "mesh/weld.h"

static void sort_by_ends(const rg_wedge_search *s, rg_arena *arena) {
    size_t mark = arena->used;
    rg_sort(s->keys, s->order, s->sides.count, 2 * s->place_bits, arena);
    arena->used = mark;
}

rg_status rg_find_wedges(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    int64_t vertex_count = ports[FIND_POSITIONS].length, count = 3 * ports[FIND_FACES].length;
    rg_wedge_search s = {.vertices = ports[FIND_POSITIONS].value,
                         .faces = ports[FIND_FACES].value,
                         .material_id = ports[FIND_MATERIAL_ID].value,
                         .precision = job->precision,
                         .flat_angle = job->options[FIND_FLAT_ANGLE],
                         .keeps_boundaries = job->options[FIND_BOUNDARY_EDGES] != 0,
                         .two_sided = job->options[FIND_TWO_SIDED] != 0,
                         .place_bits = 64 - rg_leading_zeros((uint64_t)vertex_count | 1)};
    s.places = rg_arena_take(arena, (size_t)vertex_count * sizeof *s.places);
    s.welded_faces = rg_arena_take(arena, (size_t)count * sizeof *s.welded_faces);
    rg_number_places(s.vertices, s.precision, vertex_count, s.places, arena);
    launch_weld_face_corners(arena, count, &s);
    s.sides = rg_sort_sides(s.welded_faces, count / 3, arena);

    s.pieces = rg_arena_take(arena, (size_t)count * sizeof *s.pieces);
    s.is_wedge = rg_arena_take(arena, (size_t)count);
    s.next = rg_arena_take(arena, (size_t)count * sizeof *s.next);
    s.previous = rg_arena_take(arena, (size_t)count * sizeof *s.previous);
    launch_find_wedge_piece(arena, count, &s);
    s.keys = s.sides.keys; /* the sides have served */
    s.order = s.sides.side;
    launch_key_wedge_pieces(arena, count, &s);
    sort_by_ends(&s, arena);
    launch_link_wedge_pieces(arena, count, &s);
    launch_merge_wedge_pieces(arena, count, &s);
    launch_key_whole_wedges(arena, count, &s);
    sort_by_ends(&s, arena);
    launch_join_rims(arena, count, &s);
    RG_TRY(rg_drop_covered_wedges(&s, job, arena));
    launch_key_whole_wedges(arena, count, &s);
    sort_by_ends(&s, arena);
    launch_list_wedges(arena, count + 1,
                       &(wedge_list){s,
                                     ports[FIND_VERTICES].value,
                                     {ports[FIND_PRIM0].value, ports[FIND_PRIM1].value},
                                     ports[FIND_COUNT].value});
    return RG_OK;
}
#endif
