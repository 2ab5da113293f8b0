/* A scene's states, updates and failures, through the typed C functions. */
#include "harness.h"

#include <pthread.h>

enum { RAYS = 2000 };

typedef struct probe {
    rg_rays rays;
    rg_hits hits;
} probe;

static probe new_probe(void) {
    float *values = NEW(float, 6 * RAYS);
    for (int i = 0; i < 6 * RAYS; i++)
        values[i] = (float)uniform(-1.5, 1.5);
    return (probe){{RG_ARRAY(values, RAYS, 3), RG_ARRAY(values + (ptrdiff_t)3 * RAYS, RAYS, 3)},
                   {.t = RG_ARRAY(NEW(float, RAYS), RAYS),
                    .shape_id = RG_ARRAY(NEW(int32_t, RAYS), RAYS),
                    .global_prim_id = RG_ARRAY(NEW(int32_t, RAYS), RAYS),
                    .n = RG_ARRAY(NEW(float, 3 * RAYS), RAYS, 3)}};
}

static void check_same_hits(const rg_scene *a, const rg_scene *b) {
    probe first = new_probe(), second = new_probe();
    OK(rg_scene_intersect(a, &first.rays, &first.hits, roomy_context()));
    OK(rg_scene_intersect(b, &first.rays, &second.hits, roomy_context()));
    CHECK(!memcmp(first.hits.t.data, second.hits.t.data, rg_array_bytes(&first.hits.t)));
    CHECK(!memcmp(first.hits.n.data, second.hits.n.data, rg_array_bytes(&first.hits.n)));
    CHECK(!memcmp(first.hits.global_prim_id.data, second.hits.global_prim_id.data,
                  sizeof(int32_t) * RAYS));
}

static rg_scene_info info_of(const rg_scene *scene) {
    rg_scene_info info;
    OK(rg_scene_get_info(scene, &info));
    return info;
}

static rg_array affine(float scale, float shift) {
    float m[16] = {scale, 0, 0, shift, 0, scale, 0, 0, 0, 0, scale, 0, 0, 0, 0, 1};
    return RG_ARRAY((float *)memcpy(NEW(float, 16), m, sizeof m), 4, 4);
}

static rg_mesh jittered(rg_mesh mesh, double amount) {
    float *moved = NEW(float, 3 * mesh.vertices.shape[0]);
    for (int64_t i = 0; i < 3 * mesh.vertices.shape[0]; i++)
        moved[i] = ((float *)mesh.vertices.data)[i] + (float)uniform(-amount, amount);
    mesh.vertices.data = moved;
    return mesh;
}

static void queries_need_a_synced_scene_and_derivatives_its_version(void) {
    rg_mesh mesh = icosphere(1, RG_FLOAT32);
    probe p = new_probe();
    rg_scene *scene;
    OK(rg_scene_create(NULL, &scene));
    FAILS(rg_scene_intersect(scene, &p.rays, &p.hits, NULL), RG_INVALID_STATE, "not built");
    OK(rg_scene_build(scene));
    OK(rg_scene_intersect(scene, &p.rays, &p.hits, roomy_context()));
    CHECK(((float *)p.hits.t.data)[0] == INFINITY && ((int32_t *)p.hits.shape_id.data)[0] == -1);
    OK(rg_scene_add_mesh(scene, &mesh, NULL));
    CHECK(!info_of(scene).is_ready);
    OK(rg_scene_sync(scene));
    FAILS(rg_scene_intersect(scene, &p.rays, &p.hits, NULL), RG_WORKSPACE_TOO_SMALL, "workspace");
    OK(rg_scene_intersect(scene, &p.rays, &p.hits, roomy_context()));

    rg_hits ones = {.t = RG_ARRAY(NEW(float, RAYS), RAYS)};
    rg_scene_derivatives gradients = {.vertices = jittered(mesh, 0).vertices};
    OK(rg_scene_intersect_vjp(scene, &p.rays, &p.hits, &ones, &gradients, roomy_context()));
    OK(rg_scene_update_mesh_vertices(scene, 0, mesh.vertices));
    CHECK(info_of(scene).has_pending_updates);
    FAILS(rg_scene_intersect(scene, &p.rays, &p.hits, NULL), RG_INVALID_STATE, "pending");
    OK(rg_scene_sync(scene));
    FAILS(rg_scene_intersect_vjp(scene, &p.rays, &p.hits, &ones, &gradients, roomy_context()),
          RG_INVALID_STATE, "has changed");
    p.hits.n = p.rays.origins;
    FAILS(rg_scene_intersect(scene, &p.rays, &p.hits, roomy_context()), RG_INVALID_ARGUMENT,
          "overlaps");
    FAILS(rg_scene_intersect(NULL, &p.rays, &p.hits, NULL), RG_INVALID_ARGUMENT, "scene is NULL");
    FAILS(rg_scene_intersect(scene, NULL, &p.hits, NULL), RG_INVALID_ARGUMENT, "rays is NULL");
    rg_scene_destroy(scene);
}

static void refused_edits_change_nothing(void) {
    rg_mesh mesh = icosphere(1, RG_FLOAT32), bad = jittered(mesh, 0);
    rg_scene *scene = scene_of(&mesh);
    OK(rg_scene_add_instance(scene, 0, affine(0.5F, 0), NULL));
    OK(rg_scene_sync(scene));
    uint64_t version = info_of(scene).version;
    ((float *)bad.vertices.data)[124] = NAN;
    FAILS(rg_scene_update_mesh_vertices(scene, 0, bad.vertices), RG_INVALID_ARGUMENT,
          "vertices[41,1]");
    FAILS(rg_scene_add_mesh(scene, &bad, NULL), RG_INVALID_ARGUMENT, "finite");
    bad = mesh;
    bad.vertices.shape[0]--;
    FAILS(rg_scene_update_mesh_vertices(scene, 0, bad.vertices), RG_INVALID_ARGUMENT, "[42,3]");
    FAILS(rg_scene_add_mesh(scene, &bad, NULL), RG_INVALID_ARGUMENT, "faces[");
    FAILS(rg_scene_update_mesh_vertices(scene, 1, mesh.vertices), RG_INVALID_ARGUMENT, "instance");
    FAILS(rg_scene_add_instance(scene, 1, affine(1, 0), NULL), RG_INVALID_ARGUMENT, "instance");
    FAILS(rg_scene_add_instance(scene, 2, affine(1, 0), NULL), RG_INVALID_ARGUMENT, "no shape 2");
    FAILS(rg_scene_set_mesh_transform(scene, 0, affine(0, 0), RG_LEFT), RG_INVALID_ARGUMENT,
          "singular");
    FAILS(rg_scene_append_mesh_transform(scene, 0, affine(1, 0), RG_WHOLE), RG_INVALID_ARGUMENT,
          "side");
    CHECK(info_of(scene).version == version && !info_of(scene).has_pending_updates);
    rg_scene_destroy(scene);
}

static void transform_factors_multiply_on_their_own_sides(void) {
    rg_mesh mesh = icosphere(1, RG_FLOAT32);
    mesh.to_world = affine(2, 1);
    rg_scene *scene = scene_of(&mesh);
    OK(rg_scene_set_mesh_transform(scene, 0, affine(9, 9), RG_LEFT));
    OK(rg_scene_set_mesh_transform(scene, 0, affine(0.5F, 0), RG_LEFT));
    OK(rg_scene_append_mesh_transform(scene, 0, affine(1, -1), RG_LEFT));
    OK(rg_scene_append_mesh_transform(scene, 0, affine(0.5F, 0), RG_RIGHT));
    OK(rg_scene_append_mesh_transform(scene, 0, affine(2, 2), RG_RIGHT));
    OK(rg_scene_sync(scene));
    CHECK(info_of(scene).trees_built == 0 && info_of(scene).trees_refitted == 0);
    mesh.to_world = affine(1, 0.5F); /* x -> ((2 x + 2) / 2 * 2 + 1) / 2 - 1 */
    rg_scene *expected = scene_of(&mesh);
    check_same_hits(scene, expected);
    rg_scene_destroy(scene);
    rg_scene_destroy(expected);
}

/* The largest mesh is past the size at which refitting prefetches. */
static void refits_equal_fresh_builds_on_every_level(void) {
    for (int level = 0; rg_simd_level_at(level); level++) {
        OK(rg_set_simd_level(rg_simd_level_at(level)));
        rg_mesh mesh = icosphere(level ? 4 : 7, RG_FLOAT32), moved = jittered(mesh, 0.002);
        rg_scene *scene = scene_of(&mesh), *fresh = scene_of(&moved);
        CHECK(info_of(scene).tree_bytes <= 80 * mesh.faces.shape[0]);
        OK(rg_scene_update_mesh_vertices(scene, 0, moved.vertices));
        OK(rg_scene_sync(scene));
        CHECK(info_of(scene).trees_refitted == 1 && info_of(scene).trees_built == 0);
        check_same_hits(scene, fresh);
        rg_scene_destroy(scene);
        rg_scene_destroy(fresh);
    }
}

static void a_scrambled_soup_is_rebuilt(void) {
    enum { COUNT = 3000 };
    float *corners = NEW(float, 9 * COUNT);
    int32_t *faces = NEW(int32_t, 3 * COUNT);
    rg_mesh mesh = {RG_ARRAY(corners, (int64_t)3 * COUNT, 3), RG_ARRAY(faces, COUNT, 3)};
    rg_scene *scene = NULL;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 9 * COUNT; i++) {
            corners[i] =
                (float)(i % 9 < 3 ? uniform(-1, 1) : corners[i - 3] + uniform(-0.03, 0.03));
            faces[i / 3] = i / 3;
        }
        scene = round ? scene : scene_of(&mesh);
    }
    OK(rg_scene_update_mesh_vertices(scene, 0, mesh.vertices));
    OK(rg_scene_sync(scene));
    CHECK(info_of(scene).trees_built == 1);
    rg_scene_destroy(scene);
}

static void a_small_mover_leaves_the_shared_tree_once(void) {
    rg_mesh large = icosphere(4, RG_FLOAT32), small = icosphere(1, RG_FLOAT32);
    rg_scene *scene = scene_of(&small);
    OK(rg_scene_add_mesh(scene, &large, NULL));
    OK(rg_scene_sync(scene));
    CHECK(info_of(scene).tree_count == 1);
    for (int round = 0; round < 2; round++) {
        small = jittered(small, 0.02);
        OK(rg_scene_update_mesh_vertices(scene, 0, small.vertices));
        OK(rg_scene_sync(scene));
        CHECK(info_of(scene).trees_built == (round ? 0 : 2) &&
              info_of(scene).trees_refitted == round);
    }
    rg_scene *fresh = scene_of(&small);
    OK(rg_scene_add_mesh(fresh, &large, NULL));
    OK(rg_scene_build(fresh));
    check_same_hits(scene, fresh);
    rg_scene_destroy(scene);
    rg_scene_destroy(fresh);
}

/* Repeats a call that ran out of memory, as a caller who has freed some would. */
#define RETRY(call)                                                                                \
    do {                                                                                           \
        rg_status first = (call);                                                                  \
        CHECK(first == RG_OK || (first == RG_OUT_OF_MEMORY && (call) == RG_OK));                   \
    } while (0)

static rg_scene *scene_with_a_history(const rg_mesh *meshes, rg_array transform) {
    rg_scene *scene;
    RETRY(rg_scene_create(NULL, &scene));
    for (int i = 0; i < 3; i++)
        RETRY(rg_scene_add_mesh(scene, &meshes[i], NULL));
    RETRY(rg_scene_build(scene));
    RETRY(rg_scene_add_instance(scene, 1, transform, NULL));
    RETRY(rg_scene_sync(scene));
    RETRY(rg_scene_update_mesh_vertices(scene, 0, meshes[1].vertices));
    RETRY(rg_scene_sync(scene));
    RETRY(rg_scene_build(scene));
    return scene;
}

static void any_failed_allocation_leaves_a_usable_scene(void) {
    rg_mesh base = icosphere(1, RG_FLOAT32);
    rg_mesh meshes[3] = {base, jittered(base, 0.3), icosphere(3, RG_FLOAT32)};
    rg_array transform = affine(0.5F, 1);
    long before = atomic_load(&allocator_calls);
    rg_scene *expected = scene_with_a_history(meshes, transform);
    for (long k = atomic_load(&allocator_calls) - before; k--;) {
        atomic_store(&failing_call, atomic_load(&allocator_calls) + k);
        rg_scene *scene = scene_with_a_history(meshes, transform);
        atomic_store(&failing_call, -1);
        check_same_hits(scene, expected);
        rg_scene_destroy(scene);
    }
    rg_scene_destroy(expected);
}

typedef struct reader {
    const rg_scene *scene;
    probe probe;
    const rg_hits *either; /* the hits of the two states that the scene alternates between */
    void *workspace;
} reader;

static void *read_repeatedly(void *data) {
    reader *r = data;
    for (int answers = 0; answers < 40;) {
        rg_status status = rg_scene_intersect(r->scene, &r->probe.rays, &r->probe.hits,
                                              &(rg_context){r->workspace, 1 << 20});
        CHECK(status == RG_OK || status == RG_INVALID_STATE);
        if (status != RG_OK)
            continue;
        const rg_array *n = &r->probe.hits.n;
        CHECK(!memcmp(n->data, r->either[0].n.data, rg_array_bytes(n)) ||
              !memcmp(n->data, r->either[1].n.data, rg_array_bytes(n)));
        answers++;
    }
    return NULL;
}

static void threads_query_while_another_updates(void) {
    rg_mesh meshes[2] = {icosphere(3, RG_FLOAT32)};
    meshes[1] = jittered(meshes[0], 0.05);
    rg_scene *scene = scene_of(&meshes[0]);
    rg_rays rays = new_probe().rays;
    rg_hits either[2] = {new_probe().hits, new_probe().hits};
    pthread_t threads[3];
    reader readers[3];
    for (int round = 0; round < 100; round++) {
        OK(rg_scene_update_mesh_vertices(scene, 0, meshes[round % 2].vertices));
        OK(round % 5 ? rg_scene_sync(scene) : rg_scene_build(scene));
        if (round < 2)
            OK(rg_scene_intersect(scene, &rays, &either[round], roomy_context()));
        for (int i = 0; i < 3 && round == 2; i++) {
            readers[i] = (reader){scene, {rays, new_probe().hits}, either, temporary(1 << 20)};
            CHECK(pthread_create(&threads[i], NULL, read_repeatedly, &readers[i]) == 0);
        }
    }
    for (int i = 0; i < 3; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    rg_scene_destroy(scene);
}

static bool stop_at_half(void *last, double fraction) {
    CHECK(fraction >= *(double *)last && fraction <= 1);
    *(double *)last = fraction;
    return fraction < 0.5;
}

static void progress_rises_and_can_cancel(void) {
    OK(rg_set_num_threads(1));
    rg_mesh mesh = icosphere(1, RG_FLOAT32);
    rg_scene *scene = scene_of(&mesh);
    probe p = new_probe();
    double last = 0;
    FAILS(rg_scene_shadow_test(scene, &p.rays, RG_ARRAY(NEW(bool, RAYS), RAYS),
                               &(rg_context){.progress = stop_at_half, .user = &last}),
          RG_CANCELLED, "cancelled");
    CHECK(last >= 0.5 && last < 0.8);
    rg_scene_destroy(scene);
}

/* The generic tests go through the table; this checks that the typed structs line up with it. */
static void typed_functions_reach_the_right_arrays(void) {
    rg_context *context = roomy_context();
    double eye[3] = {0, 0, 3}, target[3] = {0}, up[3] = {0, 1, 0}, pose[16],
           lens[4] = {1, 1, 0.5, 0.5};
    double origin[3], direction[3], t, p[3], weights[3], rate, start[3], heading[3];
    OK(rg_camera_look_at(
        &(rg_look_at){RG_ARRAY(eye, 3), RG_ARRAY(target, 3), RG_ARRAY(up, 3), RG_ARRAY(pose, 4, 4)},
        NULL));
    OK(rg_camera_rays(&(rg_pixel_rays){{RG_ARRAY(pose, 4, 4), RG_ARRAY(lens, 4)},
                                       RG_NO_ARRAY,
                                       RG_ARRAY(origin, 1, 1, 3),
                                       RG_ARRAY(direction, 1, 1, 3),
                                       {1, 1}},
                      NULL));
    double corners[24], gradient[24], one = 1, sum;
    int32_t faces[36], edges[72], edge_count, shape, face;
    rg_mesh box = {RG_ARRAY(corners, 8, 3), RG_ARRAY(faces, 12, 3)};
    OK(rg_shape_box(&(rg_cuboid){box.vertices, box.faces, 2, 2, 1}, NULL));
    rg_scene *scene = scene_of(&box);
    rg_rays rays = {RG_ARRAY(origin, 3), RG_ARRAY(direction, 3)};
    rg_hits hits = {RG_SCALAR(&t),    RG_SCALAR(&shape), RG_NO_ARRAY,
                    RG_SCALAR(&face), RG_ARRAY(p, 3),    RG_ARRAY(weights, 3)};
    OK(rg_scene_intersect(scene, &rays, &hits, NULL));
    OK(rg_scene_intersect_jvp(scene, &rays, &hits,
                              &(rg_scene_derivatives){.vertices = box.vertices},
                              &(rg_hits){RG_SCALAR(&rate)}, context));
    CHECK(t == 2.5 && rate == -0.5);
    OK(rg_scene_spawn(scene, &rays, &hits, RG_ARRAY(eye, 3),
                      &(rg_rays){RG_ARRAY(start, 3), RG_ARRAY(heading, 3)}, NULL));
    CHECK(start[2] > 0.5 && start[2] < 0.50001 && heading[2] == 3);
    OK(rg_scene_global_geometry_vjp(scene, &(rg_geometry){box.vertices},
                                    &(rg_scene_derivatives){.vertices = RG_ARRAY(gradient, 8, 3)},
                                    context));
    CHECK(gradient[23] == corners[23]);

    OK(rg_mesh_build_edge_topology(&(rg_edge_topology){box.faces, .edges = RG_ARRAY(edges, 36, 2),
                                                       .edge_count = RG_SCALAR(&edge_count)},
                                   context));
    CHECK(edge_count == 18 && edges[36] == -1);
    int32_t starts[9], neighbors[72];
    double lengths[8], sums[32];
    rg_vertex_neighbors rings = {RG_ARRAY(edges, 36, 2), RG_ARRAY(starts, 9),
                                 RG_ARRAY(neighbors, 72), .vertex_count = 8};
    rg_laplacian smoothness = {box.vertices,
                               rings.starts,
                               rings.neighbors,
                               .lengths = RG_ARRAY(lengths, 8),
                               .sums = RG_ARRAY(sums, 8, 4),
                               .squared = 1};
    smoothness.total = RG_SCALAR(&sum);
    smoothness.reduction = RG_REDUCE_SUM;
    OK(rg_mesh_vertex_neighbors(&rings, context));
    OK(rg_mesh_laplacian(&smoothness, context));
    OK(rg_mesh_laplacian_vjp(
        &smoothness, &(rg_laplacian){RG_ARRAY(gradient, 8, 3), .total = RG_SCALAR(&one)}, context));
    double twice = 0; /* the sum is quadratic, so x . gradient is twice it */
    for (int i = 0; i < 24; i++)
        twice += corners[i] * gradient[i];
    CHECK(sum > 1);
    CHECK_NEAR(twice, 2 * sum, 1e-12);
    rg_scene_destroy(scene);
}

void run_tests(void) {
    RUN(queries_need_a_synced_scene_and_derivatives_its_version);
    RUN(refused_edits_change_nothing);
    RUN(transform_factors_multiply_on_their_own_sides);
    RUN(refits_equal_fresh_builds_on_every_level);
    RUN(a_scrambled_soup_is_rebuilt);
    RUN(a_small_mover_leaves_the_shared_tree_once);
    RUN(any_failed_allocation_leaves_a_usable_scene);
    RUN(threads_query_while_another_updates);
    RUN(progress_rises_and_can_cancel);
    RUN(typed_functions_reach_the_right_arrays);
}
