/* The nearest hit in a mixed scene. Each part is searched only up to the best hit so far. In
 * derivatives each part sees the rays that it won, and all others as misses. */
#include "mixed/combine.h"
#include "mixed/steps.h"
#include "mixed/winners.h"
#include "surfels/cloud.h"

#include <string.h>

_Static_assert(sizeof(rg_mixed_record) == offsetof(rg_hits, valid), "rg_hits begins with a record");

/* A batch of grids or a cloud, and where its ids begin. */
typedef struct part {
    int64_t number; /* grids, then clouds */
    const rg_mixed_grid *grid;
    const rg_surfel_cloud *cloud;
    int64_t first_shape, shapes, first_prim, prims;
} part;

typedef struct query {
    rg_pass pass;
    rg_mixed_hits hits;
    const rg_mixed_derivatives *inputs; /* the derivatives */
    const rg_hits *outputs;
} query;

static rg_status meshes_as_part(const rg_mixed_scene *scene, part *meshes) {
    rg_scene_info info;
    RG_TRY(rg_scene_get_info(scene->meshes, &info));
    *meshes = (part){-1, .shapes = info.shape_count, .prims = info.face_count};
    return RG_OK;
}

static int64_t part_count(const rg_mixed_scene *scene) {
    return (int64_t)scene->grid_count + scene->cloud_count;
}

static bool next_part(const rg_mixed_scene *scene, part *p) {
    *p = (part){p->number + 1, NULL, NULL, p->first_shape + p->shapes, 1, p->first_prim + p->prims};
    if (p->number < scene->grid_count) {
        p->grid = &scene->grids[p->number];
        p->shapes = p->prims = p->grid->grid.values.ndim == 4 ? p->grid->grid.values.shape[0] : 1;
    } else if (p->number < part_count(scene)) {
        p->cloud = scene->clouds[p->number - scene->grid_count];
        p->prims = p->cloud->count;
    }
    return p->grid || p->cloud;
}

static uint64_t clouds_version(const rg_mixed_scene *scene) {
    uint64_t version = 0;
    for (int32_t k = 0; k < scene->cloud_count; k++)
        version = (version + scene->clouds[k]->version) * UINT64_C(0x9e3779b97f4a7c15);
    return version;
}

static rg_mixed_record record_of(const rg_hits *hits) {
    rg_mixed_record record;
    memcpy(&record, hits, sizeof record);
    return record;
}

/* Temporaries for t and the fields that `wanted` has. */
static rg_mixed_record take_record(rg_steps *s, rg_mixed_record wanted) {
    static const char *const shapes[] = {"N", "N", "N", "N", "N,3", "N,3", "N,3", "N,3", "N,2"};
    rg_array fields[HIT_UV + 1];
    memcpy(fields, &wanted, sizeof fields);
    for (int k = HIT_T; k <= HIT_UV; k++)
        if (k == HIT_T || fields[k].dtype)
            fields[k] =
                rg_take_rows(s, k == HIT_T || k >= HIT_P ? s->precision : RG_INT32, shapes[k]);
    memcpy(&wanted, fields, sizeof fields);
    return wanted;
}

/* Temporaries for the part's t, and its other continuous fields that `wanted` needs. */
static rg_part_hits take_part_hits(rg_steps *s, const part *p, rg_mixed_record wanted) {
    rg_part_hits hits = {rg_take_rows(s, s->precision, "N")};
    if (wanted.p.dtype)
        hits.p = rg_take_rows(s, s->precision, "N,3");
    if (wanted.geo_n.dtype || wanted.n.dtype)
        hits.n = rg_take_rows(s, s->precision, "N,3");
    if (wanted.uv.dtype && p->cloud)
        hits.uv = rg_take_rows(s, s->precision, "N,2");
    return hits;
}

static void connect_grid(rg_sdf_rays *arrays, const rg_part_hits *hits) {
    arrays->t = hits->t;
    arrays->grid_id = hits->id;
    arrays->hit_position = hits->p;
    arrays->normal = hits->n;
}

static void connect_cloud(rg_surfel_hits *arrays, const rg_part_hits *hits) {
    arrays->t = hits->t;
    arrays->surfel_id = hits->id;
    arrays->p = hits->p;
    arrays->n = hits->n;
    arrays->local_uv = hits->uv;
}

/* ---- Forward ---- */

static rg_status merge_part(rg_steps *s, const part *p, const rg_mixed_hits *out,
                            rg_mixed_merge *merge) {
    rg_rays rays;
    RG_TRY(rg_limit_rays(s, merge->before.t, p->grid != NULL, &rays));
    merge->part = take_part_hits(s, p, merge->after);
    merge->part.id = rg_take_rows(s, RG_INT32, "N");
    merge->won = rg_take_rows(s, RG_BOOL, "N");
    merge->first_shape_id = (double)p->first_shape;
    merge->first_prim_id = (double)p->first_prim;
    rg_array cell = rg_take_like(s, out->cell);
    if (p->grid) {
        rg_sdf_rays arrays = rg_rays_in_grid(p->grid, &rays);
        connect_grid(&arrays, &merge->part);
        arrays.cell = cell;
        merge->part.directions = rays.directions;
        RG_STEP(s, rg_sdf_intersect(&arrays, &s->context));
    } else {
        rg_surfel_hits arrays = {rays};
        connect_cloud(&arrays, &merge->part);
        RG_STEP(s, rg_surfel_cloud_intersect(p->cloud, &arrays, &s->context));
    }
    RG_STEP(s, rg_run_typed(&rg_op_mixed_merge, RG_FORWARD, NULL, merge, merge, &s->context));
    if (p->grid) {
        const uint8_t *won = p->number ? merge->won.data : NULL; /* the first writes every row */
        rg_copy_winners(out->cell, cell, won, &s->arena);
        rg_copy_winners(out->found_t, merge->part.t, won, &s->arena);
    }
    return RG_OK;
}

static rg_status merge_parts(rg_steps *s, rg_mixed_hits *out) {
    int64_t parts = part_count(s->scene);
    if (!parts)
        return rg_count_step(
            s, rg_scene_intersect(s->scene->meshes, s->rays, &out->hits, &s->context));
    rg_mixed_record wanted = record_of(&out->hits), records[2] = {take_record(s, wanted)};
    rg_hits faces = {0};
    memcpy(&faces, &records[0], sizeof records[0]);
    RG_STEP(s, rg_scene_intersect(s->scene->meshes, s->rays, &faces, &s->context));
    out->hits.version = faces.version;
    if (out->cell.dtype)
        RG_TRY(rg_check_rows(s, &out->cell, "cell", RG_INT32));
    if (out->found_t.dtype)
        RG_TRY(rg_check_rows(s, &out->found_t, "found_t", s->precision));
    if (parts > 1)
        records[1] = take_record(s, wanted);
    part p;
    RG_TRY(meshes_as_part(s->scene, &p));
    for (size_t mark = s->arena.used; next_part(s->scene, &p); s->arena.used = mark) {
        bool last = p.number == parts - 1;
        rg_mixed_merge merge = {records[p.number % 2],
                                .after = last ? wanted : records[1 - p.number % 2],
                                .valid = last ? out->hits.valid : RG_NO_ARRAY};
        RG_TRY(merge_part(s, &p, out, &merge));
    }
    return RG_OK;
}

static rg_status intersect(rg_steps *s, void *arguments) {
    rg_mixed_hits *out = &((query *)arguments)->hits;
    RG_TRY(merge_parts(s, out));
    rg_vouch_for(s, &out->hits, offsetof(rg_hits, version));
    if (s->scene->grid_count)
        rg_vouch_for(s, (rg_array[]){out->cell, out->found_t}, sizeof(rg_array[2]));
    return RG_OK;
}

rg_status rg_mixed_scene_intersect(const rg_mixed_scene *scene, const rg_rays *rays,
                                   rg_mixed_hits *hits, rg_context *context) {
    RG_REQUIRE(hits);
    query q = {RG_FORWARD, *hits};
    RG_TRY(rg_run_steps(scene, rays, intersect, &q, context));
    if (!context || !context->measure) {
        hits->hits.version = q.hits.hits.version;
        hits->clouds_version = clouds_version(scene);
    }
    return RG_OK;
}

/* ---- Derivatives ---- */

/* A grid's ids are its cells. */
static rg_winners winners_of(const query *q, const part *p) {
    const rg_hits *hits = &q->hits.hits;
    rg_winners w = {hits->shape_id.data, hits->global_prim_id.data,
                    p->first_shape,      p->shapes,
                    p->first_prim,       p->prims};
    if (p->grid) {
        w.ids = q->hits.cell.data;
        w.first_id = 0;
        w.id_count = rg_element_count(&p->grid->grid.values);
    }
    return w;
}

static rg_array take_winners(rg_steps *s, rg_winners winners, void *won) {
    rg_array own = rg_take_rows(s, RG_INT32, "N");
    winners.own_ids = own.data;
    winners.won = won;
    rg_list_winners(&winners, rg_dim(&s->dims, 'N'), &s->arena);
    return own;
}

static rg_status differentiate_meshes(rg_steps *s, const query *q, const part *p) {
    const rg_hits *hits = &q->hits.hits;
    rg_winners shapes = winners_of(q, p);
    shapes.ids = shapes.shapes;
    rg_hits own = {.shape_id = take_winners(s, shapes, NULL),
                   .global_prim_id = take_winners(s, winners_of(q, p), NULL),
                   .version = hits->version};
    const rg_scene *meshes = s->scene->meshes;
    const rg_scene_derivatives *inputs = &q->inputs->scene;
    return rg_count_step(
        s, q->pass == RG_VJP
               ? rg_scene_intersect_vjp(meshes, s->rays, &own, q->outputs, inputs, &s->context)
               : rg_scene_intersect_jvp(meshes, s->rays, &own, inputs, q->outputs, &s->context));
}

/* Between the derivatives of the part's own hits and those of its inputs. */
static rg_status differentiate_search(rg_steps *s, const query *q, const part *p, rg_array winners,
                                      const rg_rays *rays, const rg_part_hits *hits) {
    if (p->grid) {
        rg_sdf_rays arrays = rg_rays_in_grid(p->grid, s->rays);
        rg_sdf_rays rates = {.origins = rays->origins, .directions = rays->directions};
        arrays.cell = winners;
        arrays.found_t = q->hits.found_t;
        if (q->inputs->grids)
            rates.grid = q->inputs->grids[p->number];
        connect_grid(&rates, hits);
        return (q->pass == RG_VJP ? rg_sdf_intersect_vjp : rg_sdf_intersect_jvp)(&arrays, &rates,
                                                                                 &s->context);
    }
    rg_surfel_hits arrays = {*s->rays, .surfel_id = winners}, rates = {*rays};
    if (q->inputs->clouds)
        rates.surfels = q->inputs->clouds[p->number - s->scene->grid_count];
    connect_cloud(&rates, hits);
    return (q->pass == RG_VJP ? rg_surfel_cloud_intersect_vjp : rg_surfel_cloud_intersect_jvp)(
        p->cloud, &arrays, &rates, &s->context);
}

static rg_status differentiate_part(rg_steps *s, const query *q, const part *p) {
    const rg_scene_derivatives *inputs = &q->inputs->scene;
    rg_mixed_record outputs = record_of(q->outputs);
    /* Of the part's values, the merge's derivatives read only a grid's distance. */
    rg_mixed_merge merge = {.part = take_part_hits(s, p, outputs),
                            .won = rg_take_rows(s, RG_BOOL, "N")};
    rg_mixed_merge rates = {.part = take_part_hits(s, p, outputs), .after = outputs};
    rg_array winners = merge.part.id = take_winners(s, winners_of(q, p), merge.won.data);
    if (p->grid) {
        merge.part.t = q->hits.found_t;
        merge.part.directions = s->rays->directions;
    }
    if (q->pass == RG_VJP) {
        rg_rays rays = {rg_take_like(s, inputs->origins), rg_take_like(s, inputs->directions)};
        rates.part.directions = rg_take_like(s, p->grid ? inputs->directions : RG_NO_ARRAY);
        RG_STEP(s, rg_run_typed(&rg_op_mixed_merge, RG_VJP, NULL, &merge, &rates, &s->context));
        RG_STEP(s, differentiate_search(s, q, p, winners, &rays, &rates.part));
        rg_add_temporary(s, inputs->origins, rays.origins);
        rg_add_temporary(s, inputs->directions, rays.directions);
        rg_add_temporary(s, p->grid ? inputs->directions : RG_NO_ARRAY, rates.part.directions);
        return RG_OK;
    }
    rates.part.directions = p->grid ? inputs->directions : RG_NO_ARRAY;
    outputs.barycentric = RG_NO_ARRAY;
    rates.after = take_record(s, outputs);
    rg_rays rays = {inputs->origins, inputs->directions};
    RG_STEP(s, differentiate_search(s, q, p, winners, &rays, &rates.part));
    RG_STEP(s, rg_run_typed(&rg_op_mixed_merge, RG_JVP, NULL, &merge, &rates, &s->context));
    rg_add_temporary(s, outputs.t, rates.after.t);
    rg_add_temporary(s, outputs.p, rates.after.p);
    rg_add_temporary(s, outputs.geo_n, rates.after.geo_n);
    rg_add_temporary(s, outputs.n, rates.after.n);
    rg_add_temporary(s, outputs.uv, rates.after.uv);
    return RG_OK;
}

/* Each saved id must be one of its own part's. The host checks before anything is written. */
static rg_status check_winners(rg_steps *s, const query *q, const part *p) {
    rg_winners winners = winners_of(q, p);
    if (!s->arena.queue && (!s->arena.measuring || rg_is_measured_only(winners.shapes)))
        return RG_OK;
    return rg_check_winners(&winners, rg_dim(&s->dims, 'N'), p->grid ? "cell" : "global_prim_id",
                            &s->arena);
}

static rg_status differentiate(rg_steps *s, void *arguments) {
    const query *q = arguments;
    if (q->hits.clouds_version && q->hits.clouds_version != clouds_version(s->scene))
        return RG_FAIL(RG_INVALID_STATE, "these hits are from other clouds; query the scene again");
    part p;
    RG_TRY(meshes_as_part(s->scene, &p));
    size_t mark = s->arena.used;
    RG_TRY(differentiate_meshes(s, q, &p));
    RG_TRY(rg_check_rows(s, &q->hits.hits.shape_id, "shape_id", RG_INT32));
    RG_TRY(rg_check_rows(s, &q->hits.hits.global_prim_id, "global_prim_id", RG_INT32));
    if (s->scene->grid_count) {
        RG_TRY(rg_check_rows(s, &q->hits.cell, "cell", RG_INT32));
        RG_TRY(rg_check_rows(s, &q->hits.found_t, "found_t", s->precision));
    }
    RG_TRY(check_winners(s, q, &p));
    for (s->arena.used = mark; next_part(s->scene, &p); s->arena.used = mark) {
        RG_TRY(differentiate_part(s, q, &p));
        RG_TRY(check_winners(s, q, &p));
    }
    if (q->pass == RG_JVP)
        rg_vouch_for(s, q->outputs, offsetof(rg_hits, version));
    else
        rg_vouch_for_inputs(s, q->inputs);
    return RG_OK;
}

rg_status rg_mixed_scene_intersect_vjp(const rg_mixed_scene *scene, const rg_rays *rays,
                                       const rg_mixed_hits *hits, const rg_hits *hit_gradients,
                                       const rg_mixed_derivatives *gradients, rg_context *context) {
    RG_REQUIRE(hits);
    RG_REQUIRE(gradients);
    return rg_run_steps(scene, rays, differentiate,
                        &(query){RG_VJP, *hits, gradients, hit_gradients}, context);
}

rg_status rg_mixed_scene_intersect_jvp(const rg_mixed_scene *scene, const rg_rays *rays,
                                       const rg_mixed_hits *hits,
                                       const rg_mixed_derivatives *tangents,
                                       const rg_hits *hit_tangents, rg_context *context) {
    RG_REQUIRE(hits);
    RG_REQUIRE(tangents);
    return rg_run_steps(scene, rays, differentiate, &(query){RG_JVP, *hits, tangents, hit_tangents},
                        context);
}
