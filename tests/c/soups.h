/* Awkward triangles and rays for the tests of searches. */
#ifndef TESTS_SOUPS_H
#define TESTS_SOUPS_H

#include "harness.h"

typedef struct soup {
    float *corners; /* [count, 3, 3] */
    int count;
} soup;

static inline rg_mesh mesh_of(soup s) {
    int32_t *faces = NEW(int32_t, 3 * s.count);
    for (int i = 0; i < 3 * s.count; i++)
        faces[i] = i;
    return (rg_mesh){RG_ARRAY(s.corners, 3 * (int64_t)s.count, 3), RG_ARRAY(faces, s.count, 3)};
}

/* The third corner lies within `width` of the line through the first two. */
static inline soup random_soup(int count, double center, double extent, double size, double width) {
    soup s = {NEW(float, 9 * count), count};
    for (int64_t i = 0; i < count; i++) {
        double along = uniform(0, 1);
        for (int k = 0; k < 3; k++) {
            double a = center + uniform(-extent, extent), edge = uniform(-size, size);
            s.corners[9 * i + k] = (float)a;
            s.corners[9 * i + 3 + k] = (float)(a + edge);
            s.corners[9 * i + 6 + k] = (float)(a + along * edge + uniform(-width, width));
        }
    }
    return s;
}

/* Whole coordinates give exact ties, duplicates and zero areas. */
static inline soup lattice_soup(void) {
    soup s = {NEW(float, 9 * 1500), 1500};
    for (int i = 0; i < 9 * s.count; i++)
        s.corners[i] = (float)(i % 9 < 3 ? below(6) : (int)s.corners[i - i % 9 + i % 3] + below(2));
    return s;
}

static inline soup exponential_soup(void) {
    soup s = random_soup(2000, 1, 0.1, 0.1, 0.1);
    for (int i = 0; i < 9 * s.count; i++)
        s.corners[i] *= exp2f((float)(i - i % 9) / 9 * 0.055F - 55);
    return s;
}

static inline soup world_soup(const rg_scene *scene) {
    rg_scene_info info;
    OK(rg_scene_get_info(scene, &info));
    float *vertices = NEW(float, 3 * info.vertex_count);
    int32_t *faces = NEW(int32_t, 3 * info.face_count);
    OK(rg_scene_global_geometry(scene,
                                &(rg_geometry){RG_ARRAY(vertices, info.vertex_count, 3),
                                               RG_ARRAY(faces, info.face_count, 3)},
                                NULL));
    soup s = {NEW(float, 9 * info.face_count), (int)info.face_count};
    for (int64_t i = 0; i < 9 * info.face_count; i++)
        s.corners[i] = vertices[3 * (int64_t)faces[i / 3] + i % 3];
    return s;
}

/* Every third is a whole shift and every ninth the identity, so that instances coincide. */
static inline rg_array random_transform(int number) {
    float *m = NEW(float, 16);
    for (int i = 0; i < 16; i++) {
        float random = (float)(number % 3                 ? uniform(-1, 1)
                               : i % 4 == 3 && number % 9 ? below(2)
                                                          : 0);
        m[i] = (float)(i % 5 == 0) + (i < 12 ? random * (i % 4 == 3 ? 2.F : 0.7F) : 0);
    }
    return RG_ARRAY(m, 4, 4);
}

static inline rg_scene *scene_with_instances(void) {
    rg_scene *scene;
    OK(rg_scene_create(&(rg_scene_options){.device = scene_device}, &scene));
    for (int i = 0; i < 12; i++) {
        rg_mesh mesh =
            i % 4 == 1 ? icosphere(1, RG_FLOAT32) : mesh_of(random_soup(5 * i, 0, 1, 0.4, 0.4));
        mesh.dynamic = i == 6;
        mesh.to_world = i % 5 == 4 ? random_transform(1) : RG_NO_ARRAY;
        int32_t shape;
        OK(rg_scene_add_mesh(scene, &mesh, &shape));
        for (int k = 0; k < 10 && i % 4 == 1; k++)
            OK(rg_scene_add_instance(scene, shape, random_transform(k), NULL));
    }
    OK(rg_scene_build(scene));
    return scene;
}

typedef struct ray_set {
    float *origins, *directions, *tmin, *tmax;
    int count;
} ray_set;

static inline ray_set new_rays(int count) {
    ray_set set = {NEW(float, 3 * count), NEW(float, 3 * count), NEW(float, count),
                   NEW(float, count), count};
    for (int i = 0; i < count; i++)
        set.tmax[i] = INFINITY;
    return set;
}

/* Rays come in runs of 32 aimed near one point of a triangle: a corner, an edge or the inside.
 * `spread` 0 makes each run a perfect packet, and a large one makes every ray go singly. */
static inline ray_set aimed_rays(soup s, int count, double distance, double spread) {
    ray_set set = new_rays(count);
    double from[3], weights[3];
    const float *corners = s.corners;
    for (int64_t i = 0; i < count; i++) {
        if (i % 32 == 0 || spread >= 1) {
            corners = s.corners + 9 * (int64_t)below(s.count);
            for (int k = 0; k < 3; k++)
                from[k] = corners[k] + uniform(-distance, distance) * (below(8) > 0);
        }
        weights[0] = below(3) ? uniform(0, 1) : 1;
        weights[1] = (1 - weights[0]) * (below(2) ? uniform(0, 1) : 1);
        weights[2] = 1 - weights[0] - weights[1];
        for (int k = 0; k < 3; k++) {
            double to =
                weights[0] * corners[k] + weights[1] * corners[3 + k] + weights[2] * corners[6 + k];
            set.origins[3 * i + k] = (float)(from[k] + distance * uniform(-spread, spread));
            set.directions[3 * i + k] = (float)to - set.origins[3 * i + k];
        }
        set.tmin[i] = below(8) ? 0 : (float)below(3) / 2;
        set.tmax[i] = below(8) ? INFINITY : (float)below(4) / 2;
    }
    return set;
}

#endif
