/* Finds where a scene's surfaces are open, for winding numbers. */
#include "accel/triangle_leaf.h"
#include "scene/edge_row.h"
#include "scene/scene.h"

#include <string.h>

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
    return RG_OK;
}

static bool is_segment(const rg_triangle_leaf *leaf, int slot) {
    bool same = true;
    for (int axis = 0; axis < 3; axis++)
        same &= leaf->corners[1][axis][slot] == leaf->corners[2][axis][slot];
    return same;
}

/* The trees leave out faces without area, whose neighbors rounding may then hold apart. */
static rg_status append_cracks(const rg_scene *scene, int64_t shape, rg_buffer *rows,
                               int64_t *count) {
    const rg_tree *tree = &rg_mesh_at(scene, rg_shape_at(scene, shape)->mesh)->tree;
    const rg_triangle_leaf *leaves =
        (const void *)((const rg_node *)tree->memory + tree->node_count);
    const int32_t *offsets = scene->face_offsets.data;
    for (int64_t i = 0; i < tree->leaf_count * RG_WIDTH; i++) {
        if (!is_segment(&leaves[i / RG_WIDTH], (int)(i % RG_WIDTH)))
            continue;
        int64_t face = leaves[i / RG_WIDTH].ids[i % RG_WIDTH], owner = 0;
        int64_t id = face - rg_shape_row(scene, shape)[RG_SHAPE_FACE_SHIFT];
        for (int64_t span = scene->shape_count; span > 1; span -= span / 2)
            owner += offsets[owner + span / 2] <= id ? span / 2 : 0;
        const int32_t *corners = (const int32_t *)scene->faces.data + 3 * face;
        for (int k = 0; k < 3; k++)
            RG_TRY(append_row(rows, count, corners[(k + 1) % 3], corners[k], owner));
    }
    return RG_OK;
}

/* Changes sign with the edge's direction, so edges that cancel exactly add nothing to a sum. */
static uint64_t signed_hash(const rg_scene *scene, const int32_t *row) {
    uint64_t hashes[2];
    for (int reversed = 0; reversed < 2; reversed++) {
        uint64_t hash = (uint64_t)row[RG_EDGE_SHAPE] + 1, bits;
        for (int i = 0; i < 6; i++) {
            int64_t vertex = row[i / 3 == reversed ? RG_EDGE_START : RG_EDGE_END];
            double coordinate = ((const double *)scene->vertices.data)[3 * vertex + i % 3] + 0.0;
            memcpy(&bits, &coordinate, sizeof bits);
            hash = (hash ^ bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
            hash = (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
            hash ^= hash >> 32;
        }
        hashes[reversed] = hash;
    }
    return hashes[0] - hashes[1];
}

/* The placed rim has lost the edges that cancel in float32, which some may not do in float64. */
static rg_status shorten_rims(rg_scene *scene) {
    rg_scene_rims *rims = &scene->rims;
    const int32_t *rows = rims->ends.data;
    uint64_t difference = 0;
    if (scene->precision != RG_FLOAT64 || rims->placed.count >= rims->count)
        return RG_OK;
    for (int64_t count = 0; count < rims->placed.count;) {
        int32_t source = rims->placed.sources[count];
        int64_t number = source < 0 ? ~source : source;
        if (number >= rims->count)
            return RG_OK; /* a crack */
        const int32_t *row = rows + 4 * number;
        int32_t ends[2] = {row[RG_EDGE_START], row[RG_EDGE_END]};
        difference += source < 0 ? -signed_hash(scene, row) : signed_hash(scene, row);
        RG_TRY(append_row(&rims->short_ends, &count, ends[source < 0], ends[source >= 0],
                          row[RG_EDGE_SHAPE]));
    }
    for (int64_t i = 0; i < rims->count; i++)
        difference -= signed_hash(scene, rows + 4 * i);
    rims->is_shortened = !difference;
    return RG_OK;
}

static rg_status place_rims(rg_scene *scene, rg_buffer *rows) {
    int64_t count = scene->rims.count;
    RG_TRY(rg_buffer_reserve(rows, (size_t)count * sizeof(int32_t[4])));
    if (count)
        memcpy(rows->data, scene->rims.ends.data, (size_t)count * sizeof(int32_t[4]));
    for (int64_t shape = 0; shape < scene->shape_count; shape++) {
        int32_t mesh = rg_shape_at(scene, shape)->mesh;
        bool rounds = scene->precision == RG_FLOAT64 || !rg_shape_at(scene, shape)->is_identity;
        if (rounds && rg_mesh_at(scene, mesh)->leader == mesh)
            RG_TRY(append_cracks(scene, shape, rows, &count));
    }
    rg_segment *segments = rg_place_edges(scene, rows->data, count);
    if (!segments)
        return RG_OUT_OF_MEMORY;
    int32_t *shapes = rows->data;
    for (int64_t i = 0; i < count; i++)
        shapes[i] = shapes[4 * i + RG_EDGE_SHAPE];
    rg_status status =
        rg_build_rim(&scene->rims.placed, segments, shapes, count, scene->shape_count);
    rg_free(segments);
    return status == RG_OK ? shorten_rims(scene) : status;
}

rg_status rg_update_rims(rg_scene *scene) {
    if (scene->rims.placed_version == scene->version)
        return RG_OK;
    scene->rims.is_shortened = false;
    RG_TRY(list_rims(scene));
    rg_buffer rows = {0};
    rg_status status = place_rims(scene, &rows);
    rg_free(rows.data);
    scene->rims.placed_version = status == RG_OK ? scene->version : 0;
    return status;
}

rg_array rg_rim_ends(const rg_scene *scene, bool shortened) {
    const rg_scene_rims *rims = &scene->rims;
    if (shortened && rims->is_shortened)
        return (rg_array){rims->short_ends.data, RG_INT32, 2, {rims->placed.count, 4}};
    return (rg_array){rims->ends.data, RG_INT32, 2, {rims->count, 4}};
}

rg_array rg_rim_offsets(const rg_scene *scene, bool shortened) {
    const rg_scene_rims *rims = &scene->rims;
    void *data = shortened && rims->is_shortened ? rims->placed.part_offsets : rims->offsets.data;
    return (rg_array){data, RG_INT32, 1, {data ? rims->shape_count + 1 : 0}};
}
