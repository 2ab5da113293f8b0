/* What a search must find: the exact tests, run on every triangle of a float32 scene. */
#ifndef TESTS_BRUTE_FORCE_H
#define TESTS_BRUTE_FORCE_H

#include "accel/ray_instance.h"
#include "scene/scene.h"

enum { NEAREST = 3 };

typedef struct nearest_hits {
    int count; /* of all hits */
    int32_t ids[NEAREST + 1];
    float t[NEAREST + 1];
} nearest_hits;

/* Hits come in the order of their ids, so the first of a tie stays ahead. */
static void note_hit(nearest_hits *hits, float t, int32_t id) {
    int place = NEAREST;
    for (; place > 0 && t < hits->t[place - 1]; place--) {
        hits->t[place] = hits->t[place - 1];
        hits->ids[place] = hits->ids[place - 1];
    }
    hits->t[place] = t;
    hits->ids[place] = id;
    hits->count++;
}

static void test_shape(const rg_scene *scene, int64_t shape, const rg_instance *instance,
                       const rg_segment_rules *rules, ray r, nearest_hits *hits) {
    const rg_scene_mesh *mesh = rg_mesh_at(scene, rg_shape_at(scene, shape)->mesh);
    segment line = rules ? segment_in_world(rules, r.origin, r.aim) : (segment){0};
    float floor = 0;
    if (mesh->instanced || !rg_shape_at(scene, shape)->is_identity) {
        frame f;
        load_frame(&instance, 0, &f);
        floor = rules ? segment_enters_instance(rules, &f, &r, invert_direction(r.direction), &line)
                      : enter_instance(&f, &r, invert_direction(r.direction));
    }
    dominant_axis axis = find_dominant_axis(r.direction);
    for (int end = 0; end < 2; end++) {
        line.ends[end] = dominant_last(axis, line.ends[end]);
        line.sizes[end] = dominant_last(axis, line.sizes[end]);
    }
    const float *vertices = scene->vertices.data;
    const int32_t *faces = scene->faces.data;
    for (int64_t face = mesh->first_face; face < mesh->first_face + mesh->face_count; face++) {
        vec3 corners[3];
        for (int k = 0; k < 3; k++)
            corners[k] = dominant_last(axis, splat3(vertices + 3 * (int64_t)faces[3 * face + k]));
        float t = rules ? crossing_share(rules, &line, floor, corners)
                        : hit_distance(dominant_last(axis, r.origin),
                                       dominant_last(axis, r.direction), r.tmin, floor, corners);
        if ((rules ? t <= r.tmax : t < r.tmax) && !has_zero_area(corners))
            note_hit(hits, t, (int32_t)face - rg_shape_row(scene, shape)[RG_SHAPE_FACE_SHIFT]);
    }
}

/* `rules` is NULL for a ray. */
static nearest_hits brute_force(const rg_scene *scene, const rg_segment_rules *rules, ray r) {
    nearest_hits hits = {0, {-1, -1, -1}, {INFINITY, INFINITY, INFINITY}};
    const rg_instance *instance = scene->instances.data;
    bool usable = is_usable(&r) && (!rules || is_in_range(r.aim));
    for (int64_t shape = 0; shape < scene->shape_count && usable; shape++) {
        test_shape(scene, shape, instance, rules, r, &hits);
        int32_t index = rg_shape_at(scene, shape)->mesh;
        instance += rg_mesh_at(scene, index)->leader == index;
    }
    return hits;
}

#endif
