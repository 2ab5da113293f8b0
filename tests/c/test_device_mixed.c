/* Every query of a mixed scene on a CUDA device, against the host. */
#include "example.h"

enum { RAYS = 150, SURFELS = 30, CLOUDS = 3, SIDE = 5, MOST_RESULTS = 192 };

/* Made from one seed on either device. */
typedef struct world {
    int32_t device;
    rg_dtype precision;
    rg_scene *meshes;
    rg_mixed_grid grids[2];
    rg_surfel_cloud *clouds[CLOUDS];
    rg_mixed_scene scene;
    rg_rays rays;
    rg_context context;
    rg_array results[MOST_RESULTS];
    int result_count;
} world;

#define SHAPED(dtype, ...)                                                                         \
    ((rg_array){NULL, dtype, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define REALS(w, low, high, ...) input(w, SHAPED((w)->precision, __VA_ARGS__), low, high)

static rg_array input(const world *w, rg_array like, double low, double high) {
    return copy_to(w->device, filled(rg_on_device(RG_CPU, like), low, high));
}

static rg_array result(world *w, rg_array like) {
    CHECK(w->result_count < MOST_RESULTS);
    return w->results[w->result_count++] = input(w, like, 7, 8);
}

/* A derivative, which the call writes or else reads. */
static rg_array rate(world *w, bool written, rg_array like) {
    return written ? result(w, like) : input(w, like, -1, 1);
}

static rg_sdf_grid random_balls(const world *w, int count) {
    rg_array values = filled(SHAPED(w->precision, count, SIDE, SIDE, SIDE), 0, 0);
    for (int i = 0; i < count * 125; i++)
        rg_write_real(values.data, w->precision, i,
                      hypot(hypot(i / 25 % 5 - 2, i / 5 % 5 - 2), i % 5 - 2) / 4 -
                          uniform(0.35, 0.4));
    rg_sdf_grid grid = {copy_to(w->device, values)};
    grid.position = REALS(w, -0.9, 0.9, count, 3);
    grid.rotation = REALS(w, -1, 1, count, 4);
    grid.scale = REALS(w, 1, 1.2, count, 3);
    return grid;
}

static rg_surfels surfel_rates(world *w, bool written) {
    rg_array arrays[4];
    for (int k = 0; k < 4; k++)
        arrays[k] = rate(w, written, (rg_array){NULL, w->precision, k < 3 ? 2 : 1, {SURFELS, 3}});
    return (rg_surfels){arrays[0], arrays[1], arrays[2], arrays[3]};
}

static world *make_world(int32_t device, rg_dtype precision, int grids, int clouds) {
    seed_from("the same for both");
    world *w = NEW(world, 1);
    *w = (world){device, precision};
    rg_mesh mesh = icosphere(0, precision);
    for (int i = 0; i < 36; i++)
        rg_write_real(mesh.vertices.data, precision, i,
                      rg_read_real(mesh.vertices.data, precision, i) / 2);
    scene_device = device;
    w->meshes = scene_of(&mesh);
    scene_device = RG_CPU;
    w->grids[0] = (rg_mixed_grid){random_balls(w, 2), RG_SDF_SPHERE_TRACING, false};
    w->grids[1] = (rg_mixed_grid){random_balls(w, 1), RG_SDF_EXACT, true};
    rg_surfel_options options = rg_default_surfel_options();
    for (int k = 0; k < CLOUDS; k++) {
        rg_surfels surfels = {REALS(w, -1, 1, SURFELS, 3)};
        surfels.tangent_u = REALS(w, -0.1, 0.1, SURFELS, 3);
        surfels.tangent_v = REALS(w, -0.1, 0.1, SURFELS, 3);
        surfels.opacity = REALS(w, 0.1, 0.9, SURFELS);
        options.max_candidate_hits = k % 2;
        OK(rg_surfel_cloud_create(&surfels, &options, &w->clouds[k]));
    }
    w->scene = (rg_mixed_scene){w->meshes, w->grids, grids,
                                (const rg_surfel_cloud *const *)w->clouds, clouds};
    w->rays.origins = REALS(w, -1.2, 1.2, RAYS, 3);
    w->rays.directions = REALS(w, -1, 1, RAYS, 3);
    w->rays.tmin = REALS(w, 0, 0.1, RAYS);
    w->rays.tmax = REALS(w, 1, 5, RAYS);
    w->rays.active = input(w, SHAPED(RG_BOOL, RAYS), 0, 1);
    if (device != RG_CPU)
        OK(rg_deferred_error_create(device, &w->context.deferred));
    /* The emulator keeps any handle's work apart; a real device would need a stream made. */
    w->context.stream = emulator() ? w : NULL;
    return w;
}

static void destroy(world *w) {
    rg_scene_destroy(w->meshes);
    for (int k = 0; k < CLOUDS; k++)
        rg_surfel_cloud_destroy(w->clouds[k]);
    rg_deferred_error_destroy(w->device, w->context.deferred);
}

static rg_context *measuring(world *w) {
    w->context.measure = true;
    return &w->context;
}

static rg_context *as_measured(world *w) {
    w->context.measure = false;
    w->context.workspace_size = w->context.workspace_needed;
    rg_array bytes = input(w, SHAPED(RG_BOOL, (int64_t)w->context.workspace_size + 1), 0, 1);
    w->context.workspace = (char *)bytes.data + 1;
    if (w->device != RG_CPU && emulator())
        emulator()->begin_capture(w->context.stream);
    seed_from("whatever the workspace's size");
    return &w->context;
}

/* A captured query may neither wait nor allocate, and only its own stream's work is replayed. */
static void finish_query(const world *w) {
    if (w->device != RG_CPU && emulator()) {
        emulator()->end_capture();
        emulator()->replay();
    }
    OK(rg_device_wait(w->device));
}

#define QUERY(w, function, ...)                                                                    \
    (OK(function(&(w)->scene, __VA_ARGS__, measuring(w))),                                         \
     OK(function(&(w)->scene, __VA_ARGS__, as_measured(w))), finish_query(w))

static rg_hits hit_rates(world *w, bool written) {
    rg_hits hits = {rate(w, written, SHAPED(w->precision, RAYS))};
    rg_array *vectors[] = {&hits.p, &hits.barycentric, &hits.geo_n, &hits.n, &hits.uv};
    for (int k = 0; k < 5; k++)
        *vectors[k] = rate(w, written, SHAPED(w->precision, RAYS, k < 4 ? 3 : 2));
    return hits;
}

static rg_mixed_hits intersect(world *w) {
    rg_mixed_hits hits = {hit_rates(w, true)};
    hits.hits.shape_id = result(w, SHAPED(RG_INT32, RAYS));
    hits.hits.prim_id = result(w, SHAPED(RG_INT32, RAYS));
    hits.hits.global_prim_id = result(w, SHAPED(RG_INT32, RAYS));
    hits.hits.valid = result(w, SHAPED(RG_BOOL, RAYS));
    if (w->scene.grid_count) {
        hits.cell = result(w, SHAPED(RG_INT32, RAYS));
        hits.found_t = result(w, hits.hits.t);
    }
    QUERY(w, rg_mixed_scene_intersect, &w->rays, &hits);
    return hits;
}

static rg_mixed_derivatives input_rates(world *w, bool reverse) {
    rg_sdf_grid *grids = NEW(rg_sdf_grid, 2);
    rg_surfels *clouds = NEW(rg_surfels, CLOUDS);
    for (int k = 0; k < w->scene.grid_count; k++) {
        grids[k].values = rate(w, reverse, w->grids[k].grid.values);
        grids[k].position = rate(w, reverse, w->grids[k].grid.position);
        grids[k].rotation = rate(w, reverse, w->grids[k].grid.rotation);
        grids[k].scale = rate(w, reverse, w->grids[k].grid.scale);
    }
    for (int k = 0; k < w->scene.cloud_count; k++)
        clouds[k] = surfel_rates(w, reverse);
    rg_mixed_derivatives inputs = {{rate(w, reverse, w->rays.origins)}, grids, clouds};
    inputs.scene.directions = rate(w, reverse, w->rays.directions);
    inputs.scene.vertices = rate(w, reverse, SHAPED(w->precision, 12, 3));
    return inputs;
}

static void differentiate_hits(world *w, const rg_mixed_hits *hits, bool reverse) {
    rg_mixed_derivatives inputs = input_rates(w, reverse);
    rg_hits outputs = hit_rates(w, !reverse);
    if (reverse)
        QUERY(w, rg_mixed_scene_intersect_vjp, &w->rays, hits, &outputs, &inputs);
    else
        QUERY(w, rg_mixed_scene_intersect_jvp, &w->rays, hits, &inputs, &outputs);
}

static void differentiate_light(world *w, bool reverse) {
    rg_surfels clouds[CLOUDS];
    for (int k = 0; k < w->scene.cloud_count; k++)
        clouds[k] = surfel_rates(w, reverse);
    rg_transmittance_derivatives rates = {rate(w, reverse, w->rays.origins), .clouds = clouds};
    rates.directions = rate(w, reverse, w->rays.directions);
    rates.transmittance = rate(w, !reverse, SHAPED(w->precision, RAYS));
    if (reverse)
        QUERY(w, rg_mixed_scene_transmittance_vjp, &w->rays, &rates);
    else
        QUERY(w, rg_mixed_scene_transmittance_jvp, &w->rays, &rates);
}

static void reflect(world *w, rg_pass pass) {
    rg_reflections arrays = {w->rays, .max_bounces = 2, .trailing = 1};
    arrays.t = rate(w, pass != RG_VJP, SHAPED(w->precision, RAYS, 2));
    arrays.image_source = rate(w, pass != RG_VJP, SHAPED(w->precision, RAYS, 2, 3));
    arrays.trailing_dir = rate(w, pass != RG_VJP, w->rays.origins);
    if (pass == RG_FORWARD) {
        arrays.valid = result(w, SHAPED(RG_BOOL, RAYS, 2));
        arrays.trailing_prim = result(w, SHAPED(RG_INT32, RAYS));
        QUERY(w, rg_mixed_scene_trace_reflections, &arrays);
        return;
    }
    rg_mixed_derivatives inputs = input_rates(w, pass == RG_VJP);
    if (pass == RG_VJP)
        QUERY(w, rg_mixed_scene_trace_reflections_vjp, &arrays, &arrays, &inputs);
    else
        QUERY(w, rg_mixed_scene_trace_reflections_jvp, &arrays, &inputs, &arrays);
}

static void query_rays(world *w, const rg_mixed_hits *hits) {
    rg_array blocked = result(w, w->rays.active), truncated = result(w, w->rays.active);
    rg_array light = result(w, w->rays.tmax);
    QUERY(w, rg_mixed_scene_shadow_test, &w->rays, blocked);
    QUERY(w, rg_mixed_scene_transmittance, &w->rays, light, truncated);
    for (int reverse = 0; reverse < 2; reverse++) {
        differentiate_hits(w, hits, reverse);
        differentiate_light(w, reverse);
    }
    for (rg_pass pass = RG_FORWARD; pass <= RG_JVP; pass++)
        reflect(w, pass);
}

static void small_scenes_of_every_mix_give_the_hosts_bits(void) {
    for (int parts = 0; parts < 3 * (CLOUDS + 1); parts++) {
        world *both[2];
        for (int device = 0; device < 2; device++) {
            world *w = both[device] =
                make_world(device, parts % 2 ? RG_FLOAT32 : RG_FLOAT64, parts % 3, parts / 3);
            rg_mixed_hits hits = intersect(w);
            query_rays(w, &hits);
            rg_visibility segments = {w->rays.origins, w->rays.directions, .active = w->rays.active,
                                      .visible = result(w, w->rays.active)};
            QUERY(w, rg_mixed_scene_visible, &segments);
            const int32_t *shapes = copy_to(RG_CPU, hits.hits.shape_id).data;
            unsigned winners = 0;
            for (int i = 0; i < RAYS; i++)
                winners |= 1U << (shapes[i] + 1);
            CHECK(__builtin_popcount(winners) == 2 + parts / 3 + (parts % 3 ? parts % 3 + 1 : 0));
        }
        OK(rg_deferred_error_take(both[1]->context.deferred));
        for (int k = 0; k < both[0]->result_count; k++) {
            SUBJECT("%d grids, %d clouds, result %d", parts % 3, parts / 3, k);
            rg_array fetched = copy_to(RG_CPU, both[1]->results[k]);
            CHECK(are_same(&both[0]->results[k], &fetched));
        }
        destroy(both[0]);
        destroy(both[1]);
        free_copies();
    }
}

static void check_refused(world *w, const char *words) {
    FAILS(rg_deferred_error_take(w->context.deferred), RG_INVALID_ARGUMENT, words);
    CHECK(w->result_count);
    for (int k = 0; k < w->result_count; k++) {
        SUBJECT("%s, result %d", words, k);
        rg_array fetched = copy_to(RG_CPU, w->results[k]);
        for (size_t i = 0; i < rg_array_bytes(&fetched); i++)
            CHECK(((const uint8_t *)fetched.data)[i] == (fetched.dtype == RG_BOOL ? 0 : 0xff));
    }
    w->result_count = 0;
}

static void a_small_refusal_in_any_step_spoils_every_result(void) {
    for (int parts = 0; parts < 2; parts++) {
        world *w = make_world(RG_CUDA(0), RG_FLOAT32, 2 * parts, CLOUDS * parts);
        rg_mixed_hits hits = intersect(w);
        rg_array tmin = w->rays.tmin;
        w->result_count = 0;
        w->rays.tmin = REALS(w, -0.01, 0.1, RAYS);
        (void)intersect(w);
        query_rays(w, &hits);
        check_refused(w, "tmin must not be negative");

        w->rays.tmin = tmin;
        if (parts) { /* a face as the last cloud's winner, which only the query itself can see */
            hits.hits.shape_id = input(w, hits.hits.shape_id, 6, 6);
            hits.hits.global_prim_id =
                input(w, hits.hits.shape_id, 22 + 2 * SURFELS, 22 + 2 * SURFELS);
            differentiate_hits(w, &hits, true);
            differentiate_hits(w, &hits, false);
            check_refused(w, "global_prim_id does not fit");
        }
        (void)intersect(w);
        OK(rg_deferred_error_take(w->context.deferred));
        destroy(w);
        free_copies();
    }
}

static void small_parts_on_another_device_are_named(void) {
    world *w = make_world(RG_CUDA(0), RG_FLOAT32, 2, CLOUDS);
    world *host = make_world(RG_CPU, RG_FLOAT32, 2, CLOUDS);
    rg_array blocked = result(w, w->rays.active);
    for (int k = 0; k < 3; k++) {
        rg_mixed_scene scene = w->scene;
        scene.meshes = k == 0 ? host->meshes : scene.meshes;
        scene.grids = k == 1 ? host->grids : scene.grids;
        scene.clouds = k == 2 ? host->scene.clouds : scene.clouds;
        FAILS(rg_mixed_scene_shadow_test(&scene, &w->rays, blocked, measuring(w)),
              RG_INVALID_ARGUMENT, "but this call needs it on");
    }
    destroy(w);
    destroy(host);
    free_copies();
}

void run_tests(void) {
    require_device();
    RUN(small_scenes_of_every_mix_give_the_hosts_bits);
    RUN(a_small_refusal_in_any_step_spoils_every_result);
    RUN(small_parts_on_another_device_are_named);
    CHECK(!emulator() || !emulator()->live_blocks);
}
