/* A scene's edges as searches see them. */
#include "accel/segment_leaf.h"
#include "backend/task.h"
#include "scene/edge_row.h"

typedef struct placement {
    double frame[3];
    float to_world[3][4];
} placement;

typedef struct placing {
    const void *vertices;
    rg_dtype precision;
    const int32_t *ends;
    const placement *shapes;
    void *results;
} placing;

RG_KERNEL void place_edge(const placing *p, int64_t edge) {
    const int32_t *ends = p->ends + 4 * edge;
    const placement *shape = &p->shapes[ends[RG_EDGE_SHAPE]];
    for (int64_t end = 0; end < 2; end++) {
        float v[3], *placed = (float *)((rg_segment *)p->results + edge) + 4 * end;
        for (int k = 0; k < 3; k++)
            v[k] = (float)(rg_read_real(p->vertices, p->precision, 3 * (int64_t)ends[end] + k) -
                           shape->frame[k]);
        for (int k = 0; k < 3; k++) { /* as placed_coordinate; the zero gives zeros one sign */
            const float *m = shape->to_world[k];
            placed[k] = v[0] * m[0] + v[1] * m[1] + v[2] * m[2] + m[3] + 0.0F;
        }
        placed[3] = 0;
    }
}

RG_TASK(place_edge, placing)

RG_KERNEL void hash_edge(const placing *p, int64_t edge) {
    const int32_t *row = p->ends + 4 * edge;
    uint64_t hashes[2];
    for (int reversed = 0; reversed < 2; reversed++) {
        uint64_t hash = (uint64_t)row[RG_EDGE_SHAPE] + 1, bits;
        for (int i = 0; i < 6; i++) {
            int64_t vertex = row[i / 3 == reversed ? RG_EDGE_START : RG_EDGE_END];
            double coordinate = rg_read_real(p->vertices, p->precision, 3 * vertex + i % 3) + 0.0;
            memcpy(&bits, &coordinate, sizeof bits);
            hash = (hash ^ bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
            hash = (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
            hash ^= hash >> 32;
        }
        hashes[reversed] = hash;
    }
    ((uint64_t *)p->results)[edge] = hashes[0] - hashes[1];
}

RG_TASK(hash_edge, placing)

#if RG_HOST
#include "base/device.h"
#include "scene/scene.h"

typedef struct edge_work {
    const rg_task *task;
    int64_t count;
    placing placing;
} edge_work;

static rg_status launch_work(void *data, rg_arena *arena) {
    const edge_work *w = data;
    rg_launch(arena, w->task, w->count, &w->placing);
    return RG_OK;
}

static rg_status map_edges(const rg_scene *scene, edge_work *w, size_t result_bytes,
                           rg_buffer *results) {
    RG_TRY(rg_buffer_reserve_on(results, scene->device, (size_t)w->count * result_bytes));
    w->placing.vertices = rg_scene_data(scene, &scene->vertices);
    w->placing.precision = scene->precision;
    w->placing.results = rg_scene_data(scene, results);
    return rg_do_work(scene->device, NULL, launch_work, w);
}

rg_status rg_place_edges(rg_scene *scene, const rg_buffer *ends, int64_t count,
                         rg_buffer *segments) {
    size_t bytes = (size_t)scene->shape_count * sizeof(placement);
    RG_TRY(rg_buffer_reserve(&scene->scratch, bytes));
    for (int64_t shape = 0; shape < scene->shape_count; shape++) {
        placement *p = (placement *)scene->scratch.data + shape;
        memcpy(p->frame, rg_mesh_at(scene, rg_shape_at(scene, shape)->mesh)->frame,
               sizeof p->frame);
        rg_shape_placement(scene, shape, p->to_world);
    }
    RG_TRY(rg_buffer_publish(&scene->scratch, scene->device, 0, bytes));
    edge_work w = {
        &RG_TASK_OF(place_edge),
        count,
        {.ends = rg_scene_data(scene, ends), .shapes = rg_scene_data(scene, &scene->scratch)}};
    return map_edges(scene, &w, sizeof(rg_segment), segments);
}

rg_status rg_hash_edges(const rg_scene *scene, const rg_buffer *ends, int64_t count,
                        rg_buffer *hashes) {
    edge_work w = {&RG_TASK_OF(hash_edge), count, {.ends = rg_scene_data(scene, ends)}};
    return map_edges(scene, &w, sizeof(uint64_t), hashes);
}
#endif
