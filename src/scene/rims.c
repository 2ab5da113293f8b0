/* Finds where a scene's surfaces are open, for winding numbers. Estimates depend on the rim's tree,
 * so the host builds it for every device. */
#include "accel/triangle_leaf.h"
#include "scene/edge_row.h"
#include "scene/scene.h"

#include <string.h>

static size_t row_bytes(int64_t count) { return (size_t)count * sizeof(int32_t[4]); }

static rg_status append_row(rg_buffer *rows, int64_t *count, int32_t start, int32_t end,
                            int64_t shape) {
    int32_t row[4] = {start, end, (int32_t)shape};
    if (*count >= RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "winding numbers are limited to 2^28 open edges, counting instances");
    RG_TRY(rg_buffer_reserve(rows, (size_t)(*count + 1) * sizeof row));
    memcpy((int32_t *)rows->data + 4 * (*count)++, row, sizeof row);
    return RG_OK;
}

static rg_status append_unmatched(rg_scene_rims *rims, int64_t shape, int32_t first_vertex,
                                  const rg_sides *s) {
    for (int64_t first = 0, end; first < s->count; first = end) {
        int32_t low = first_vertex + rg_low_end(s, first),
                high = first_vertex + rg_high_end(s, first), net = 0;
        end = rg_end_of_edge(s, first);
        for (int64_t i = first; i < end && low != high; i++)
            net += rg_runs_upward(s, i) ? 1 : -1;
        for (; net; net -= net > 0 ? 1 : -1)
            RG_TRY(append_row(&rims->ends, &rims->count, net > 0 ? low : high, net > 0 ? high : low,
                              shape));
    }
    return RG_OK;
}

static rg_status append_shape(rg_scene *scene, int64_t shape) {
    rg_scene_rims *rims = &scene->rims;
    const rg_scene_mesh *mesh = rg_mesh_at(scene, rg_shape_at(scene, shape)->mesh);
    if (mesh->shape != shape) {
        const int32_t *source = (const int32_t *)rims->offsets.data + mesh->shape;
        for (int64_t i = source[0]; i < source[1]; i++) {
            const int32_t *row = (const int32_t *)rims->ends.data + 4 * i;
            RG_TRY(
                append_row(&rims->ends, &rims->count, row[RG_EDGE_START], row[RG_EDGE_END], shape));
        }
        return RG_OK;
    }
    if (!mesh->face_count)
        return RG_OK;
    rg_sides sides;
    void *block = rg_sort_mesh_sides(scene, mesh, false, &sides);
    rg_status status = block ? append_unmatched(rims, shape, (int32_t)mesh->first_vertex, &sides)
                             : RG_OUT_OF_MEMORY;
    rg_free(block);
    return status;
}

static rg_status list_rims(rg_scene *scene) {
    rg_scene_rims *rims = &scene->rims;
    RG_TRY(rg_buffer_reserve(&rims->offsets, (size_t)(scene->shape_count + 1) * sizeof(int32_t)));
    int32_t *offsets = rims->offsets.data;
    offsets[0] = 0;
    while (rims->shape_count < scene->shape_count) {
        rims->count = offsets[rims->shape_count]; /* drops what a failed attempt added */
        RG_TRY(append_shape(scene, rims->shape_count));
        offsets[++rims->shape_count] = (int32_t)rims->count;
    }
    if (rims->published_shapes == scene->shape_count)
        return RG_OK;
    RG_TRY(rg_buffer_publish(&rims->ends, scene->device, 0, row_bytes(rims->count)));
    RG_TRY(rg_buffer_publish(&rims->offsets, scene->device, 0,
                             (size_t)(scene->shape_count + 1) * sizeof *offsets));
    rims->published_shapes = scene->shape_count;
    return RG_OK;
}

/* Buffers that last for one update. */
typedef struct temporaries {
    rg_buffer rows, results;
} temporaries;

/* The trees leave out faces without area, whose neighbors rounding may then hold apart. */
static rg_status append_cracks(const rg_scene *scene, int64_t shape, temporaries *t,
                               int64_t *count) {
    RG_TRY(rg_list_flat_triangles(&rg_mesh_at(scene, rg_shape_at(scene, shape)->mesh)->tree,
                                  &t->results));
    const int32_t *offsets = scene->face_offsets.data, *flat = t->results.data;
    for (int32_t i = 1; i <= flat[0]; i++) {
        int64_t id = flat[i] - rg_shape_row(scene, shape)[RG_SHAPE_FACE_SHIFT], owner = 0;
        for (int64_t span = scene->shape_count; span > 1; span -= span / 2)
            owner += offsets[owner + span / 2] <= id ? span / 2 : 0;
        const int32_t *corners = (const int32_t *)scene->faces.data + 3 * (int64_t)flat[i];
        for (int k = 0; k < 3; k++)
            RG_TRY(append_row(&t->rows, count, corners[(k + 1) % 3], corners[k], owner));
    }
    return RG_OK;
}

/* The placed rim has lost the edges that cancel in float32, which some may not do in float64. */
static rg_status shorten_rims(rg_scene *scene, rg_buffer *results) {
    rg_scene_rims *rims = &scene->rims;
    if (scene->precision != RG_FLOAT64 || rims->placed.count >= rims->count)
        return RG_OK;
    RG_TRY(rg_hash_edges(scene, &rims->ends, rims->count, results));
    RG_TRY(rg_buffer_fetch(results, scene->device, (size_t)rims->count * sizeof(uint64_t)));
    const uint64_t *hashes = results->data;
    uint64_t difference = 0;
    for (int64_t count = 0; count < rims->placed.count;) {
        int32_t source = rims->placed.sources[count];
        int64_t number = source < 0 ? ~source : source;
        if (number >= rims->count)
            return RG_OK; /* a crack */
        const int32_t *row = (const int32_t *)rims->ends.data + 4 * number;
        int32_t ends[2] = {row[RG_EDGE_START], row[RG_EDGE_END]};
        difference += source < 0 ? -hashes[number] : hashes[number];
        RG_TRY(append_row(&rims->short_ends, &count, ends[source < 0], ends[source >= 0],
                          row[RG_EDGE_SHAPE]));
    }
    for (int64_t i = 0; i < rims->count; i++)
        difference -= hashes[i];
    RG_TRY(rg_buffer_publish(&rims->short_ends, scene->device, 0, row_bytes(rims->placed.count)));
    rims->is_shortened = !difference;
    return RG_OK;
}

static rg_status place_rims(rg_scene *scene, temporaries *t) {
    rg_scene_rims *rims = &scene->rims;
    int64_t count = rims->count;
    RG_TRY(rg_buffer_reserve(&t->rows, row_bytes(count)));
    if (count)
        memcpy(t->rows.data, rims->ends.data, row_bytes(count));
    for (int64_t shape = 0; shape < scene->shape_count; shape++) {
        int32_t mesh = rg_shape_at(scene, shape)->mesh;
        bool rounds = scene->precision == RG_FLOAT64 || !rg_shape_at(scene, shape)->is_identity;
        if (rounds && rg_mesh_at(scene, mesh)->leader == mesh)
            RG_TRY(append_cracks(scene, shape, t, &count));
    }
    RG_TRY(rg_buffer_publish(&t->rows, scene->device, 0, row_bytes(count)));
    RG_TRY(rg_place_edges(scene, &t->rows, count, &t->results));
    RG_TRY(rg_buffer_fetch(&t->results, scene->device, (size_t)count * sizeof(rg_segment)));
    int32_t *shapes = t->rows.data;
    for (int64_t i = 0; i < count; i++)
        shapes[i] = shapes[4 * i + RG_EDGE_SHAPE];
    RG_TRY(rg_build_rim(&rims->placed, t->results.data, shapes, count, scene->shape_count));
    if (scene->device != RG_CPU)
        RG_TRY(rg_publish_rim(&rims->placed, scene->shape_count, scene->device, &rims->block,
                              &rims->on_device));
    return shorten_rims(scene, &t->results);
}

rg_status rg_update_rims(rg_scene *scene) {
    if (scene->rims.placed_version == scene->version)
        return RG_OK;
    scene->rims.is_shortened = false;
    RG_TRY(list_rims(scene));
    temporaries t = {0};
    rg_status status = place_rims(scene, &t);
    rg_buffer_release(&t.rows, scene->device);
    rg_buffer_release(&t.results, scene->device);
    scene->rims.placed_version = status == RG_OK ? scene->version : 0;
    return status;
}

rg_array rg_rim_ends(const rg_scene *scene, bool shortened) {
    const rg_scene_rims *rims = &scene->rims;
    shortened &= rims->is_shortened;
    return (rg_array){rg_scene_data(scene, shortened ? &rims->short_ends : &rims->ends),
                      RG_INT32,
                      2,
                      {shortened ? rims->placed.count : rims->count, 4}};
}

rg_array rg_rim_offsets(const rg_scene *scene, bool shortened, int32_t device) {
    const rg_scene_rims *rims = &scene->rims;
    const rg_rim *rim = device == RG_CPU ? &rims->placed : &rims->on_device;
    void *data =
        shortened && rims->is_shortened ? rim->part_offsets : rg_buffer_on(&rims->offsets, device);
    return (rg_array){data, RG_INT32, 1, {data ? rims->shape_count + 1 : 0}};
}
