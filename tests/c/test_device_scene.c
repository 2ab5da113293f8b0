/* Radix trees and their walks against the host's tuned searches, on awkward scenes. */
#include "base/device.h"
#include "soups.h"
#include "twins.h"

enum { BLOCKED = 5 };

static int count_true(rg_array flags) {
    int count = 0;
    for (int64_t i = 0; i < rg_element_count(&flags); i++)
        count += ((const bool *)flags.data)[i];
    return count;
}

static rg_array reals(rg_dtype precision, const float *values, int64_t rows, int width,
                      double shift) {
    rg_array array = junk((rg_array){NULL, precision, 1 + (width > 1), {rows, width}});
    for (int64_t i = 0; i < rows * width; i++)
        rg_write_real(array.data, precision, i, values[i] + shift);
    return array;
}

/* `shift` moves a float64 scene and its queries far from 0. */
typedef struct setting {
    twins scenes;
    rg_dtype precision;
    double shift;
} setting;

static void compare_segments(setting s, rg_array starts, rg_array ends, int faces) {
    int64_t rows = starts.shape[0];
    rg_array ignored = filled((rg_array){NULL, RG_INT32, 2, {rows, 2}}, -1, faces);
    (void)check_alike(s.scenes, "visible", (rg_call){.arrays = {starts, ends}});
    (void)check_alike(s.scenes, "visible", (rg_call){.arrays = {starts, ends, ignored}});
    rg_array chains = {ends.data, s.precision, 3, {rows / 4, 4, 3}};
    (void)check_alike(s.scenes, "visible_chain", (rg_call){.arrays = {chains}});
    for (int inset = 0; inset < 2; inset++)
        (void)check_alike(s.scenes, "penetrate",
                          (rg_call){.options = {3 + inset, inset}, .arrays = {starts, ends}});
}

static void compare_nearness(setting s, rg_array points, rg_array directions, rg_array tmax) {
    rg_scene_info info;
    for (int32_t device = 0; device < 2; device++)
        OK(rg_scene_prepare(s.scenes.on[device], RG_EDGE_SEARCH | RG_WINDING));
    OK(rg_scene_get_info(s.scenes.on[0], &info));
    points.shape[0] = directions.shape[0] = tmax.shape[0] = points.shape[0] / 8;
    rg_array shapes =
        filled((rg_array){NULL, RG_INT32, 1, {points.shape[0]}}, 0, (double)info.shape_count);
    for (int trial = 0; trial < 2; trial++) {
        rg_call call = {.options = {1}, .arrays = {points, trial ? shapes : RG_NO_ARRAY}};
        (void)check_alike(s.scenes, "closest_point", call);
        call.options[0] = trial || points.shape[0] * info.face_count < 20000;
        (void)check_alike(s.scenes, "winding_number", call);
        call = (rg_call){.options = {trial ? 35 : 1}, .arrays = {points}};
        (void)check_alike(s.scenes, "nearest_edges", call);
        call = (rg_call){.options = {trial ? 1 : 3}, .arrays = {points, directions, tmax}};
        (void)check_alike(s.scenes, "nearest_edges", call);
    }
    (void)check_alike(s.scenes, "sample_secondary_edges",
                      (rg_call){.options = {3, 7, RG_NO_CREASES}, .arrays = {points}});
}

static void compare_queries(setting s, soup targets, double distance) {
    ray_set set = aimed_rays(targets, 96 + 400 / SLOWDOWN, distance, 1);
    rg_array origins = reals(s.precision, set.origins, set.count, 3, s.shift);
    rg_array directions = reals(s.precision, set.directions, set.count, 3, 0);
    rg_array tmax = reals(s.precision, set.tmax, set.count, 1, 0);
    rg_call rays = {
        .arrays = {origins, directions, reals(s.precision, set.tmin, set.count, 1, 0), tmax}};
    (void)check_alike(s.scenes, "intersect", rays);
    CHECK(count_true(check_alike(s.scenes, "shadow_test", rays).arrays[BLOCKED]) > set.count / 8);
    for (int i = 0; i < 3 * set.count; i++) /* to the triangles, or as far again */
        set.directions[i] = set.origins[i] + set.directions[i] * (float)(1 + i / 3 % 2);
    rg_array ends = reals(s.precision, set.directions, set.count, 3, s.shift);
    compare_segments(s, origins, ends, targets.count);
    compare_nearness(s, ends, directions, tmax);
}

static setting setting_of(rg_mesh mesh, double shift) {
    setting s = {.precision = mesh.vertices.dtype, .shift = shift};
    for (scene_device = 1; scene_device >= 0; scene_device--) {
        rg_mesh placed = mesh;
        placed.vertices = copy_to(scene_device, mesh.vertices);
        s.scenes.on[scene_device] = scene_of(&placed);
    }
    scene_device = RG_CPU;
    return s;
}

static void destroy(setting s) {
    rg_scene_destroy(s.scenes.on[0]);
    rg_scene_destroy(s.scenes.on[1]);
    free_copies();
}

static void check_soup(soup triangles, double distance, double shift) {
    rg_mesh mesh = mesh_of(triangles);
    if (shift != 0)
        mesh.vertices =
            reals(RG_FLOAT64, triangles.corners, 3 * (int64_t)triangles.count, 3, shift);
    setting s = setting_of(mesh, shift);
    compare_queries(s, triangles, distance);
    destroy(s);
}

static void small_random_triangles_of_every_count(void) {
    for (int count = 1; count < 3000; count += count / 2 + 1) {
        SUBJECT("%d triangles", count);
        check_soup(random_soup(count, 0, 1, 0.4, 0.4), 2, count % 3 ? 0 : 5e6);
    }
}

static void slivers_ties_and_extreme_sizes(void) {
    check_soup(random_soup(1000, 0, 1, 1, 1e-6), 2, 0);
    check_soup(random_soup(500, 0, 1e-12, 3e-13, 3e-13), 1e-12, 0);
    check_soup(random_soup(500, 0, 1e16, 3e15, 3e15), 1e16, 0);
    check_soup(random_soup(500, 1e5, 1, 0.4, 0.4), 2, 0);
    check_soup(lattice_soup(), 4, 0);
    check_soup(lattice_soup(), 4, 1e7);
    check_soup(exponential_soup(), 1, 0);
}

static void coincident_triangles_have_equal_keys(void) {
    soup s = random_soup(700, 0, 1, 1, 1);
    for (int i = 9; i < 9 * s.count; i++)
        s.corners[i] = s.corners[i % 9];
    check_soup(s, 2, 0);
}

static void small_scenes_without_faces_are_missed(void) {
    setting s = setting_of(mesh_of(random_soup(0, 0, 1, 1, 1)), 0);
    float ray[] = {1, 1, 1};
    rg_call call = {.arrays = {RG_ARRAY(ray, 3), RG_ARRAY(ray, 3)}};
    CHECK(!count_true(check_alike(s.scenes, "shadow_test", call).arrays[BLOCKED]));
    (void)check_alike(s.scenes, "intersect", call);
    rg_array points = filled((rg_array){NULL, RG_FLOAT32, 2, {16, 3}}, 0, 1);
    compare_segments(s, points, points, -1);
    compare_nearness(s, points, points, filled((rg_array){NULL, RG_FLOAT32, 1, {16}}, 0, 1));
    destroy(s);
}

static void small_closed_meshes_with_seams_and_hidden_edges(void) {
    for (int trial = 0; trial < 4; trial++) {
        rg_mesh sphere = icosphere(2, RG_FLOAT32);
        rg_scene *whole = scene_of(&sphere);
        soup triangles = world_soup(whole);
        rg_scene_destroy(whole);
        rg_mesh mesh = trial % 2 ? mesh_of(triangles) : sphere;
        if (trial >= 2)
            mesh.vertices = reals(RG_FLOAT64, mesh.vertices.data, mesh.vertices.shape[0], 3, 1e6);
        mesh.faces.shape[0] -= trial == 3;
        triangles.count -= trial == 3;
        setting s = setting_of(mesh, trial >= 2 ? 1e6 : 0);
        compare_queries(s, triangles, 1);
        rg_scene_info info;
        OK(rg_scene_get_info(s.scenes.on[1], &info));
        rg_array shown = filled((rg_array){NULL, RG_BOOL, 1, {info.edge_count}}, 0, 1);
        memset(shown.data, 0, trial ? 100 : (size_t)info.edge_count);
        for (int32_t device = 0; device < 2; device++)
            OK(rg_scene_set_edge_mask(s.scenes.on[device], shown));
        compare_queries(s, triangles, 1);
        destroy(s);
    }
}

static setting setting_with_instances(void) {
    setting s = {.precision = RG_FLOAT32};
    for (scene_device = 1; scene_device >= 0; scene_device--) {
        seed_from("the same for both");
        s.scenes.on[scene_device] = scene_with_instances();
    }
    scene_device = RG_CPU;
    return s;
}

static void small_scenes_with_instances_through_many_edits(void) {
    static const int32_t soups[][2] = {{12, 10}, {13, 15}, {14, 20}, {26, 30}}; /* shape, faces */
    setting s = setting_with_instances();
    for (int step = 0; step < 12; step++) {
        SUBJECT("step %d", step);
        compare_queries(s, world_soup(s.scenes.on[0]), 3);
        rg_mesh moved = mesh_of(random_soup(soups[step % 4][1], 0, 1, 0.4, 0.4));
        rg_array transform = random_transform(step);
        for (int32_t device = 0; device < 2; device++) {
            rg_scene *scene = s.scenes.on[device];
            OK(rg_scene_update_mesh_vertices(scene, soups[step % 4][0],
                                             copy_to(step % 2 ? device : RG_CPU, moved.vertices)));
            if (step % 3 == 1)
                OK(rg_scene_set_mesh_transform(scene, step, transform, RG_LEFT));
            if (step % 5 == 4)
                OK(rg_scene_add_mesh(scene, &moved, NULL));
            OK(rg_scene_sync(scene));
        }
    }
    destroy(s);
}

static rg_scene_info move_corners(setting s, soup triangles, double noise) {
    for (int i = 0; i < 9 * triangles.count; i += 9)
        for (int axis = 0; axis < 3; axis++) {
            float step = (float)uniform(-noise, noise);
            for (int corner = 0; corner < 9; corner += 3)
                triangles.corners[i + corner + axis] += step;
        }
    for (int32_t device = 0; device < 2; device++) {
        OK(rg_scene_update_mesh_vertices(s.scenes.on[device], 0,
                                         copy_to(device, mesh_of(triangles).vertices)));
        OK(rg_scene_sync(s.scenes.on[device]));
    }
    compare_queries(s, triangles, 2);
    rg_scene_info info;
    OK(rg_scene_get_info(s.scenes.on[1], &info));
    return info;
}

static void trees_are_refitted_until_they_decay(void) {
    soup triangles = random_soup(3000, 0, 1, 0.1, 0.1);
    setting s = setting_of(mesh_of(triangles), 0);
    for (int step = 0; step < 3; step++) {
        rg_scene_info info = move_corners(s, triangles, 0.005);
        CHECK(info.trees_refitted == 1 && info.trees_built == 0);
    }
    CHECK(move_corners(s, triangles, 1).trees_built == 1);
    destroy(s);
}

static void bad_edits_of_a_small_scene_change_nothing(void) {
    soup triangles = random_soup(50, 0, 1, 0.4, 0.4), bad = random_soup(50, 0, 1, 0.4, 0.4);
    setting s = setting_of(mesh_of(triangles), 0);
    bad.corners[3 * 140 + 2] = 2e18F;
    bad.corners[3 * 100 + 1] = NAN;
    rg_mesh mesh = mesh_of(bad);
    mesh.vertices = copy_to(RG_CUDA(0), mesh.vertices);
    FAILS(rg_scene_update_mesh_vertices(s.scenes.on[1], 0, mesh.vertices), RG_INVALID_ARGUMENT,
          "vertices[100,1] is nan");
    FAILS(rg_scene_add_mesh(s.scenes.on[0], &mesh, NULL), RG_INVALID_ARGUMENT,
          "vertices is on cuda:0, but the scene is on the CPU");
    mesh.faces = copy_to(RG_CUDA(0), mesh.faces);
    FAILS(rg_scene_add_mesh(s.scenes.on[1], &mesh, NULL), RG_INVALID_ARGUMENT,
          "faces is on cuda:0");
    rg_scene *scene;
    FAILS(rg_scene_create(&(rg_scene_options){.device = RG_CUDA(99)}, &scene), RG_DEVICE_ERROR,
          "there is no cuda:99");
    compare_queries(s, triangles, 2);
    destroy(s);
}

typedef struct budget {
    int calls, failing_call, blocks;
    char *pool;
    size_t used;
} budget;

static void *allocate_from(void *user, int32_t device, size_t bytes) {
    budget *b = user;
    CHECK(device == RG_CUDA(0));
    if (b->calls++ == b->failing_call)
        return NULL;
    b->blocks++;
    size_t first = b->used;
    b->used += (bytes + 255) / 256 * 256;
    return b->pool + first;
}

static void release_to(void *user, int32_t device, void *block) {
    CHECK(device == RG_CUDA(0) && block);
    ((budget *)user)->blocks--;
}

#define RETRIED(call)                                                                              \
    do {                                                                                           \
        rg_status status = (call);                                                                 \
        CHECK(status == RG_OK || (status == RG_OUT_OF_MEMORY &&                                    \
                                  strstr(rg_last_error(), "cuda:0") && (call) == RG_OK));          \
    } while (0)

static void any_allocation_of_a_small_scene_may_fail(void) {
    enum { POOL_BYTES = 1 << 24 };
    const rg_provider *provider = rg_loaded_provider();
    soup triangles = random_soup(60, 0, 1, 0.4, 0.4);
    rg_mesh mesh = mesh_of(triangles);
    rg_array transform = random_transform(1);
    budget b = {.calls = 1};
    CHECK(!provider->allocate(0, POOL_BYTES, false, (void **)&b.pool));
    for (int failing = 0; failing <= b.calls; failing++) {
        b = (budget){0, failing, 0, b.pool};
        OK(rg_set_device_allocator(&(rg_allocator){allocate_from, release_to, &b}));
        setting s = {.precision = RG_FLOAT32};
        for (int32_t device = 0; device < 2; device++) {
            rg_scene *scene;
            OK(rg_scene_create(&(rg_scene_options){.device = device}, &scene));
            RETRIED(rg_scene_add_mesh(scene, &mesh, NULL));
            RETRIED(rg_scene_add_instance(scene, 0, transform, NULL));
            RETRIED(rg_scene_prepare(scene, RG_EDGE_SEARCH | RG_WINDING));
            s.scenes.on[device] = scene;
        }
        FAILS(rg_set_device_allocator(NULL), RG_INVALID_STATE, "still in use");
        int calls = b.calls;
        b.failing_call = -1;
        compare_queries(s, triangles, 2);
        destroy(s);
        CHECK(b.blocks == 0 && b.used <= POOL_BYTES && calls > 10);
        b.calls = calls;
    }
    OK(rg_set_device_allocator(NULL));
    CHECK(!provider->release(0, false, b.pool));
}

void run_tests(void) {
    require_device();
    RUN(small_random_triangles_of_every_count);
    RUN(slivers_ties_and_extreme_sizes);
    RUN(coincident_triangles_have_equal_keys);
    RUN(small_scenes_without_faces_are_missed);
    RUN(small_closed_meshes_with_seams_and_hidden_edges);
    RUN(small_scenes_with_instances_through_many_edits);
    RUN(trees_are_refitted_until_they_decay);
    RUN(bad_edits_of_a_small_scene_change_nothing);
    RUN(any_allocation_of_a_small_scene_may_fail);
    CHECK(!emulator() || !emulator()->live_blocks);
}
