/* A CUDA device's search: one ray's walks through a cloud's radix tree.
 *
 * A walk for layers keeps the next RG_SPAN of them in order, and the last bounds the rest of it.
 * With a float64 `real` it finds the same hits, but has no alpha and must be told how many. */
#ifndef RG_SURFELS_FINDER_H
#define RG_SURFELS_FINDER_H

#include "accel/radix_walk.h"
#include "surfels/probe.h"
#if !RG_DOUBLE
#include "surfels/rays.h"
#endif

typedef struct found_span {
    float t[RG_SPAN], alpha[RG_SPAN];
    int32_t ids[RG_SPAN];
} found_span;

typedef struct finder {
    const rg_surfel_cloud *cloud;
    rg_surfel_goal goal;
    struct probe probe;
    vec3 origin, inverse;

    found_span *found;
    int32_t count, room;
    float entering, leaving; /* the transmittance before and after those found */
} finder;

RG_KERNEL bool finder_meets(const finder *f, const rg_radix_node *node, int side, float *entry) {
    return ray_meets_child(node, side, f->origin, f->inverse, (float)f->probe.tmin,
                           (float)f->probe.best, entry);
}

RG_KERNEL void insert_layer(finder *f, float t, float alpha, int32_t id) {
    found_span *s = f->found;
    int32_t at = RG_MIN(f->count, f->room - 1), count = at + 1;
    for (; at > 0 && precedes(t, id, s->t[at - 1], s->ids[at - 1]); at--) {
        s->t[at] = s->t[at - 1];
        s->alpha[at] = s->alpha[at - 1];
        s->ids[at] = s->ids[at - 1];
    }
    s->t[at] = t;
    s->alpha[at] = alpha;
    s->ids[at] = id;
    float least = RG_DOUBLE ? 0 : (float)f->cloud->options.transmittance_min;
    f->leaving = f->entering;
    f->count = cut_layers(s->alpha, count, least, &f->leaving);
    if (f->count == f->room || f->leaving <= least) {
        f->probe.best = s->t[f->count - 1];
        f->probe.best_id = s->ids[f->count - 1];
    }
}

RG_KERNEL bool finder_leaf(finder *f, const void *at) {
    const rg_lone_surfel leaf = *(const rg_lone_surfel *)at;
    const float(*v)[3] = leaf.vectors;
    disc d = {make3(v[0][0], v[0][1], v[0][2]),
              {make3(v[1][0], v[1][1], v[1][2]), make3(v[2][0], v[2][1], v[2][2])}};
    disc_crossing c;
    if (!hits_disc(&f->probe, f->goal, &d, leaf.reach_squared, leaf.id, &c))
        return true;
    if (f->goal == RG_LAYERS) {
        real cap = R(f->cloud->options.alpha_cap);
        insert_layer(f, (float)c.t,
                     RG_DOUBLE ? 0 : (float)capped_alpha(leaf.opacity, gaussian_weight(&c), cap),
                     leaf.id);
        return true;
    }
    f->probe.best = c.t;
    f->probe.best_id = leaf.id;
    return f->goal == RG_NEAREST;
}

RG_WALK(finder)

#if RG_DOUBLE
typedef struct ray {
    vec3 origin, direction;
    real tmin, tmax;
} ray;

RG_KERNEL real load_rounded(const rg_port_data *port, int64_t row, int k, double less) {
    return (float)(((const double *)port->value)[rg_row_in(port, row) * port->width + k] - less);
}

RG_KERNEL vec3 load_rounded3(const rg_port_data *port, int64_t row, vec3 less) {
    return make3(load_rounded(port, row, 0, less.x), load_rounded(port, row, 1, less.y),
                 load_rounded(port, row, 2, less.z));
}
#endif

/* Returns whether the row could hit something. `flag` gets its answer if it hits nothing. */
RG_KERNEL bool load_one_ray(const rg_job *job, const rg_surfel_cloud *cloud, bool is_segment,
                            int64_t row, ray *r, mask *flag) {
    rg_ray_batch b = rg_rays_in_cloud(job, cloud);
#if RG_DOUBLE
    r->origin = load_rounded3(&b.origins, row, from_array(cloud->world.origin));
    r->direction = load_rounded3(&b.directions, row, zero3());
    r->tmin = b.tmin.value ? load_rounded(&b.tmin, row, 0, 0) : 0;
    r->tmax = b.tmax.value ? load_rounded(&b.tmax, row, 0, 0) : R(INFINITY);
    *flag = is_segment;
    return rg_is_active(&b.active, row);
#else
    const rg_segment_rules whole_segments = {{false}};
    ray_rows rows = {row, RG_RUN_LENGTH, 1};
    b.segments = is_segment ? &whole_segments : NULL;
    return load_surfel_rays(&b, rows, r, flag);
#endif
}

RG_KERNEL void start_finder(finder *f, const rg_surfel_cloud *cloud, rg_surfel_goal goal,
                            const ray *r) {
    real speed = largest_magnitude(r->direction);
    probe p = {widen3(r->origin),
               widen3(r->direction),
               speed,
               largest_magnitude(r->origin),
               speed,
               r->tmin,
               r->tmax,
               INT32_MAX,
               -1};
    f->cloud = cloud;
    f->goal = goal;
    f->probe = p;
    f->origin = r->origin;
    f->inverse = invert_direction(r->direction);
}

/* How far a ray's layers have been taken. A copy can take them again from there. */
typedef struct layer_place {
    int32_t left; /* the most that may follow */
    int32_t id;   /* with t, of the latest */
    float t, transmittance;
} layer_place;

RG_KERNEL layer_place before_first_layer(const ray *r, int32_t most) {
    layer_place place = {most, INT32_MAX, (float)r->tmin, 1};
    return place;
}

/* Returns how many it found. After the ray's last, none are `left`. */
RG_KERNEL int32_t find_span(const rg_surfel_cloud *cloud, const ray *r, layer_place *place,
                            found_span *found) {
    if (!place->left)
        return 0;
    finder f;
    start_finder(&f, cloud, RG_LAYERS, r);
    f.probe.tmin = place->t;
    f.probe.after_id = place->id;
    f.found = found;
    f.count = 0;
    f.room = RG_MIN(place->left, RG_SPAN);
    f.entering = f.leaving = place->transmittance;
    walk_finder(&f, cloud->world.tree);
    bool opaque = !RG_DOUBLE && f.leaving <= (float)cloud->options.transmittance_min;
    place->left = f.count < f.room || opaque ? 0 : place->left - f.count;
    place->id = f.probe.best_id;
    place->t = (float)f.probe.best;
    place->transmittance = f.leaving;
    return f.count;
}

#endif
