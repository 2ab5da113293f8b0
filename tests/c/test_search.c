/* The tuned searches against a loop over every triangle, bit for bit, on every SIMD level. */
#include "brute_force.h"
#include "soups.h"

#include "accel/segment_filter.h"

/* Segments along the rays, of which some end on the triangles that those aim at. */
static void compare_segments(rg_scene *scene, ray_set set) {
    enum { SLOTS = 3 };
    static int calls;
    int n = set.count, inset = calls++ % 2;
    float *ends = NEW(float, 3 * n);
    nearest_hits *blockers = NEW(nearest_hits, n), *crossings = NEW(nearest_hits, n);
    int32_t *id = NEW(int32_t, SLOTS * n), *first = NEW(int32_t, n), *count = NEW(int32_t, n);
    bool *flags[3] = {NEW(bool, n), NEW(bool, n), NEW(bool, n)}, *inert = NEW(bool, n);
    rg_segment_rules sight = {.spares_end = {true, true}};
    rg_segment_rules through = {.spares_end = {false, inset},
                                .crosses_once = true,
                                .inset = inset ? (float)scene->diagonal : 0};
    for (int64_t i = 0; i < n; i++) {
        float reach = set.tmax[i] < INFINITY ? 1.F : i / 32 % 2 ? 2.F : 64.F;
        for (int64_t k = 3 * i; k < 3 * i + 3; k++)
            ends[k] = set.origins[k] + reach * set.directions[k];
        vec3 start = splat3(set.origins + 3 * i), end = splat3(ends + 3 * i);
        inert[i] = !is_in_range(start) || !is_in_range(end);
        blockers[i] = brute_force(scene, &sight, ray_along(&sight, start, end));
        crossings[i] = brute_force(scene, &through, ray_along(&through, start, end));
    }
    rg_array a = RG_ARRAY(set.origins, n, 3), b = RG_ARRAY(ends, n, 3), ids = RG_ARRAY(id, n);
    rg_array seen[3] = {RG_ARRAY(flags[0], n), RG_ARRAY(flags[1], n), RG_ARRAY(flags[2], n)};
    for (int level = 0; rg_simd_level_at(level); level++) {
        OK(rg_set_simd_level(rg_simd_level_at(level)));
        rg_array found = RG_ARRAY(first, n), ignored = RG_ARRAY(first, n, 1);
        OK(rg_scene_visible(scene, &(rg_visibility){a, b, .blocker = found}, NULL));
        OK(rg_scene_visible(scene, &(rg_visibility){a, b, ignored, .blocker = ids}, NULL));
        OK(rg_scene_visible(scene, &(rg_visibility){a, b, .visible = seen[0]}, NULL));
        OK(rg_scene_visible(scene, &(rg_visibility){b, a, .visible = seen[1]}, NULL));
        OK(rg_scene_visible(scene, &(rg_visibility){b, a, ignored, .visible = seen[2]}, NULL));
        for (int i = 0; i < n; i++) {
            CHECK(first[i] == blockers[i].ids[0] && id[i] == blockers[i].ids[1]);
            CHECK(flags[0][i] == (!inert[i] && first[i] < 0) && flags[1][i] == flags[0][i]);
            CHECK(flags[2][i] == (!inert[i] && id[i] < 0));
        }
        rg_penetration lists = {a,
                                b,
                                .count = RG_ARRAY(count, n),
                                .overflow = seen[0],
                                .global_prim_id = RG_ARRAY(id, n, SLOTS),
                                .capacity = SLOTS,
                                .inset = inset};
        OK(rg_scene_penetrate(scene, &lists, roomy_context()));
        for (int64_t i = 0; i < n; i++) {
            CHECK(count[i] == RG_MIN(crossings[i].count, SLOTS));
            CHECK(flags[0][i] == (crossings[i].count > SLOTS));
            CHECK(!memcmp(id + SLOTS * i, crossings[i].ids, sizeof(int32_t[SLOTS])));
        }
    }
}

/* Returns the share of rays that hit, so that callers can see that the case tests something. */
static double compare(rg_scene *scene, ray_set set) {
    int n = set.count, hit_count = 0;
    float *expected_t = NEW(float, n), *t = NEW(float, n);
    int32_t *expected_id = NEW(int32_t, n), *id = NEW(int32_t, n);
    bool *blocked = NEW(bool, n);
    for (int64_t i = 0; i < n; i++) {
        ray r = {splat3(set.origins + 3 * i), splat3(set.directions + 3 * i), set.tmin[i],
                 set.tmax[i], splat3(set.directions + 3 * i)};
        nearest_hits hits = brute_force(scene, NULL, r);
        expected_id[i] = hits.ids[0];
        expected_t[i] = hits.t[0];
        hit_count += expected_id[i] >= 0;
    }
    rg_rays rays = {RG_ARRAY(set.origins, n, 3), RG_ARRAY(set.directions, n, 3),
                    RG_ARRAY(set.tmin, n), RG_ARRAY(set.tmax, n)};
    for (int level = 0; rg_simd_level_at(level); level++) {
        OK(rg_set_simd_level(rg_simd_level_at(level)));
        OK(rg_scene_build(scene));
        memset(t, 0xaa, sizeof *t * (size_t)n);
        memset(id, 0xaa, sizeof *id * (size_t)n);
        memset(blocked, 1, (size_t)n);
        rg_hits hits = {.t = RG_ARRAY(t, n), .global_prim_id = RG_ARRAY(id, n)};
        OK(rg_scene_intersect(scene, &rays, &hits, NULL));
        OK(rg_scene_shadow_test(scene, &rays, RG_ARRAY(blocked, n), NULL));
        for (int i = 0; i < n; i++) {
            if (id[i] != expected_id[i] || t[i] != expected_t[i])
                SUBJECT("ray %d: %d at %a, expected %d at %a", i, id[i], t[i], expected_id[i],
                        expected_t[i]);
            CHECK(id[i] == expected_id[i] && t[i] == expected_t[i]);
            CHECK(blocked[i] == (id[i] >= 0));
        }
    }
    compare_segments(scene, set);
    return (double)hit_count / n;
}

static void compare_aimed(rg_scene *scene, soup targets, double distance) {
    static const double spreads[] = {0, 0.01, 1};
    double total = 0;
    for (int i = 0; i < 3; i++) {
        double share = compare(scene, aimed_rays(targets, 1003 / SLOWDOWN, distance, spreads[i]));
        CHECK(share > 0.2 || SLOWDOWN > 1); /* a few bundles of rays may all miss */
        total += share;
    }
    CHECK(total > 0.3);
}

static void check_soup(soup s, double distance) {
    rg_mesh mesh = mesh_of(s);
    rg_scene *scene = scene_of(&mesh);
    compare_aimed(scene, s, distance);
    rg_scene_destroy(scene);
}

static void random_triangles_of_every_count(void) {
    static const int counts[] = {1, 7, 8, 9, 65, 700, 5000};
    for (int i = 0; i < 7; i++)
        check_soup(random_soup(counts[i], 0, 1, 0.2, 0.2), 2);
}

static void slivers_and_collinear_triangles(void) {
    check_soup(random_soup(600, 0, 1, 1, 1e-4), 2);
    check_soup(random_soup(600, 0, 1, 1, 3e-7), 0.1);
}

static void tiny_huge_and_distant_scenes(void) {
    check_soup(random_soup(400, 0, 1e-15, 2e-16, 2e-16), 1e-15);
    check_soup(random_soup(400, 0, 1e17, 2e16, 2e16), 1e17);
    check_soup(random_soup(400, 1e5, 1, 0.2, 0.2), 2);
    check_soup(random_soup(400, 0, 1, 0.2, 0.2), 1e6);
    check_soup(random_soup(400, 0, 1, 1e3, 1e3), 1e-3);
}

/* The rays run in planes and along boxes. */
static void lattice_triangles_with_ties(void) {
    soup s = lattice_soup();
    rg_mesh mesh = mesh_of(s);
    rg_scene *scene = scene_of(&mesh);
    ray_set set = new_rays(3200 / SLOWDOWN);
    for (int i = 0; i < 3 * set.count; i++) {
        bool follows = i >= 3 * set.count / 2 && i / 3 % 16; /* the second half runs in parallel */
        set.origins[i] = follows && i % 3 ? set.origins[i - 3] : (float)below(14) / 2 - 0.5F;
        set.directions[i] =
            follows ? set.directions[i - 3] : (float)(below(4) - 1) * (below(2) ? 1.F : -1.F);
    }
    CHECK(compare(scene, set) > 0.3);
    compare_aimed(scene, s, 4);
    rg_scene_destroy(scene);
}

static void exponentially_spaced_triangles(void) {
    soup s = exponential_soup();
    check_soup(s, 1e-10);
    check_soup(s, 1e10);
}

static void a_million_coincident_triangles_give_the_first(void) {
    enum { COUNT = 1000000 / SLOWDOWN };
    int32_t *faces = NEW(int32_t, 3 * COUNT), id;
    for (int i = 0; i < 3 * COUNT; i++)
        faces[i] = i % 3;
    float corners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0}, origin[] = {0.25F, 0.25F, -1}, up[] = {0, 0, 1};
    rg_scene *scene = scene_of(&(rg_mesh){RG_ARRAY(corners, 3, 3), RG_ARRAY(faces, COUNT, 3)});
    OK(rg_scene_intersect(scene, &(rg_rays){RG_ARRAY(origin, 3), RG_ARRAY(up, 3)},
                          &(rg_hits){.global_prim_id = RG_SCALAR(&id)}, NULL));
    CHECK(id == 0);
    rg_scene_destroy(scene);
}

static void meshes_transforms_and_instances(void) {
    rg_scene *scene = scene_with_instances();
    compare_aimed(scene, world_soup(scene), 3);
    compare_aimed(scene, world_soup(scene), 1e5);
    rg_scene_destroy(scene);
}

rg_trace_function rg_trace_packets_scalar_f32;

/* The packets' own test: compare() alone would also pass if they all gave up. */
static void camera_rays_travel_as_packets(void) {
    rg_mesh mesh = icosphere(3, RG_FLOAT32);
    rg_scene *scene = scene_of(&mesh);
    ray_set set = new_rays(256 * 16);
    for (int64_t i = 0; i < set.count; i++) {
        int64_t line = i / 256;
        float direction[3] = {(float)(i % 256) / 600 + 0.01F, (float)line / 50, 1};
        memcpy(set.directions + 3 * i, direction, sizeof direction);
        set.origins[3 * i + 2] = -3;
    }
    CHECK(compare(scene, set) > 0.4);
    rg_ray_batch batch = {
        &scene->world, RG_FLOAT32, {set.origins}, {set.directions}, .id = NEW(int32_t, set.count)};
    CHECK(rg_guess_image_width(&batch, set.count) == 256);
    rg_ray_groups groups = {0, set.count, set.count / RG_PACKET};
    for (int i = 0; i < groups.count; i++)
        groups.items[i] = (rg_ray_group){i / 64 * 1024 + i % 64 * 4, 256, RG_WHOLE_GROUP};
    rg_trace_packets_scalar_f32(&batch, &groups);
    for (int i = 0; i < groups.count; i++)
        CHECK(!groups.items[i].pending);
    rg_scene_destroy(scene);
}

/* Each group's rays aim at the two poles of a ball from inside it, with the change at any lane. */
static void groups_that_run_two_ways_make_two_packets(void) {
    rg_mesh mesh = icosphere(3, RG_FLOAT32);
    rg_scene *scene = scene_of(&mesh);
    ray_set set = new_rays((RG_PACKET - 1) * RG_PACKET);
    for (int64_t i = 0; i < set.count; i++) {
        float along = (float)(i % RG_PACKET) / 500, up = i % RG_PACKET > i / RG_PACKET ? 1 : -1;
        float direction[3] = {0.01F + along, 0.1F - along, up};
        memcpy(set.directions + 3 * i, direction, sizeof direction);
        set.tmax[i] = i % 7 ? INFINITY : 0.5F;
    }
    CHECK(compare(scene, set) > 0.8);
    rg_ray_batch batch = {
        &scene->world, RG_FLOAT32, {set.origins}, {set.directions}, .id = NEW(int32_t, set.count)};
    rg_ray_groups groups = {0, set.count, set.count / RG_PACKET};
    for (int i = 0; i < groups.count; i++)
        groups.items[i] = (rg_ray_group){i * RG_PACKET, RG_RUN_LENGTH, RG_WHOLE_GROUP};
    rg_trace_packets_scalar_f32(&batch, &groups);
    for (int i = 3; i + 3 < groups.count; i++) /* fewer than four rays go singly */
        CHECK(!groups.items[i].pending);
    rg_scene_destroy(scene);
}

static void images_of_any_size(void) {
    rg_mesh mesh = icosphere(2, RG_FLOAT32);
    rg_scene *scene = scene_of(&mesh);
    for (int width = 15; width<40; width += SLOWDOWN> 1 ? 9 : 3) {
        ray_set set = new_rays(width * (width - 2) + width % 2);
        for (int64_t i = 0; i < set.count; i++) {
            int64_t line = i / width;
            float origin[3] = {(float)(i % width) / 20 - 0.8F, (float)line / 20 - 0.8F, -3};
            memcpy(set.origins + 3 * i, origin, sizeof origin);
            set.directions[3 * i + 2] = 1;
            set.tmin[i] = (float)below(4);
            set.tmax[i] = (float)below(8);
        }
        CHECK(compare(scene, set) > 0.2);
    }
    rg_scene_destroy(scene);
}

static void rays_that_graze_the_edges_and_limits_of_a_ground_plane(void) {
    soup s = random_soup(200, 0, 1, 0.1, 0.1);
    float ground[18] = {-9, -9, -3.3F, 9, -9, -2,    9,  9, -1.7F,
                        -9, -9, -3.3F, 9, 9,  -1.7F, -9, 9, -3};
    memcpy(s.corners, ground, sizeof ground);
    rg_mesh mesh = mesh_of(s);
    rg_scene *scene = scene_of(&mesh);
    CHECK(scene->walls.count == 2);
    compare_aimed(scene, (soup){ground, 2}, 1e-4);
    compare_aimed(scene, (soup){ground, 2}, 5);
    compare_aimed(scene, (soup){ground, 2}, 1e4);
    rg_scene_destroy(scene);
}

/* Two triangles for each side of a box of about this size; `shear` tilts them off the axes. */
static void put_room(float *corners, double center, double size, double shear) {
    for (int i = 0; i < 36; i++) {
        int axis = i / 12, quad = (int[]){0, 1, 3, 0, 3, 2}[i % 6];
        double p[3];
        p[axis] = i / 6 % 2 ? 1 : -1;
        p[(axis + 1) % 3] = quad & 1 ? 1 : -1;
        p[(axis + 2) % 3] = quad & 2 ? 1 : -1;
        for (int k = 0; k < 3; k++)
            corners[3 * i + k] = (float)(center + size * (p[k] + shear * p[(k + 1) % 3]));
    }
}

/* The rays start on triangles too, to within a few steps of float32. */
static ray_set bouncing_rays(soup s, int count) {
    ray_set set = aimed_rays(s, count, 0, 1), from = aimed_rays(s, count, 0, 1);
    for (int i = 0; i < 3 * count; i++) {
        float to = set.origins[i] + set.directions[i], nudge = (float)(below(33) - 16) * 0x1p-23F;
        set.origins[i] = (from.origins[i] + from.directions[i]) * (1 + nudge * (float)below(2));
        set.directions[i] = to - set.origins[i];
    }
    return set;
}

static void rooms_empty_and_furnished(void) {
    static const double centers[] = {0, 0.3, 1e3, 0, 0}, sizes[] = {1, 1, 1, 1e-15, 1e17};
    for (int i = 0; i < 10; i++) {
        double center = centers[i / 2], size = sizes[i / 2];
        soup s = random_soup((int[]){12, 30, 200}[i % 3], center, size / 4, size / 8, size / 8);
        put_room(s.corners, center, size, i % 2 ? 0.3 : 0);
        rg_mesh mesh = mesh_of(s);
        rg_scene *scene = scene_of(&mesh);
        CHECK(scene->walls.count == (s.count == 30 ? 30 : 12));
        soup targets = {s.corners, RG_MIN(s.count, 24)};
        CHECK(compare(scene, aimed_rays(targets, 500, 2 * size, 1)) > 0.2);
        CHECK(compare(scene, aimed_rays(targets, 500, size, 0.01)) > 0.2);
        CHECK(compare(scene, bouncing_rays(targets, 1000)) > 0.2);
        rg_scene_destroy(scene);
    }
}

/* As from the hits of an image with its misses dropped, toward one point. */
static void lines_of_changing_length_are_tiled(void) {
    soup s = random_soup(100, 0, 0.4, 0.2, 0.2);
    put_room(s.corners, 0, 2, 0);
    rg_mesh mesh = mesh_of(s);
    rg_scene *scene = scene_of(&mesh);
    ray_set set = new_rays(3000);
    for (int64_t i = 0, line = 0, column = 0; i < set.count; i++) {
        float origin[3] = {(float)column / 40 - 1, (float)line / 40 - 1, -1};
        for (int k = 0; k < 3; k++) {
            set.origins[3 * i + k] = origin[k];
            set.directions[3 * i + k] = (k == 2 ? 1.5F : 0.25F) - origin[k];
        }
        set.tmax[i] = 1;
        column = (column + 1) % (50 + line / 2);
        line += column == 0;
    }
    rg_ray_batch batch = {&scene->world, RG_FLOAT32, {set.origins}, {set.directions}};
    rg_band first = rg_next_band(&batch, (rg_band){0, 0}, set.count);
    CHECK(first.width == 50 && rg_next_band(&batch, first, set.count).width == 52);
    CHECK(compare(scene, set) > 0.2);
    rg_scene_destroy(scene);
}

static void unusable_rays_among_good_ones_are_inert(void) {
    soup s = random_soup(300, 0, 1, 0.5, 0.5);
    rg_mesh mesh = mesh_of(s);
    rg_scene *scene = scene_of(&mesh);
    static const float bad[] = {NAN, INFINITY, -INFINITY, 3e38F, 1e-42F, 0, -0.F};
    for (int spread = 0; spread < 2; spread++) {
        ray_set set = aimed_rays(s, 2000, 2, spread);
        for (int i = 0; i < 600; i++)
            (i % 2 ? set.origins : set.directions)[below(3 * set.count)] = bad[below(7)];
        for (int i = 0; i < 100; i++) {
            (i % 2 ? set.tmin : set.tmax)[below(set.count)] = bad[below(2)];
            memset(set.directions + 3 * (int64_t)below(set.count), 0, 3 * sizeof(float));
        }
        CHECK(compare(scene, set) > 0.2);
    }
    rg_scene_destroy(scene);
}

static vec3 random_vector(double size) {
    return make3((float)uniform(-size, size), (float)uniform(-size, size),
                 (float)uniform(-size, size));
}

static float either_sign(double magnitude) { return (float)(below(2) ? magnitude : -magnitude); }

/* Ends lie from well within the tolerance of a plane to far outside it, and lines pass as near to
 * an edge, of triangles of any shape and size. */
static void foretold_crossings_are_those_of_the_exact_test(void) {
    enum { TRIALS = 1000000 / SLOWDOWN };
    const rg_segment_rules sight = {.spares_end = {true, true}};
    int foretold[2] = {0, 0};
    for (int trial = 0; trial < TRIALS; trial++) {
        double far = exp2(uniform(-50, 50)), size = far * exp2(uniform(-16, 4));
        vec3 a = random_vector(size), b = random_vector(size), corner = random_vector(far);
        if (trial % 4 == 0)
            b = add_scaled(a, b, (float)exp2(uniform(-24, 0)));
        vec3 corners[3] = {corner, add(corner, a), add(corner, b)};
        float u = trial % 3 ? (float)uniform(0, 0.5) : either_sign(exp2(uniform(-26, 0)));
        vec3 point = add(corner, add_scaled(scale(a, u), b, (float)uniform(0, 0.5)));
        vec3 way = random_vector(far);
        if (trial % 5 == 0)
            way = add_scaled(scale(a, (float)(far / size)), way, (float)exp2(uniform(-20, 0)));
        vec3 ends[2] = {add_scaled(point, way, (float)exp2(uniform(-12, 4))),
                        add_scaled(point, way, either_sign(exp2(uniform(-26, -8))))};
        dominant_axis axis = find_dominant_axis(sub(ends[1], ends[0]));
        for (int k = 0; k < 3; k++)
            corners[k] = dominant_last(axis, corners[k]);
        segment line = segment_in_world(&sight, dominant_last(axis, ends[trial % 7 % 2]),
                                        dominant_last(axis, ends[1 - trial % 7 % 2]));
        vec3 d = sub(line.ends[1], line.ends[0]);
        mask crossed;
        if (fabsf(d.z) < 0x1p-80F || !foretell_crossing(&line, d.x * (1 / d.z), d.y * (1 / d.z),
                                                        corners, all_lanes(), &crossed))
            continue;
        CHECK(any_of(crossed) == (crossing_share(&sight, &line, 0, corners) < INFINITY));
        foretold[any_of(crossed)]++;
    }
    CHECK(foretold[0] > TRIALS / 10 && foretold[1] > TRIALS / 50);
}

void run_tests(void) {
    RUN(random_triangles_of_every_count);
    RUN(slivers_and_collinear_triangles);
    RUN(tiny_huge_and_distant_scenes);
    RUN(lattice_triangles_with_ties);
    RUN(exponentially_spaced_triangles);
    RUN(a_million_coincident_triangles_give_the_first);
    RUN(meshes_transforms_and_instances);
    RUN(camera_rays_travel_as_packets);
    RUN(groups_that_run_two_ways_make_two_packets);
    RUN(images_of_any_size);
    RUN(rays_that_graze_the_edges_and_limits_of_a_ground_plane);
    RUN(rooms_empty_and_furnished);
    RUN(lines_of_changing_length_are_tiled);
    RUN(unusable_rays_among_good_ones_are_inert);
    RUN(foretold_crossings_are_those_of_the_exact_test);
}
