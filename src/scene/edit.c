/* Adding and updating shapes. Each call checks everything, then reserves, and only then writes. */
#include "animate/matrix.h"
#include "base/device.h"
#include "mesh/check.h"
#include "scene/scene.h"

#include <string.h>

static size_t real_bytes(const rg_scene *scene, int64_t count) {
    return (size_t)count * rg_dtype_size(scene->precision);
}

static rg_status copy_rows(const rg_scene *scene, rg_buffer *target, int64_t first_element,
                           const rg_array *source) {
    return rg_transfer(scene->device,
                       (char *)rg_scene_data(scene, target) + real_bytes(scene, first_element),
                       source->data, rg_array_bytes(source));
}

static rg_status check_reachable(const rg_scene *scene, const rg_array *array, const char *name) {
    if (!array->dtype || array->device == RG_CPU || array->device == scene->device)
        return RG_OK;
    return RG_FAIL(RG_INVALID_ARGUMENT, "%s is on %s, but the scene is on %s", name,
                   rg_name_device(array->device).text, rg_name_device(scene->device).text);
}

static void note_change(rg_scene *scene) {
    scene->version++;
    scene->edge_version++;
    scene->is_synced = false;
}

void rg_shape_transform(const rg_scene *scene, int64_t shape, double matrix[16]) {
    for (int i = 0; i < 16; i++)
        matrix[i] = rg_read_real(scene->transforms.data, scene->precision, 16 * shape + i);
}

static bool is_identity(const double matrix[16]) {
    bool same = true;
    for (int i = 0; i < 12; i++)
        same &= matrix[i] == rg_identity[i];
    return same;
}

static rg_status whole_transform(const rg_scene *scene, const rg_scene_shape *shape,
                                 double matrix[16]) {
    memcpy(matrix, shape->factors[1], sizeof shape->factors[1]);
    if (!is_identity(shape->factors[0]))
        rg_multiply_transforms(shape->factors[0], matrix, scene->precision, matrix);
    if (!is_identity(shape->factors[2]))
        rg_multiply_transforms(matrix, shape->factors[2], scene->precision, matrix);
    return rg_check_invertible(matrix, "the shape's whole transform");
}

static void store_shape(rg_scene *scene, int64_t id, const rg_scene_shape *shape,
                        const double matrix[16]) {
    *rg_shape_at(scene, id) = *shape;
    rg_shape_at(scene, id)->is_identity = is_identity(matrix);
    for (int i = 0; i < 16; i++)
        rg_write_real(scene->transforms.data, scene->precision, 16 * id + i, matrix[i]);
    scene->has_new_transforms = true;
    note_change(scene);
}

static rg_scene_shape new_shape(int32_t mesh) {
    rg_scene_shape shape = {.mesh = mesh};
    for (int k = 0; k < 3; k++)
        memcpy(shape.factors[k], rg_identity, sizeof rg_identity);
    return shape;
}

static rg_status reserve_shape(rg_scene *scene, const rg_scene_mesh *mesh) {
    int64_t count = scene->shape_count + 1;
    RG_TRY(rg_buffer_reserve(&scene->face_offsets, (size_t)(count + 1) * sizeof(int32_t)));
    RG_TRY(rg_buffer_reserve(&scene->vertex_offsets, (size_t)(count + 1) * sizeof(int32_t)));
    int32_t *faces = scene->face_offsets.data, *vertices = scene->vertex_offsets.data;
    faces[0] = vertices[0] = 0;
    if (faces[count - 1] + mesh->face_count > INT32_MAX ||
        vertices[count - 1] + mesh->vertex_count > INT32_MAX || count > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "with instances counted, a scene is limited to 2^31 - 1 "
                       "faces and vertices and 2^28 shapes");
    RG_TRY(rg_buffer_reserve(&scene->shapes, (size_t)count * sizeof(rg_scene_shape)));
    RG_TRY(rg_buffer_reserve(&scene->transforms, real_bytes(scene, 16 * count)));
    RG_TRY(rg_buffer_reserve(&scene->frames, real_bytes(scene, 3 * count)));
    return rg_buffer_reserve(&scene->shape_rows,
                             (size_t)count * RG_SHAPE_COLUMNS * sizeof(int32_t));
}

static void append_shape(rg_scene *scene, const rg_scene_shape *shape, const double matrix[16],
                         int32_t flags, int32_t *shape_id) {
    const rg_scene_mesh *mesh = rg_mesh_at(scene, shape->mesh);
    int64_t id = scene->shape_count++;
    int32_t *faces = scene->face_offsets.data, *vertices = scene->vertex_offsets.data;
    faces[id + 1] = faces[id] + (int32_t)mesh->face_count;
    vertices[id + 1] = vertices[id] + (int32_t)mesh->vertex_count;
    int32_t *row = rg_shape_row(scene, id);
    row[RG_SHAPE_FACE_SHIFT] = (int32_t)mesh->first_face - faces[id];
    row[RG_SHAPE_VERTEX_SHIFT] = (int32_t)mesh->first_vertex - vertices[id];
    row[RG_SHAPE_UV_SHIFT] = (int32_t)(mesh->first_uv - mesh->first_vertex);
    row[RG_SHAPE_FLAGS] = flags;
    store_shape(scene, id, shape, matrix);
    scene->is_built = false;
    if (shape_id)
        *shape_id = (int32_t)id;
}

static rg_status reserve_mesh(rg_scene *scene, const rg_scene_mesh *mesh, bool has_face_uv) {
    int64_t faces = mesh->first_face + mesh->face_count, uv = mesh->first_uv + mesh->uv_count;
    if (faces > RG_MAX_PRIMITIVES || uv > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a scene's meshes are limited to 2^28 faces and 2^31 - 1 uv in all");
    RG_TRY(reserve_shape(scene, mesh));
    RG_TRY(rg_buffer_reserve(&scene->meshes, (size_t)(scene->mesh_count + 1) * sizeof *mesh));
    RG_TRY(
        rg_buffer_reserve_on(&scene->vertices, scene->device,
                             real_bytes(scene, 3 * (mesh->first_vertex + mesh->vertex_count) + 1)));
    RG_TRY(rg_buffer_reserve(&scene->faces, (size_t)faces * 3 * sizeof(int32_t)));
    RG_TRY(rg_buffer_reserve_on(&scene->uv, scene->device, real_bytes(scene, 2 * uv)));
    return has_face_uv ? rg_buffer_reserve(&scene->face_uv, (size_t)faces * 3 * sizeof(int32_t))
                       : RG_OK;
}

static void copy_indices(rg_buffer *target, const rg_scene_mesh *mesh, const int32_t *source,
                         int64_t shift) {
    int32_t *rows = (int32_t *)target->data + 3 * mesh->first_face;
    for (int64_t i = 0; i < 3 * mesh->face_count; i++)
        rows[i] = source[i] + (int32_t)shift;
}

/* Sets the mesh's `used`, and its bounds again, if it has vertices that are in no face. */
static rg_status leave_out_strays(rg_scene *scene, const rg_mesh *source, rg_scene_mesh *mesh) {
    size_t count = (size_t)mesh->vertex_count;
    RG_TRY(rg_buffer_reserve(&mesh->used, count));
    char *used = memset(mesh->used.data, 0, count);
    const int32_t *corners = source->faces.data;
    for (int64_t i = 0, end = 3 * mesh->face_count; i < end; i++)
        used[corners[i]] = 1;
    if (!memchr(used, 0, count)) {
        rg_buffer_release(&mesh->used, scene->device);
        return RG_OK;
    }
    RG_TRY(rg_buffer_publish(&mesh->used, scene->device, 0, count));
    return rg_check_coordinates(&source->vertices, "vertices",
                                rg_buffer_on(&mesh->used, source->vertices.device), &scene->scratch,
                                &mesh->bounds);
}

/* Takes what the mesh owns, and copies its coordinates to the free end of the scene's. */
static rg_status store_mesh(rg_scene *scene, const rg_mesh *source, rg_scene_mesh *mesh) {
    RG_TRY(leave_out_strays(scene, source, mesh));
    RG_TRY(reserve_mesh(scene, mesh, source->face_uv.dtype));
    RG_TRY(copy_rows(scene, &scene->vertices, 3 * mesh->first_vertex, &source->vertices));
    RG_TRY(copy_rows(scene, &scene->uv, 2 * mesh->first_uv, &source->uv));
    size_t bytes = rg_array_bytes(&source->edge_vertices);
    if (bytes && !(mesh->edge_vertices = rg_allocate(bytes)))
        return RG_OUT_OF_MEMORY;
    if (bytes)
        memcpy(mesh->edge_vertices, source->edge_vertices.data, bytes);
    return RG_OK;
}

typedef struct edit {
    const rg_mesh *mesh;
    int32_t shape, *new_shape;
    rg_array array;
    rg_side side;
    bool append;
} edit;

static rg_status add_mesh(rg_scene *scene, const void *arguments) {
    const edit *e = arguments;
    const rg_mesh *source = e->mesh;
    rg_scene_mesh mesh = {.shape = (int32_t)scene->shape_count,
                          .first_vertex = scene->vertex_count,
                          .first_face = scene->face_count,
                          .first_uv = scene->uv_count,
                          .leader = -1};
    double matrix[16];
    if (!source)
        return RG_FAIL(RG_INVALID_ARGUMENT, "mesh is NULL");
    RG_TRY(check_reachable(scene, &source->vertices, "vertices"));
    RG_TRY(check_reachable(scene, &source->uv, "uv"));
    RG_TRY(rg_check_mesh(source, scene->precision, &scene->scratch, &mesh.bounds, matrix));
    mesh.vertex_count = source->vertices.shape[0];
    mesh.face_count = source->faces.shape[0];
    mesh.uv_count = source->uv.dtype ? source->uv.shape[0] : 0;
    mesh.stands_alone = source->dynamic;
    rg_scene_shape shape = new_shape((int32_t)scene->mesh_count);
    memcpy(shape.factors[1], matrix, sizeof matrix);
    mesh.without_edges = source->without_edges;
    rg_status status = store_mesh(scene, source, &mesh);
    if (status != RG_OK) {
        rg_buffer_release(&mesh.used, scene->device);
        return status;
    }

    copy_indices(&scene->faces, &mesh, source->faces.data, mesh.first_vertex);
    scene->vertex_count += mesh.vertex_count;
    scene->face_count += mesh.face_count;
    scene->uv_count += mesh.uv_count;
    if (source->face_uv.dtype) { /* the rows of other meshes stay unset, and are never used */
        copy_indices(&scene->face_uv, &mesh, source->face_uv.data, mesh.first_uv);
        scene->face_uv_count = scene->face_count;
    }
    int32_t flags = (source->use_face_normals ? RG_USES_FACE_NORMALS : 0) |
                    (mesh.uv_count ? RG_HAS_UV : 0) | (source->face_uv.dtype ? RG_HAS_FACE_UV : 0);
    *rg_mesh_at(scene, scene->mesh_count++) = mesh;
    append_shape(scene, &shape, matrix, flags, e->new_shape);
    atomic_store(&scene->normal_state, RG_STALE);
    return RG_OK;
}

static rg_status check_shape_id(const rg_scene *scene, int32_t id) {
    if (id < 0 || id >= scene->shape_count)
        return RG_FAIL(RG_INVALID_ARGUMENT, "there is no shape %d; the scene has %lld", id,
                       (long long)scene->shape_count);
    return RG_OK;
}

static rg_status find_mesh(const rg_scene *scene, int32_t id, rg_scene_mesh **mesh) {
    RG_TRY(check_shape_id(scene, id));
    *mesh = rg_mesh_at(scene, rg_shape_at(scene, id)->mesh);
    if ((*mesh)->shape != id)
        return RG_FAIL(RG_INVALID_ARGUMENT, "shape %d is an instance; use its source, shape %d", id,
                       (*mesh)->shape);
    return RG_OK;
}

static rg_status add_instance(rg_scene *scene, const void *arguments) {
    const edit *e = arguments;
    rg_scene_mesh *mesh;
    RG_TRY(find_mesh(scene, e->shape, &mesh));
    rg_scene_shape shape = new_shape(rg_shape_at(scene, e->shape)->mesh);
    double matrix[16];
    RG_TRY(rg_read_transform(&e->array, "transform", scene->precision, false, shape.factors[1]));
    rg_shape_transform(scene, e->shape, matrix);
    if (!is_identity(matrix))
        rg_multiply_transforms(shape.factors[1], matrix, scene->precision, shape.factors[1]);
    RG_TRY(whole_transform(scene, &shape, matrix));
    RG_TRY(reserve_shape(scene, mesh));
    mesh->instanced = true;
    append_shape(scene, &shape, matrix, rg_shape_row(scene, e->shape)[RG_SHAPE_FLAGS],
                 e->new_shape);
    return RG_OK;
}

static rg_status update_vertices(rg_scene *scene, const void *arguments) {
    const edit *e = arguments;
    rg_scene_mesh *mesh;
    RG_TRY(find_mesh(scene, e->shape, &mesh));
    rg_array model = {NULL, scene->precision, 2, {mesh->vertex_count, 3}, e->array.device};
    RG_TRY(check_reachable(scene, &e->array, "vertices"));
    RG_TRY(rg_check_like(&e->array, "", "vertices", &model));
    RG_TRY(rg_check_coordinates(&e->array, "vertices", rg_buffer_on(&mesh->used, e->array.device),
                                &scene->scratch, &mesh->bounds));
    RG_TRY(copy_rows(scene, &scene->vertices, 3 * mesh->first_vertex, &e->array));
    mesh->moved = true;
    atomic_store(&scene->normal_state, RG_STALE);
    note_change(scene);
    return RG_OK;
}

static rg_status update_uv(rg_scene *scene, const void *arguments) {
    const edit *e = arguments;
    rg_scene_mesh *mesh;
    RG_TRY(find_mesh(scene, e->shape, &mesh));
    rg_array model = {NULL, scene->precision, 2, {mesh->uv_count, 2}, e->array.device};
    RG_TRY(check_reachable(scene, &e->array, "uv"));
    RG_TRY(rg_check_like(&e->array, "", "uv", &model));
    RG_TRY(rg_check_coordinates(&e->array, "uv", NULL, &scene->scratch, NULL));
    RG_TRY(copy_rows(scene, &scene->uv, 2 * mesh->first_uv, &e->array));
    note_change(scene);
    return RG_OK;
}

static rg_status change_transform(rg_scene *scene, const void *arguments) {
    const edit *e = arguments;
    RG_TRY(check_shape_id(scene, e->shape));
    if ((unsigned)e->side > (e->append ? RG_RIGHT : RG_WHOLE))
        return RG_FAIL(RG_INVALID_ARGUMENT, "side must be RG_LEFT, RG_RIGHT or, to set, RG_WHOLE");
    rg_scene_shape shape = *rg_shape_at(scene, e->shape);
    shape = e->side == RG_WHOLE ? new_shape(shape.mesh) : shape;
    double matrix[16], *factor = shape.factors[e->side == RG_LEFT    ? 0
                                               : e->side == RG_RIGHT ? 2
                                                                     : 1];
    RG_TRY(rg_read_transform(&e->array, "transform", scene->precision, false, matrix));
    if (!e->append)
        memcpy(factor, matrix, sizeof matrix);
    else if (e->side == RG_LEFT)
        rg_multiply_transforms(matrix, factor, scene->precision, factor);
    else
        rg_multiply_transforms(factor, matrix, scene->precision, factor);
    RG_TRY(whole_transform(scene, &shape, matrix));
    store_shape(scene, e->shape, &shape, matrix);
    return RG_OK;
}

rg_status rg_scene_add_mesh(rg_scene *scene, const rg_mesh *mesh, int32_t *shape_id) {
    return rg_scene_change(scene, add_mesh, &(edit){.mesh = mesh, .new_shape = shape_id});
}

rg_status rg_scene_add_instance(rg_scene *scene, int32_t source, rg_array transform,
                                int32_t *shape_id) {
    return rg_scene_change(scene, add_instance,
                           &(edit){.shape = source, .array = transform, .new_shape = shape_id});
}

rg_status rg_scene_update_mesh_vertices(rg_scene *scene, int32_t shape_id, rg_array vertices) {
    return rg_scene_change(scene, update_vertices, &(edit){.shape = shape_id, .array = vertices});
}

rg_status rg_scene_update_mesh_uv(rg_scene *scene, int32_t shape_id, rg_array uv) {
    return rg_scene_change(scene, update_uv, &(edit){.shape = shape_id, .array = uv});
}

rg_status rg_scene_set_mesh_transform(rg_scene *scene, int32_t shape_id, rg_array transform,
                                      rg_side side) {
    return rg_scene_change(scene, change_transform,
                           &(edit){.shape = shape_id, .array = transform, .side = side});
}

rg_status rg_scene_append_mesh_transform(rg_scene *scene, int32_t shape_id, rg_array transform,
                                         rg_side side) {
    edit e = {.shape = shape_id, .array = transform, .side = side, .append = true};
    return rg_scene_change(scene, change_transform, &e);
}
