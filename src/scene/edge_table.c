/* Lists a scene's edges, and keeps their mask and their tree. */
#include "raygrad/edges.h"
#include "scene/edge_row.h"
#include "scene/scene.h"

#include <string.h>

typedef int32_t four_ints[4];
typedef int32_t three_ints[3];

static int64_t first_face_of(const rg_scene *scene, int64_t shape) {
    return ((const int32_t *)scene->face_offsets.data)[shape];
}

static rg_status reserve_edges(rg_scene *scene, int64_t shape, int64_t added) {
    rg_scene_edges *edges = &scene->edges;
    if (edges->count + added > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "shape %lld takes the scene past the limit of 2^28 edges, counting "
                       "instances and each pair of faces on a non-manifold edge",
                       (long long)shape);
    size_t count = (size_t)(edges->count + added);
    RG_TRY(rg_buffer_reserve(&edges->ends, count * sizeof(four_ints)));
    RG_TRY(rg_buffer_reserve(&edges->sides, count * sizeof(four_ints)));
    RG_TRY(rg_buffer_reserve(&edges->mask, count));
    RG_TRY(rg_buffer_reserve(&edges->of_faces,
                             (size_t)first_face_of(scene, shape + 1) * sizeof(three_ints)));
    memset((char *)edges->mask.data + edges->count, 1, (size_t)added);
    memset((three_ints *)edges->of_faces.data + first_face_of(scene, shape), 0xff,
           (size_t)(first_face_of(scene, shape + 1) - first_face_of(scene, shape)) *
               sizeof(three_ints));
    return RG_OK;
}

/* A face with a repeated vertex has the same side twice, and counts once. */
static bool is_repeat(const rg_sides *s, int64_t i) {
    return !rg_starts_edge(s, i) && s->side[i] / 3 == s->side[i - 1] / 3;
}

static int64_t count_faces(const rg_sides *s, int64_t first, int64_t end) {
    int64_t faces = 0;
    for (int64_t i = first; i < end && rg_low_end(s, first) != rg_high_end(s, first); i++)
        faces += !is_repeat(s, i);
    return faces;
}

/* `pair` has two sorted sides, or one and -1. */
static void append_edge(rg_scene *scene, int64_t shape, const rg_sides *s, const int64_t pair[2]) {
    rg_scene_edges *edges = &scene->edges;
    int32_t first_vertex =
        (int32_t)rg_mesh_at(scene, rg_shape_at(scene, shape)->mesh)->first_vertex;
    int32_t id = (int32_t)edges->count++, first_face = (int32_t)first_face_of(scene, shape);
    int32_t *ends = ((four_ints *)edges->ends.data)[id],
            *sides = ((four_ints *)edges->sides.data)[id];
    ends[RG_EDGE_START] = first_vertex + rg_low_end(s, pair[0]);
    ends[RG_EDGE_END] = first_vertex + rg_high_end(s, pair[0]);
    ends[RG_EDGE_SHAPE] = (int32_t)shape;
    ends[RG_EDGE_FLAGS] = pair[1] < 0 ? RG_IS_BOUNDARY : 0;
    sides[RG_EDGE_FACES + 1] = sides[RG_EDGE_OPPOSITES + 1] = -1;
    for (int k = 0; k < 2 && pair[k] >= 0; k++) {
        int32_t side = s->side[pair[k]],
                *of_face = ((three_ints *)edges->of_faces.data)[first_face];
        ends[RG_EDGE_FLAGS] |= rg_runs_upward(s, pair[k]) ? RG_FIRST_RUNS_FORWARD << k : 0;
        sides[RG_EDGE_FACES + k] = first_face + side / 3;
        sides[RG_EDGE_OPPOSITES + k] = first_vertex + s->faces[side];
        of_face[side] = of_face[side] < 0 ? id : of_face[side];
        if (pair[k] + 1 < s->count && is_repeat(s, pair[k] + 1))
            of_face[s->side[pair[k] + 1]] = of_face[side];
    }
}

static rg_status append_sorted(rg_scene *scene, int64_t shape, const rg_sides *s) {
    int64_t added = 0;
    for (int64_t first = 0, end; first < s->count; first = end) {
        int64_t faces = count_faces(s, first, end = rg_end_of_edge(s, first));
        added += faces == 1 ? 1 : faces * (faces - 1) / 2;
    }
    RG_TRY(reserve_edges(scene, shape, added));
    for (int64_t first = 0, end; first < s->count; first = end) {
        int64_t faces = count_faces(s, first, end = rg_end_of_edge(s, first));
        if (faces == 1)
            append_edge(scene, shape, s, (int64_t[]){first, -1});
        for (int64_t a = first; a < end && faces > 1; a++)
            for (int64_t b = a + 1; b < end && !is_repeat(s, a); b++)
                if (!is_repeat(s, b))
                    append_edge(scene, shape, s, (int64_t[]){a, b});
    }
    return RG_OK;
}

void *rg_sort_mesh_sides(const rg_scene *scene, const rg_scene_mesh *mesh, bool welded,
                         rg_sides *sides) {
    const int32_t *faces = (const int32_t *)scene->faces.data + 3 * mesh->first_face;
    size_t face_bytes = (size_t)mesh->face_count * 3 * sizeof *faces;
    rg_arena arena = rg_measuring_arena();
    (void)rg_arena_take(&arena, face_bytes);
    (void)rg_sort_sides(faces, mesh->face_count, &arena);
    void *block = rg_allocate(rg_arena_bytes_needed(&arena));
    if (!block)
        return NULL;
    arena = rg_arena_over(block);
    int32_t *own = rg_arena_take(&arena, face_bytes);
    for (int64_t i = 0; i < 3 * mesh->face_count; i++) {
        int32_t vertex = faces[i] - (int32_t)mesh->first_vertex;
        own[i] = welded && mesh->edge_vertices ? mesh->edge_vertices[vertex] : vertex;
    }
    *sides = rg_sort_sides(own, mesh->face_count, &arena);
    return block;
}

static rg_status append_mesh(rg_scene *scene, int64_t shape, const rg_scene_mesh *mesh) {
    if (mesh->without_edges || !mesh->face_count)
        return reserve_edges(scene, shape, 0);
    rg_sides sides;
    void *block = rg_sort_mesh_sides(scene, mesh, true, &sides);
    rg_status status = block ? append_sorted(scene, shape, &sides) : RG_OUT_OF_MEMORY;
    rg_free(block);
    return status;
}

static int32_t shifted(int32_t id, int64_t shift) { return id < 0 ? id : id + (int32_t)shift; }

static rg_status append_instance(rg_scene *scene, int64_t shape, const rg_scene_mesh *mesh) {
    rg_scene_edges *edges = &scene->edges;
    const int32_t *source = (const int32_t *)edges->offsets.data + mesh->shape;
    RG_TRY(reserve_edges(scene, shape, source[1] - source[0]));
    int64_t from = first_face_of(scene, mesh->shape), to = first_face_of(scene, shape);
    int32_t *of_faces = edges->of_faces.data;
    for (int64_t i = 0; i < 3 * mesh->face_count; i++)
        of_faces[3 * to + i] = shifted(of_faces[3 * from + i], edges->count - source[0]);
    four_ints *ends = edges->ends.data, *sides = edges->sides.data;
    for (int64_t i = source[0]; i < source[1]; i++, edges->count++) {
        memcpy(ends[edges->count], ends[i], sizeof *ends);
        memcpy(sides[edges->count], sides[i], sizeof *sides);
        ends[edges->count][RG_EDGE_SHAPE] = (int32_t)shape;
        for (int k = RG_EDGE_FACES; k < RG_EDGE_FACES + 2; k++)
            sides[edges->count][k] = shifted(sides[i][k], to - from);
    }
    return RG_OK;
}

static rg_status publish_edges(rg_scene *scene) {
    rg_scene_edges *edges = &scene->edges;
    size_t count = (size_t)edges->count, shapes = (size_t)scene->shape_count;
    size_t faces = (size_t)first_face_of(scene, scene->shape_count);
    RG_TRY(rg_buffer_publish(&edges->offsets, scene->device, 0, (shapes + 1) * sizeof(int32_t)));
    RG_TRY(rg_buffer_publish(&edges->ends, scene->device, 0, count * sizeof(four_ints)));
    RG_TRY(rg_buffer_publish(&edges->sides, scene->device, 0, count * sizeof(four_ints)));
    RG_TRY(rg_buffer_publish(&edges->of_faces, scene->device, 0, faces * sizeof(three_ints)));
    RG_TRY(rg_buffer_publish(&edges->mask, scene->device, 0, count));
    edges->published_shapes = scene->shape_count;
    return RG_OK;
}

rg_status rg_list_edges(rg_scene *scene) {
    rg_scene_edges *edges = &scene->edges;
    RG_TRY(rg_buffer_reserve(&edges->offsets, (size_t)(scene->shape_count + 1) * sizeof(int32_t)));
    int32_t *offsets = edges->offsets.data;
    offsets[0] = 0;
    for (int64_t shape = edges->shape_count; shape < scene->shape_count; shape++) {
        const rg_scene_mesh *mesh = rg_mesh_at(scene, rg_shape_at(scene, shape)->mesh);
        RG_TRY((mesh->shape == shape ? append_mesh : append_instance)(scene, shape, mesh));
        offsets[++edges->shape_count] = (int32_t)edges->count;
    }
    return edges->published_shapes == scene->shape_count ? RG_OK : publish_edges(scene);
}

rg_status rg_update_edge_tree(rg_scene *scene) {
    rg_scene_edges *edges = &scene->edges;
    if (edges->tree_version == scene->edge_version)
        return RG_OK;
    rg_buffer placed = {0};
    rg_status status = rg_place_edges(scene, &edges->ends, edges->count, &placed);
    rg_segments segments = {rg_scene_data(scene, &placed), rg_scene_data(scene, &edges->mask),
                            scene->device};
    rg_primitives primitives = rg_segment_primitives(&segments, edges->count);
    status = status == RG_OK ? rg_tree_update(&edges->tree, &primitives) : status;
    rg_buffer_release(&placed, scene->device);
    edges->tree_version = status == RG_OK ? scene->edge_version : 0;
    return status;
}

static rg_status set_mask(rg_scene *scene, const void *argument) {
    const rg_array *mask = argument;
    RG_TRY(rg_list_edges(scene));
    RG_TRY(rg_check_like(mask, "", "mask", &(rg_array){NULL, RG_BOOL, 1, {scene->edges.count}}));
    for (int64_t i = 0; i < scene->edges.count; i++)
        ((uint8_t *)scene->edges.mask.data)[i] = ((const uint8_t *)mask->data)[i] != 0;
    scene->edge_version++;
    return rg_buffer_publish(&scene->edges.mask, scene->device, 0, (size_t)scene->edges.count);
}

rg_status rg_scene_set_edge_mask(rg_scene *scene, rg_array mask) {
    return rg_scene_change(scene, set_mask, &mask);
}
