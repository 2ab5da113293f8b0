/* A wall that stands on the ground ends in a corner, whether or not the ground has an edge there.
 * So a wedge counts only if, at one of a few places along it, a small arc leads freely from one of
 * its faces around the edge to the other. */
#include "backend/task.h"
#include "propagate/wedge_arc.h"
#include "propagate/wedge_search.h"

enum { PLACES = 5, ROUNDS = PLACES * ARC_CHORDS };

typedef struct covering {
    rg_wedge_search search;
    double origin[3], least_size;
    int round;
    void *ends[2];
    uint8_t *active, *blocked, *is_free;
} covering;

RG_KERNEL void aim_chord(const covering *c, int64_t i) {
    const rg_wedge_search *s = &c->search;
    const int32_t *vertices = s->pieces[i].vertices;
    vec3 start = wedge_vertex(s, vertices[WEDGE_START]), end = wedge_vertex(s, vertices[WEDGE_END]);
    vec3 edge = sub(end, start), origin = make3(c->origin[0], c->origin[1], c->origin[2]);
    vec3 normal =
        normalize(cross(edge, sub(wedge_vertex(s, vertices[WEDGE_OPPOSITE]), start))).unit;
    vec3 across = cross(normal, normalize(edge).unit);
    vec3 other = sub(wedge_vertex(s, vertices[WEDGE_OPPOSITE + 1]), start);
    real inside = angle_of(absolute(dot(other, normal)), dot(other, across));
    real size =
        largest_component(larger3(absolute3(sub(start, origin)), absolute3(sub(end, origin))));
    real radius = (size + c->least_size) * RG_ARC_RADIUS;
    int place = c->round / ARC_CHORDS;
    /* The last two are near the ends, where a house rises a little above its neighbor. */
    real margin = smaller(8 * radius * normalize(edge).inverse_length, 0.05);
    real share = place < 3 ? 0.47 + 0.35 * ((place + 1) % 3 - 1) : place == 3 ? margin : 1 - margin;
    for (int k = 0; k < 2; k++) {
        vec3 way = toward_chord_end(across, normal, 2 * RG_PI - inside, c->round % ARC_CHORDS, k);
        write_point(c->ends[k], s->precision, i,
                    add_scaled(add_scaled(start, edge, share), way, radius));
    }
}

/* Judges the last round's chord, and aims the next. */
RG_KERNEL void circle_wedges(const covering *c, int64_t i) {
    bool clear = c->round && c->active[i] && !c->blocked[i];
    if (c->round % ARC_CHORDS == 0) {
        c->is_free[i] = c->round && (c->is_free[i] || clear);
        clear = c->search.is_wedge[i] && !c->is_free[i];
    }
    c->active[i] = clear;
    if (c->round == ROUNDS)
        c->search.is_wedge[i] = c->is_free[i];
    else if (clear)
        aim_chord(c, i);
}

RG_TASK(circle_wedges, covering)

#if RG_HOST
#include "scene/search.h"
#include "visibility/sight.h"

rg_status rg_drop_covered_wedges(const rg_wedge_search *search, const rg_job *job,
                                 rg_arena *arena) {
    const rg_scene *scene = job->object;
    const double *origin = scene->world.origin;
    size_t mark = arena->used, count = (size_t)search->sides.count;
    size_t point_bytes = count * 3 * rg_dtype_size(job->precision);
    rg_segment_rules rules = {.spares_end = {true, true}, .least_size = rg_least_point_size(scene)};
    covering c = {*search, {origin[0], origin[1], origin[2]}, rules.least_size};
    for (int k = 0; k < 2; k++) {
        c.ends[k] = rg_arena_take(arena, point_bytes);
        rg_fill(arena, c.ends[k], 0, point_bytes);
    }
    c.active = rg_arena_take(arena, count);
    c.blocked = rg_arena_take(arena, count);
    c.is_free = rg_arena_take(arena, count);
    rg_ray_batch batch = {.world = &scene->world,
                          .precision = job->precision,
                          .origins = {c.ends[0]},
                          .directions = {c.ends[1]},
                          .active = {c.active},
                          .blocked = c.blocked,
                          .segments = &rules};
    rg_job part = *job;
    part.rows = search->sides.count;
    part.watch.span /= ROUNDS;
    for (; c.round < ROUNDS; c.round++) {
        part.watch.start = job->watch.start + c.round * part.watch.span;
        launch_circle_wedges(arena, part.rows, &c);
        RG_TRY(rg_search_rows(&part, &batch, NULL, NULL, arena));
    }
    launch_circle_wedges(arena, part.rows, &c);
    arena->used = mark;
    return RG_OK;
}
#endif
