/* Nearest triangles and edges against a loop over all of them, bit for bit, on every SIMD level. */
#include "accel/closest.h"
#include "accel/point_query.h"
#include "scene/scene.h"
#include "soups.h"

#ifdef EMULATED
enum { POINTS = 40 };
#else
enum { POINTS = 200 };
#endif
enum { MOST_K = 40 };

typedef struct ranked {
    float distances[MOST_K + 1];
    int32_t ids[MOST_K + 1];
} ranked;

static ranked nothing_ranked(void) {
    ranked r;
    for (int i = 0; i <= MOST_K; i++) {
        r.distances[i] = FLT_MAX;
        r.ids[i] = -1;
    }
    return r;
}

static void rank(ranked *r, float distance, int32_t id) {
    int i = MOST_K;
    for (; i > 0 && (distance < r->distances[i - 1] ||
                     (distance == r->distances[i - 1] && id < r->ids[i - 1]));
         i--) {
        r->distances[i] = r->distances[i - 1];
        r->ids[i] = r->ids[i - 1];
    }
    r->distances[i] = distance;
    r->ids[i] = id;
}

static void rank_tree(ranked *r, const rg_tree *tree, const rg_instance *instance,
                      int32_t id_offset, const float *point) {
    const rg_triangle_leaf *leaves =
        (const void *)((const rg_node *)tree->memory + tree->node_count);
    float floor = instance ? instance_floor(instance, point) : 0;
    for (int64_t i = 0; i < tree->leaf_count * RG_WIDTH; i++) {
        vec3 corners[3], p = splat_point(point);
        int slot = (int)(i % RG_WIDTH);
        if (load_triangles((const char *)&leaves[i / RG_WIDTH], slot, instance, id_offset,
                           &(rg_part){0, INT32_MAX}, corners))
            rank(r,
                 larger(squared_length(gap_to_triangle(p, corners, nearest_weights(p, corners))),
                        floor),
                 leaves[i / RG_WIDTH].ids[slot] + id_offset);
    }
}

static int32_t nearest_face(const rg_scene *scene, const float *point) {
    ranked r = nothing_ranked();
    const rg_instance *instance = scene->world.instances;
    for (int64_t shape = 0; shape < scene->shape_count; shape++) {
        int32_t mesh = rg_shape_at(scene, shape)->mesh;
        if (rg_mesh_at(scene, mesh)->leader != mesh)
            continue;
        rank_tree(&r, &rg_mesh_at(scene, mesh)->tree, instance,
                  instance ? instance->id_offset : scene->world.id_offset, point);
        instance = instance ? instance + 1 : NULL;
    }
    return r.ids[0];
}

/* `direction` is NULL for a point. */
static ranked nearest_segments(const rg_scene *scene, const rg_segment *all, const float *point,
                               const float *direction, float tmax) {
    ranked r = nothing_ranked();
    for (int32_t id = 0; id < scene->edges.count; id++) {
        vec3 p = splat_point(point), a = splat_point((const float *)&all[id].start),
             b = splat_point((const float *)&all[id].end);
        if (((const uint8_t *)scene->edges.mask.data)[id])
            rank(&r,
                 squared_length((direction ? approach_ray(p, splat_point(direction), tmax, a, b)
                                           : approach_point(p, a, b))
                                    .gap),
                 id);
    }
    return r;
}

/* On corners, on sides and on faces, or up to `distance` from there. */
static float *points_near(soup s, double distance) {
    float *points = NEW(float, 3 * POINTS);
    for (int64_t i = 0; i < POINTS; i++) {
        const float *c = s.corners + 9 * (int64_t)below(s.count);
        double u = below(3) * uniform(0, 0.25), v = below(2) * uniform(0, 0.5);
        double reach = below(4) ? distance * exp2(-below(2) * uniform(0, 20)) : 0;
        for (int k = 0; k < 3; k++)
            points[3 * i + k] = (float)(c[k] + u * (c[3 + k] - c[k]) + v * (c[6 + k] - c[k]) +
                                        reach * (below(9) - 4) / 4);
    }
    return points;
}

static void compare_edges(rg_scene *scene, float *points) {
    static const int counts[] = {1, 3, 9, MOST_K};
    float *directions = NEW(float, 3 * POINTS), *tmax = NEW(float, POINTS);
    ranked *expected = NEW(ranked, 2 * POINTS);
    int32_t *ids = NEW(int32_t, POINTS * MOST_K);
    rg_buffer placed = {0};
    OK(rg_place_edges(scene, &scene->edges.ends, scene->edges.count, &placed));
    const rg_segment *all = placed.data;
    for (int64_t i = 0; i < POINTS; i++) {
        for (int k = 0; k < 3; k++)
            directions[3 * i + k] = k == i % 3 ? 1
                                    : i % 2    ? (float)uniform(-1, 1)
                                               : (float)below(2);
        tmax[i] = below(2) ? INFINITY : (float)below(3) * fabsf(points[3 * i]);
        expected[i] = nearest_segments(scene, all, points + 3 * i, NULL, 0);
        expected[POINTS + i] =
            nearest_segments(scene, all, points + 3 * i, directions + 3 * i, tmax[i]);
    }
    rg_buffer_release(&placed, RG_CPU);
    for (int level = 0; rg_simd_level_at(level); level++)
        for (int trial = 0; trial < 8; trial++) {
            OK(rg_set_simd_level(rg_simd_level_at(level)));
            int64_t k = counts[trial / 2], rays = trial % 2;
            rg_nearest_edges query = {RG_ARRAY(points, POINTS, 3),
                                      .global_edge_id = RG_ARRAY(ids, POINTS, k), .k = (double)k};
            if (rays) {
                query.directions = RG_ARRAY(directions, POINTS, 3);
                query.tmax = RG_ARRAY(tmax, POINTS);
            }
            OK(rg_scene_nearest_edges(scene, &query, roomy_context()));
            for (int64_t i = 0; i < POINTS; i++)
                CHECK(
                    !memcmp(ids + i * k, expected[rays * POINTS + i].ids, (size_t)k * sizeof *ids));
        }
}

static void compare(rg_scene *scene, double distance) {
    SUBJECT("%lld faces, distance %g", (long long)scene->face_count, distance);
    float *points = points_near(world_soup(scene), distance);
    int32_t *expected = NEW(int32_t, POINTS), *ids = NEW(int32_t, POINTS);
    for (int64_t i = 0; i < POINTS; i++)
        CHECK((expected[i] = nearest_face(scene, points + 3 * i)) >= 0);
    for (int level = 0; rg_simd_level_at(level); level++) {
        OK(rg_set_simd_level(rg_simd_level_at(level)));
        OK(rg_scene_closest_point(scene,
                                  &(rg_closest_points){RG_ARRAY(points, POINTS, 3),
                                                       .global_prim_id = RG_ARRAY(ids, POINTS)},
                                  NULL));
        CHECK(!memcmp(ids, expected, POINTS * sizeof *ids));
    }
    OK(rg_scene_prepare(scene, RG_EDGES));
    bool *shown = NEW(bool, scene->edges.count);
    for (int64_t i = 0, rarity = below(3) ? 1 : 20; i < scene->edges.count; i++)
        shown[i] = !below((int32_t)rarity);
    OK(rg_scene_set_edge_mask(scene, RG_ARRAY(shown, scene->edges.count)));
    OK(rg_scene_prepare(scene, RG_EDGE_SEARCH));
    compare_edges(scene, points);
}

static void check_soup(soup s, double distance) {
    rg_mesh mesh = mesh_of(s);
    rg_scene *scene = scene_of(&mesh);
    compare(scene, distance);
    rg_scene_destroy(scene);
}

static void random_triangles_of_every_count(void) {
    static const int counts[] = {1, 8, 9, 65, 3000};
    for (int i = 0; i < 5; i++)
        check_soup(random_soup(counts[i], 0, 1, 0.2, 0.2), 2);
}

static void slivers_lattices_and_every_scale(void) {
    check_soup(random_soup(400, 0, 1, 1, 3e-7), 0.1);
    check_soup(random_soup(400, 0, 1e-15, 2e-16, 2e-16), 1e-15);
    check_soup(random_soup(400, 0, 1e17, 2e16, 2e16), 1e17);
    check_soup(random_soup(400, 1e5, 1, 0.2, 0.2), 2);
    check_soup(random_soup(400, 0, 1, 0.2, 0.2), 1e6);
    check_soup(random_soup(400, 0, 1, 1e3, 1e3), 1e-3);
    check_soup(lattice_soup(), 2);
    check_soup(exponential_soup(), 1e-10);
}

static void meshes_transforms_and_instances(void) {
    rg_scene *scene = scene_with_instances();
    compare(scene, 3);
    compare(scene, 1e5);
    rg_scene_destroy(scene);
}

static void any_failed_allocation_can_be_tried_again(void) {
    rg_mesh mesh = mesh_of(random_soup(40, 0, 1, 0.2, 0.2));
    float point[3] = {0}, expected[2], found[2];
    bool failed = true;
    for (long k = -1; failed; k++) {
        rg_scene *scene = scene_of(&mesh);
        OK(rg_scene_add_instance(scene, 0, random_transform(0), NULL));
        OK(rg_scene_build(scene));
        atomic_store(&failing_call, k < 0 ? -1 : atomic_load(&allocator_calls) + k);
        failed = rg_scene_prepare(scene, RG_EDGE_SEARCH | RG_WINDING) == RG_OUT_OF_MEMORY || k < 0;
        atomic_store(&failing_call, -1);
        OK(rg_scene_prepare(scene, RG_EDGE_SEARCH | RG_WINDING));
        float *results = k < 0 ? expected : found;
        OK(rg_scene_nearest_edge(
            scene, &(rg_nearest_edges){RG_ARRAY(point, 3), .distance = RG_SCALAR(results)},
            roomy_context()));
        OK(rg_scene_winding_number(
            scene, &(rg_winding_numbers){RG_ARRAY(point, 3), .winding = RG_SCALAR(results + 1)},
            roomy_context()));
        CHECK(scene->edges.count == 240 && results[0] == expected[0] && results[1] == expected[1]);
        rg_scene_destroy(scene);
    }
}

void run_tests(void) {
    RUN(random_triangles_of_every_count);
    RUN(slivers_lattices_and_every_scale);
    RUN(meshes_transforms_and_instances);
    RUN(any_failed_allocation_can_be_tried_again);
}
