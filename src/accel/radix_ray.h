/* Traces one ray or segment through a world of radix trees. */
#ifndef RG_ACCEL_RADIX_RAY_H
#define RG_ACCEL_RADIX_RAY_H

#include "accel/radix_walk.h"
#include "accel/ray_instance.h"
#include "accel/triangle_leaf.h"

typedef struct tracer {
    const rg_segment_rules *rules; /* NULL for a ray */
    int64_t row;                   /* of its ignored faces and its list of hits */
    bool any_hit;
    ray outside;
    float best;
    int32_t id, id_offset;

    /* The ray in the present tree. The last three have the dominant axis last. */
    vec3 origin, inverse;
    dominant_axis axis;
    float shear[2], floor;
    segment line;
} tracer;

RG_KERNEL void follow(tracer *t, const ray *r) {
    t->origin = r->origin;
    t->inverse = invert_direction(r->direction);
    t->axis = find_dominant_axis(r->direction);
    vec3 d = dominant_last(t->axis, r->direction);
    float per_z = dominant_last(t->axis, t->inverse).z;
    t->shear[0] = d.x * per_z;
    t->shear[1] = d.y * per_z;
    t->line.ends[0] = dominant_last(t->axis, r->origin);
    t->line.ends[1] = dominant_last(t->axis, r->aim);
}

RG_KERNEL bool tracer_meets(const tracer *t, const rg_radix_node *node, int side, float *entry) {
    return ray_meets_child(node, side, t->origin, t->inverse, t->outside.tmin, t->best, entry);
}

RG_KERNEL bool tracer_leaf(tracer *t, const void *at) {
    const rg_lone_triangle leaf = *(const rg_lone_triangle *)at;
    vec3 corners[3];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        corners[k] = dominant_last(t->axis, from_array(leaf.corners[k]));
    const vec3 *ends = t->line.ends;
    if (!may_cross_triangle(ends[0], t->shear[0], t->shear[1], corners))
        return true;
    const rg_segment_rules *rules = t->rules;
    float found = rules ? crossing_share(rules, &t->line, t->floor, corners)
                        : hit_distance(ends[0], ends[1], t->outside.tmin, t->floor, corners);
    int32_t id = leaf.id + t->id_offset;
    if (!(found <= t->best) ||
        (rules && rules->ignored.ids && is_ignored(&rules->ignored, t->row, id)))
        return true;
    if (rules && rules->lists_hits) {
        (void)add_to_hit_list(&rules->lists, t->row, found, id, &t->id, &t->best);
        return true;
    }
    if (!precedes(found, id, t->best, t->id))
        return true;
    t->best = found;
    t->id = id;
    return !t->any_hit;
}

RG_KERNEL bool tracer_enter(tracer *t, const rg_instance *instance) {
    frame f;
    load_frame(&instance, 0, &f);
    ray r = t->outside;
    r.tmax = t->best;
    segment moved;
    t->floor = t->rules ? segment_enters_instance(t->rules, &f, &r, t->inverse, &moved)
                        : enter_instance(&f, &r, t->inverse);
    if (!(t->floor < INFINITY))
        return false;
    t->id_offset = instance->id_offset;
    follow(t, &r);
    for (int end = 0; end < 2 && t->rules; end++)
        t->line.sizes[end] = dominant_last(t->axis, moved.sizes[end]);
    return true;
}

RG_KERNEL void tracer_leave(tracer *t) { follow(t, &t->outside); }

RG_WALK_WORLD(tracer)

/* Returns what rg_search_rays finds for a ray that is active and in range, and lowers r->tmax to
 * its t. Passing a constant NULL for `instances` or `rules` leaves their code out. */
RG_KERNEL int32_t trace_ray(const rg_world *world, const rg_instance *instances,
                            const rg_segment_rules *rules, int64_t row, bool any_hit, ray *r) {
    if (!is_usable(r) || !(r->tmin < r->tmax))
        return -1;
    tracer t;
    t.rules = rules;
    t.row = row;
    t.any_hit = any_hit;
    t.outside = *r;
    t.best = r->tmax;
    t.id = -1;
    t.id_offset = world->id_offset;
    t.floor = 0;
    follow(&t, r);
    if (rules)
        t.line = segment_in_world(rules, t.line.ends[0], t.line.ends[1]);
    walk_tracer(&t, world->tree, instances);
    r->tmax = t.best;
    return t.id;
}

#endif
