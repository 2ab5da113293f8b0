/* Meshes' sides and vertices, as the edges and rims of a scene need them. */
#include "backend/backend.h"
#include "scene/edge_row.h"
#include "scene/scene.h"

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

rg_quad rg_placed_vertex(const rg_scene *scene, int64_t shape, const float to_world[3][4],
                         int32_t vertex) {
    const double *frame = rg_mesh_at(scene, rg_shape_at(scene, shape)->mesh)->frame;
    float v[3];
    for (int k = 0; k < 3; k++)
        v[k] =
            (float)(rg_read_real(scene->vertices.data, scene->precision, 3 * (int64_t)vertex + k) -
                    frame[k]);
    rg_quad placed = {0};
    for (int k = 0; k < 3; k++) /* as placed_coordinate; the zero gives zeros one sign */
        placed[k] = v[0] * to_world[k][0] + v[1] * to_world[k][1] + v[2] * to_world[k][2] +
                    to_world[k][3] + 0.0F;
    return placed;
}

typedef struct placing {
    const rg_scene *scene;
    const int32_t *ends;
    rg_segment *segments;
} placing;

static void place_range(void *data, int64_t begin, int64_t end) {
    const placing *p = data;
    float to_world[3][4];
    for (int64_t i = begin, shape = -1; i < end; i++) {
        const int32_t *ends = p->ends + 4 * i;
        if (i == begin || shape != ends[RG_EDGE_SHAPE])
            rg_shape_placement(p->scene, shape = ends[RG_EDGE_SHAPE], to_world);
        p->segments[i] =
            (rg_segment){rg_placed_vertex(p->scene, shape, to_world, ends[RG_EDGE_START]),
                         rg_placed_vertex(p->scene, shape, to_world, ends[RG_EDGE_END])};
    }
}

rg_segment *rg_place_edges(const rg_scene *scene, const int32_t *ends, int64_t count) {
    placing p = {scene, ends, rg_allocate((size_t)count * sizeof(rg_segment))};
    if (p.segments)
        (void)rg_for_each(count, 8192, place_range, &p, NULL);
    return p.segments;
}
