/* Chains of reflections in a mixed scene: a search and a bounce for each leg.
 *
 * The VJP keeps every leg. It takes the rays' gradients back one leg at a time, and then gets the
 * parts' from all legs' hits in one call. */
#include "mixed/bounce.h"
#include "mixed/steps.h"

#include <string.h>

_Static_assert(offsetof(rg_reflections, trailing_origin) - offsetof(rg_reflections, valid) ==
                   sizeof(rg_mixed_slots),
               "rg_reflections holds slots");

/* A leg and its hit, or their derivatives. */
typedef struct stop {
    rg_mixed_leg leg;
    rg_array starts, p, geo_n, shape_id, prim_id, global_prim_id, cell, found_t;
} stop;

enum { STOP_ARRAYS = sizeof(stop) / sizeof(rg_array) };

typedef struct query {
    rg_pass pass;
    const rg_reflections *arrays;
    const rg_reflections *results; /* or their derivatives */
    const rg_mixed_derivatives *inputs;
    int bounces, searches;
    /* Each array of these has room for several stops, one after another. */
    stop stops, rates;
    int kept;
} query;

static rg_array *each_of(void *arrays) { return arrays; }

static stop take_stops(rg_steps *s, int count, bool are_derivatives) {
    rg_array vector = rg_shaped_array(s->precision, "N,3", &s->dims);
    stop all = {{vector, vector, vector}, vector, vector, vector};
    if (!are_derivatives) {
        all.leg.bounce_count = all.shape_id = all.prim_id = all.global_prim_id = all.cell =
            rg_shaped_array(RG_INT32, "N", &s->dims);
        all.leg.active = rg_shaped_array(RG_BOOL, "N", &s->dims);
        all.found_t = rg_shaped_array(s->precision, "N", &s->dims);
    }
    for (rg_array *a = each_of(&all); a < each_of(&all) + STOP_ARRAYS; a++)
        a->data = a->dtype ? rg_arena_take(&s->arena, rg_array_bytes(a) * (size_t)count) : NULL;
    return all;
}

static stop stop_at(const rg_steps *s, const query *q, stop all, int number) {
    for (rg_array *a = each_of(&all); a < each_of(&all) + STOP_ARRAYS && !s->arena.measuring; a++)
        if (a->data)
            a->data = (char *)a->data + rg_array_bytes(a) * (size_t)(number % q->kept);
    return all;
}

/* The stops that had a search, as one batch. */
static stop as_one_batch(const rg_steps *s, const query *q, stop all) {
    for (rg_array *a = each_of(&all); a < each_of(&all) + STOP_ARRAYS; a++) {
        a->ndim = a->ndim > s->dims.batch_ndim ? 2 : 1;
        a->shape[0] = rg_dim(&s->dims, 'N') * q->searches;
        a->shape[1] = 3;
    }
    return all;
}

static rg_mixed_hits hits_of(const stop *at) {
    return (rg_mixed_hits){{.shape_id = at->shape_id,
                            .prim_id = at->prim_id,
                            .global_prim_id = at->global_prim_id,
                            .p = at->p,
                            .geo_n = at->geo_n},
                           at->cell,
                           at->found_t};
}

static rg_rays rays_of(const stop *at) {
    return (rg_rays){at->starts, at->leg.directions, .active = at->leg.active};
}

/* ---- The caller's arrays ---- */

static rg_status check_results(rg_steps *s, const query *q) {
    static const rg_array_spec specs[] = {{"bounce_count", "N", 0, RG_INDEX},
                                          RG_SLOT_ARRAYS("", "B", 0, 0),
                                          {"trailing_origin", "N,3"},
                                          {"trailing_dir", "N,3"},
                                          {"trailing_t", "N"},
                                          {"trailing_prim", "N", 0, RG_INDEX}};
    rg_set_dim(&s->dims, 'B', q->bounces);
    for (size_t k = 0; k < sizeof specs / sizeof *specs; k++) {
        const rg_array *array =
            (const rg_array *)((const char *)q->results + offsetof(rg_reflections, bounce_count)) +
            k;
        const rg_dtype types[] = {s->precision, RG_INT32, RG_BOOL};
        rg_array model = rg_shaped_array(types[specs[k].element], specs[k].shape, &s->dims);
        if (array->dtype && specs[k].element && q->pass != RG_FORWARD)
            return RG_FAIL(RG_UNSUPPORTED, "%s has no derivative", specs[k].name);
        if (array->dtype)
            RG_TRY(rg_check_like(array, "", specs[k].name, &model));
    }
    return RG_OK;
}

/* Between one slot of a caller's array and a temporary, in the direction of the pass. */
static void exchange(rg_steps *s, const query *q, rg_array outer, rg_array own, int slot) {
    int64_t rows = rg_dim(&s->dims, 'N');
    if (!outer.dtype || !rows || s->arena.measuring)
        return;
    int64_t bytes = (int64_t)rg_array_bytes(&own) / rows;
    int64_t stride = (int64_t)rg_array_bytes(&outer) / rows;
    char *column = (char *)outer.data + slot * bytes;
    rg_copy_columns(q->pass == RG_VJP ? (rg_column_copy){own.data, column, bytes, stride, bytes}
                                      : (rg_column_copy){column, own.data, stride, bytes, bytes},
                    rows, &s->arena);
}

static rg_mixed_slots slots_of(const rg_reflections *results) {
    rg_mixed_slots slots;
    memcpy(&slots, (const char *)results + offsetof(rg_reflections, valid), sizeof slots);
    return slots;
}

/* Temporaries for the results of one leg, which after the last bounce are the trailing ones. */
static rg_mixed_slots take_slot(rg_steps *s, const query *q, int number, rg_mixed_slots *outer) {
    static const rg_array_spec specs[] = {RG_SLOT_ARRAYS("", "1", 0, 0)};
    const rg_reflections *r = q->results;
    *outer = number < q->bounces
                 ? slots_of(r)
                 : (rg_mixed_slots){.t = r->trailing_t, .global_prim_id = r->trailing_prim};
    rg_mixed_slots own = {0};
    for (int k = 0; k < SLOT_ARRAYS; k++)
        if (each_of(outer)[k].dtype)
            each_of(&own)[k] = rg_take_rows(s, each_of(outer)[k].dtype, specs[k].shape);
    return own;
}

static void exchange_slot(rg_steps *s, const query *q, rg_mixed_slots outer, rg_mixed_slots own,
                          int number) {
    for (int k = 0; k < SLOT_ARRAYS; k++)
        exchange(s, q, each_of(&outer)[k], each_of(&own)[k], number < q->bounces ? number : 0);
}

/* ---- One leg ---- */

static rg_status find_margins(rg_steps *s, const stop *at, int64_t shape, rg_array *margin) {
    rg_mixed_margin hits = {at->p, at->shape_id, at->prim_id, at->starts};
    rg_array both[2] = {rg_take_rows(s, s->precision, "N"), rg_take_rows(s, s->precision, "N")};
    for (int32_t k = 0; k < s->scene->grid_count + s->scene->cloud_count; k++) {
        if (k < s->scene->grid_count) {
            const rg_mixed_grid *part = &s->scene->grids[k];
            const rg_array *values = &part->grid.values;
            const int64_t *n = values->shape + values->ndim - 3;
            rg_mixed_grid_margin call = {hits,
                                         part->grid.position,
                                         part->grid.scale,
                                         both[k % 2],
                                         (double)shape,
                                         part->method.eps_hit,
                                         {(double)n[0], (double)n[1], (double)n[2]}};
            RG_STEP(s, rg_run_typed(&rg_op_mixed_grid_margin, RG_FORWARD, NULL, &call, &call,
                                    &s->context));
            shape += values->ndim == 4 ? values->shape[0] : 1;
        } else {
            rg_mixed_cloud_margin call = {hits, both[k % 2], (double)shape++};
            RG_STEP(s, rg_run_typed(&rg_op_mixed_cloud_margin, RG_FORWARD,
                                    s->scene->clouds[k - s->scene->grid_count], &call, &call,
                                    &s->context));
        }
        hits.before = both[k % 2];
    }
    *margin = hits.before;
    return RG_OK;
}

/* Finds the leg's hit, and where the next search would start. */
static rg_status search(rg_steps *s, const stop *at, int number, rg_mixed_bounce *bounce) {
    rg_scene_info info;
    RG_TRY(rg_scene_get_info(s->scene->meshes, &info));
    rg_rays rays = rays_of(at);
    rays.tmin = number ? RG_NO_ARRAY : s->rays->tmin;
    rays.tmax = number ? RG_NO_ARRAY : s->rays->tmax;
    rg_mixed_hits found = hits_of(at);
    found.hits.barycentric = rg_take_like(s, info.shape_count ? at->p : RG_NO_ARRAY);
    RG_STEP(s, rg_mixed_scene_intersect(s->scene, &rays, &found, &s->context));
    RG_TRY(find_margins(s, at, info.shape_count, &bounce->margin));
    if (!info.shape_count)
        return RG_OK;
    rg_mixed_face_hits faces = {at->shape_id,
                                at->global_prim_id,
                                rays.directions,
                                rg_take_like(s, at->shape_id),
                                rg_take_like(s, at->shape_id),
                                rg_take_like(s, at->p),
                                (double)info.shape_count};
    RG_STEP(s, rg_run_typed(&rg_op_mixed_face_hits, RG_FORWARD, NULL, &faces, &faces, &s->context));
    found.hits.shape_id = faces.face_shape_id;
    found.hits.global_prim_id = faces.face_id;
    bounce->spawned = rg_take_like(s, at->p);
    return rg_count_step(s, rg_scene_spawn(s->scene->meshes, &rays, &found.hits, faces.backward,
                                           &(rg_rays){bounce->spawned}, &s->context));
}

/* From one stop to the next, on values or on derivatives. */
static rg_mixed_bounce between(const rg_steps *s, const query *q, stop all, int number) {
    stop at = stop_at(s, q, all, number), next = stop_at(s, q, all, number + 1);
    rg_mixed_bounce bounce = {at.leg, at.p, at.geo_n, at.shape_id, at.prim_id, at.global_prim_id};
    if (number >= q->searches)
        bounce = (rg_mixed_bounce){at.leg};
    if (number < q->bounces) {
        bounce.after = next.leg;
        bounce.starts = next.starts;
    }
    return bounce;
}

static rg_status run_bounce(rg_steps *s, rg_pass pass, const rg_mixed_bounce *arrays,
                            const rg_mixed_bounce *derivatives) {
    return rg_count_step(
        s, rg_run_typed(&rg_op_mixed_bounce, pass, NULL, arrays, derivatives, &s->context));
}

/* Gives each ray a row of its own, and clears the inert ones. */
static rg_status set_out(rg_steps *s, const query *q, rg_pass pass) {
    rg_mixed_bounce arrays = {{s->rays->origins, s->rays->directions, .active = s->rays->active},
                              .prim_id = q->stops.prim_id, /* only for the batch's shape */
                              .after = q->stops.leg,
                              .starts = q->stops.starts};
    if (pass == RG_FORWARD)
        return run_bounce(s, pass, &arrays, &arrays);
    rg_mixed_bounce rates = {{q->inputs->scene.origins, q->inputs->scene.directions},
                             .after = q->rates.leg,
                             .starts = q->rates.starts};
    return run_bounce(s, pass, &arrays, &rates);
}

static rg_status push_forward(rg_steps *s, const query *q, int number, rg_mixed_slots slot) {
    stop at = stop_at(s, q, q->stops, number), rate = stop_at(s, q, q->rates, number);
    if (number < q->searches) {
        rg_rays rays = rays_of(&at);
        rg_mixed_hits hits = hits_of(&at), moved = hits_of(&rate);
        rg_mixed_derivatives tangents = *q->inputs;
        tangents.scene.origins = rate.starts;
        tangents.scene.directions = rate.leg.directions;
        RG_STEP(s, rg_mixed_scene_intersect_jvp(s->scene, &rays, &hits, &tangents, &moved.hits,
                                                &s->context));
    }
    rg_mixed_bounce arrays = between(s, q, q->stops, number),
                    rates = between(s, q, q->rates, number);
    rates.slot = slot;
    return run_bounce(s, RG_JVP, &arrays, &rates);
}

static rg_status go_forward(rg_steps *s, const query *q, int number) {
    stop at = stop_at(s, q, q->stops, number);
    rg_mixed_bounce bounce = between(s, q, q->stops, number);
    rg_mixed_slots outer = {0}, own = {0};
    if (q->pass != RG_VJP)
        own = take_slot(s, q, number, &outer);
    if (q->pass == RG_FORWARD)
        bounce.slot = own;
    if (number < q->searches)
        RG_TRY(search(s, &at, number, &bounce));
    RG_TRY(run_bounce(s, RG_FORWARD, &bounce, &bounce));
    if (q->pass == RG_JVP)
        RG_TRY(push_forward(s, q, number, own));
    exchange_slot(s, q, outer, own, number);
    return RG_OK;
}

/* Sets the gradients of this stop from those of the next, and of its own results. */
static rg_status go_back(rg_steps *s, const query *q, int number) {
    stop at = stop_at(s, q, q->stops, number), grad = stop_at(s, q, q->rates, number);
    rg_mixed_bounce arrays = between(s, q, q->stops, number),
                    rates = between(s, q, q->rates, number);
    rg_mixed_slots outer;
    rates.slot = take_slot(s, q, number, &outer);
    exchange_slot(s, q, outer, rates.slot, number);
    RG_TRY(run_bounce(s, RG_VJP, &arrays, &rates));
    if (number == q->bounces) {
        rg_add_temporary(s, q->results->trailing_origin.dtype ? grad.leg.origins : RG_NO_ARRAY,
                         q->results->trailing_origin);
        rg_add_temporary(s, q->results->trailing_dir.dtype ? grad.leg.directions : RG_NO_ARRAY,
                         q->results->trailing_dir);
    }
    if (number >= q->searches) {
        rg_fill(&s->arena, grad.starts.data, 0, rg_array_bytes(&grad.starts));
        return RG_OK;
    }
    rg_rays rays = rays_of(&at);
    rg_mixed_hits hits = hits_of(&at), given = hits_of(&grad);
    rg_mixed_derivatives by = {{grad.starts, rg_take_like(s, grad.starts)}};
    RG_STEP(s, rg_mixed_scene_intersect_vjp(s->scene, &rays, &hits, &given.hits, &by, &s->context));
    rg_add_temporary(s, grad.leg.directions, by.scene.directions);
    return RG_OK;
}

/* ---- The whole chain ---- */

static rg_status pull_back(rg_steps *s, const query *q) {
    size_t mark = s->arena.used;
    for (int number = q->bounces; number >= 0; number--, s->arena.used = mark)
        RG_TRY(go_back(s, q, number));
    RG_TRY(set_out(s, q, RG_VJP));
    stop all = as_one_batch(s, q, q->stops), grad = as_one_batch(s, q, q->rates);
    rg_rays rays = rays_of(&all);
    rg_mixed_hits hits = hits_of(&all), given = hits_of(&grad);
    rg_mixed_derivatives parts = *q->inputs;
    parts.scene.origins = parts.scene.directions = RG_NO_ARRAY;
    RG_STEP(s,
            rg_mixed_scene_intersect_vjp(s->scene, &rays, &hits, &given.hits, &parts, &s->context));
    rg_vouch_for_inputs(s, q->inputs);
    return RG_OK;
}

static rg_status trace(rg_steps *s, void *arguments) {
    query *q = arguments;
    RG_TRY(check_results(s, q));
    q->kept = q->pass == RG_VJP ? q->bounces + 1 : 2;
    q->stops = take_stops(s, q->kept, false);
    if (q->pass != RG_FORWARD)
        q->rates = take_stops(s, q->kept, true);
    RG_TRY(set_out(s, q, RG_FORWARD));
    if (q->pass == RG_JVP)
        RG_TRY(set_out(s, q, RG_JVP));
    size_t mark = s->arena.used;
    for (int number = 0; number <= q->bounces; number++, s->arena.used = mark)
        RG_TRY(go_forward(s, q, number));
    if (q->pass == RG_VJP)
        return pull_back(s, q);
    rg_mixed_leg last = stop_at(s, q, q->pass == RG_JVP ? q->rates : q->stops, q->bounces).leg;
    exchange(s, q, q->results->bounce_count, last.bounce_count, 0);
    exchange(s, q, q->results->trailing_origin, last.origins, 0);
    exchange(s, q, q->results->trailing_dir, last.directions, 0);
    rg_vouch_for(s, (const char *)q->results + offsetof(rg_reflections, bounce_count),
                 offsetof(rg_reflections, max_bounces) - offsetof(rg_reflections, bounce_count));
    return RG_OK;
}

static rg_status run(const rg_mixed_scene *scene, query q, rg_context *context) {
    const rg_reflections *arrays = q.arrays;
    RG_REQUIRE(arrays);
    double bounces = arrays->max_bounces;
    if (!(bounces >= 0 && bounces <= RG_MAX_BOUNCES) || bounces != (int)bounces)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "max_bounces must be a whole number from 0 to %d, not %g", RG_MAX_BOUNCES,
                       bounces);
    if (arrays->trailing != 0 && arrays->trailing != 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "trailing must be 0 or 1, not %g", arrays->trailing);
    q.bounces = (int)bounces;
    q.searches = q.bounces + (int)arrays->trailing;
    return rg_run_steps(scene, &arrays->rays, trace, &q, context);
}

rg_status rg_mixed_scene_trace_reflections(const rg_mixed_scene *scene,
                                           const rg_reflections *arrays, rg_context *context) {
    if (scene && arrays && !scene->grid_count && !scene->cloud_count) {
        rg_reflections own = *arrays;
        return rg_scene_trace_reflections(scene->meshes, &own, context);
    }
    return run(scene, (query){RG_FORWARD, arrays, arrays}, context);
}

rg_status rg_mixed_scene_trace_reflections_vjp(const rg_mixed_scene *scene,
                                               const rg_reflections *arrays,
                                               const rg_reflections *result_gradients,
                                               const rg_mixed_derivatives *gradients,
                                               rg_context *context) {
    RG_REQUIRE(result_gradients);
    RG_REQUIRE(gradients);
    return run(scene, (query){RG_VJP, arrays, result_gradients, gradients}, context);
}

rg_status rg_mixed_scene_trace_reflections_jvp(const rg_mixed_scene *scene,
                                               const rg_reflections *arrays,
                                               const rg_mixed_derivatives *tangents,
                                               const rg_reflections *result_tangents,
                                               rg_context *context) {
    RG_REQUIRE(tangents);
    RG_REQUIRE(result_tangents);
    return run(scene, (query){RG_JVP, arrays, result_tangents, tangents}, context);
}
