/* A scene's lifetime and locking, and what it tells operations and callers about itself. */
#include "scene/scene.h"

#include "backend/cpu/pool.h"
#include "base/device.h"

#include <string.h>

static rg_status check_origin(const double *origin) {
    for (int axis = 0; origin && axis < 3; axis++)
        if (!(fabs(origin[axis]) <= RG_MAX_COORDINATE))
            return RG_FAIL(RG_INVALID_ARGUMENT, "origin must be finite and at most 1e18 in size");
    return RG_OK;
}

/* glibc's default lets a stream of queries keep an update waiting for ever. */
static int make_lock(pthread_rwlock_t *lock) {
    pthread_rwlockattr_t attributes;
    if (pthread_rwlockattr_init(&attributes) != 0)
        return -1;
#ifdef __GLIBC__
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
#endif
    int result = pthread_rwlock_init(lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
    return result;
}

rg_status rg_scene_create(const rg_scene_options *options, rg_scene **result) {
    rg_scene_options chosen = options ? *options : (rg_scene_options){0};
    if (!result)
        return RG_FAIL(RG_INVALID_ARGUMENT, "scene is NULL");
    if ((unsigned)chosen.precision > RG_FLOAT64)
        return RG_FAIL(RG_INVALID_TYPE, "precision must be float32 or float64");
    RG_TRY(check_origin(chosen.origin));
    RG_TRY(rg_open_device(chosen.device));
    rg_scene *scene = rg_allocate(sizeof *scene);
    if (!scene)
        return RG_OUT_OF_MEMORY;
    memset(scene, 0, sizeof *scene);
    if (make_lock(&scene->lock) != 0) {
        rg_free(scene);
        return RG_FAIL(RG_OUT_OF_MEMORY, "could not make the scene's lock");
    }
    scene->device = chosen.device;
    scene->version = scene->edge_version = 1;
    scene->precision = chosen.precision ? chosen.precision : RG_FLOAT32;
    scene->origin_is_fixed = chosen.origin || scene->precision == RG_FLOAT32;
    if (chosen.origin && scene->precision == RG_FLOAT64)
        memcpy(scene->world.origin, chosen.origin, sizeof scene->world.origin);
    rg_pool_start();
    *result = scene;
    return RG_OK;
}

void rg_scene_destroy(rg_scene *scene) {
    if (!scene)
        return;
    for (int64_t i = 0; i < scene->mesh_count; i++) {
        rg_tree_release(&rg_mesh_at(scene, i)->tree);
        rg_free(rg_mesh_at(scene, i)->edge_vertices);
        rg_buffer_release(&rg_mesh_at(scene, i)->used, scene->device);
    }
    rg_tree_release(&scene->top);
    rg_tree_release(&scene->edges.tree);
    rg_release_rim(&scene->rims.placed);
    rg_buffer *buffers[] = {
        &scene->meshes,      &scene->shapes,       &scene->vertices,        &scene->faces,
        &scene->uv,          &scene->face_uv,      &scene->transforms,      &scene->frames,
        &scene->shape_rows,  &scene->face_offsets, &scene->vertex_offsets,  &scene->normal_sums,
        &scene->shape_hints, &scene->instances,    &scene->parts,           &scene->edges.offsets,
        &scene->edges.ends,  &scene->edges.sides,  &scene->edges.of_faces,  &scene->edges.mask,
        &scene->rims.ends,   &scene->rims.offsets, &scene->rims.short_ends, &scene->origin,
        &scene->scratch,     &scene->rims.block};
    for (size_t i = 0; i < sizeof buffers / sizeof(rg_buffer *); i++)
        rg_buffer_release(buffers[i], scene->device);
    pthread_rwlock_destroy(&scene->lock);
    rg_free(scene);
}

rg_status rg_scene_change(rg_scene *scene, rg_status (*change)(rg_scene *, const void *),
                          const void *arguments) {
    if (!scene)
        return RG_FAIL(RG_INVALID_ARGUMENT, "scene is NULL");
    pthread_rwlock_wrlock(&scene->lock);
    uint64_t mode = rg_standard_float_mode();
    rg_status status = rg_device_wait(scene->device);
    status = status == RG_OK ? change(scene, arguments) : status;
    rg_restore_float_mode(mode);
    pthread_rwlock_unlock(&scene->lock);
    return status;
}

static void lock_for_reading(const rg_scene *scene) {
    pthread_rwlock_rdlock((pthread_rwlock_t *)&scene->lock);
}

static void unlock(const void *object) { pthread_rwlock_unlock(&((rg_scene *)object)->lock); }

static int64_t last_offset(const rg_scene *scene, const rg_buffer *offsets) {
    return scene->shape_count ? ((const int32_t *)offsets->data)[scene->shape_count] : 0;
}

static rg_status acquire(const void *object, bool current, rg_plan *plan) {
    const rg_scene *scene = object;
    lock_for_reading(scene);
    if (!scene->is_built || (current && !scene->is_synced)) {
        const char *problem = scene->is_built ? "has updates pending; call rg_scene_sync"
                                              : "is not built; call rg_scene_build";
        unlock(scene);
        return RG_FAIL(RG_INVALID_STATE, "the scene %s", problem);
    }
    plan->precision = scene->precision;
    plan->version = scene->version;
    plan->dims.device = scene->device;
    rg_set_dim(&plan->dims, 'S', scene->shape_count);
    rg_set_dim(&plan->dims, 'V', scene->vertex_count);
    rg_set_dim(&plan->dims, 'F', scene->face_count);
    rg_set_dim(&plan->dims, 'U', scene->uv_count);
    rg_set_dim(&plan->dims, 'W', last_offset(scene, &scene->vertex_offsets));
    rg_set_dim(&plan->dims, 'G', last_offset(scene, &scene->face_offsets));
    return RG_OK;
}

static rg_status refuse_unprepared(const char *part) {
    return RG_FAIL(RG_INVALID_STATE,
                   "this needs rg_scene_prepare with %s after the scene's latest change", part);
}

static rg_status check_prepared(const rg_scene *scene, unsigned parts) {
    if ((parts & RG_EDGE_SEARCH) && scene->edges.tree_version != scene->edge_version)
        return refuse_unprepared("RG_EDGE_SEARCH");
    if ((parts & RG_EDGES) && scene->edges.published_shapes != scene->shape_count)
        return refuse_unprepared("RG_EDGES");
    if ((parts & RG_WINDING) && scene->rims.placed_version != scene->version)
        return refuse_unprepared("RG_WINDING");
    return RG_OK;
}

rg_status rg_require_prepared(const rg_call *call, rg_plan *plan, unsigned parts) {
    const rg_scene *scene = call->object;
    rg_set_dim(&plan->dims, 'E', scene->edges.count);
    if (call->pass == RG_FORWARD)
        return check_prepared(scene, parts);
    if ((parts & RG_WINDING) && scene->rims.published_shapes != scene->shape_count)
        return refuse_unprepared("RG_WINDING");
    return check_prepared(scene, parts & (RG_EDGES | RG_EDGE_SEARCH) ? RG_EDGES : 0);
}

rg_status rg_require_edges(const rg_call *call, rg_plan *plan) {
    return rg_require_prepared(call, plan, RG_EDGES);
}

static rg_array held_array(const void *object, int source) {
    const rg_scene *scene = object;
    rg_dtype real = scene->precision;
    int64_t shapes = scene->shape_count;
    switch (source) {
    case RG_SCENE_VERTICES:
        return (rg_array){
            rg_scene_data(scene, &scene->vertices), real, 2, {scene->vertex_count, 3}};
    case RG_SCENE_TRANSFORMS:
        return (rg_array){rg_scene_data(scene, &scene->transforms), real, 3, {shapes, 4, 4}};
    case RG_SCENE_UV:
        return (rg_array){rg_scene_data(scene, &scene->uv), real, 2, {scene->uv_count, 2}};
    case RG_SCENE_FACES:
        return (rg_array){rg_scene_data(scene, &scene->faces), RG_INT32, 2, {scene->face_count, 3}};
    case RG_SCENE_FACE_UV:
        return (rg_array){
            rg_scene_data(scene, &scene->face_uv), RG_INT32, 2, {scene->face_uv_count, 3}};
    case RG_SCENE_SHAPE_ROWS:
        return (rg_array){
            rg_scene_data(scene, &scene->shape_rows), RG_INT32, 2, {shapes, RG_SHAPE_COLUMNS}};
    case RG_SCENE_FACE_OFFSETS:
        return (rg_array){rg_scene_data(scene, &scene->face_offsets), RG_INT32, 1, {shapes}};
    case RG_SCENE_VERTEX_OFFSETS:
        return (rg_array){rg_scene_data(scene, &scene->vertex_offsets), RG_INT32, 1, {shapes}};
    case RG_SCENE_FRAMES:
        return (rg_array){rg_scene_data(scene, &scene->frames), real, 2, {shapes, 3}};
    case RG_SCENE_ORIGIN:
        return (rg_array){rg_scene_data(scene, &scene->origin), real, 2, {1, 3}};
    case RG_SCENE_EDGE_OFFSETS:
        return (rg_array){
            rg_scene_data(scene, &scene->edges.offsets), RG_INT32, 1, {scene->edges.shape_count}};
    case RG_SCENE_EDGE_ENDS:
        return (rg_array){
            rg_scene_data(scene, &scene->edges.ends), RG_INT32, 2, {scene->edges.count, 4}};
    case RG_SCENE_EDGE_SIDES:
        return (rg_array){
            rg_scene_data(scene, &scene->edges.sides), RG_INT32, 2, {scene->edges.count, 4}};
    case RG_SCENE_FACE_EDGES:
        return (rg_array){rg_scene_data(scene, &scene->edges.of_faces),
                          RG_INT32,
                          2,
                          {last_offset(scene, &scene->face_offsets), 3}};
    case RG_SCENE_EDGE_MASK:
        return (rg_array){
            rg_scene_data(scene, &scene->edges.mask), RG_BOOL, 1, {scene->edges.count}};
    case RG_SCENE_RIM_ENDS:
    case RG_SCENE_SHORT_RIM_ENDS:
        return rg_rim_ends(scene, source == RG_SCENE_SHORT_RIM_ENDS);
    case RG_SCENE_RIM_OFFSETS:
    case RG_SCENE_SHORT_RIM_OFFSETS:
        return rg_rim_offsets(scene, source == RG_SCENE_SHORT_RIM_OFFSETS, scene->device);
    default:
        if (atomic_load(&((rg_scene *)scene)->normal_state) != RG_FRESH)
            return RG_NO_ARRAY;
        return (rg_array){
            rg_scene_data(scene, &scene->normal_sums), real, 2, {scene->vertex_count, 3}};
    }
}

static void cache_normals(const void *object, int source, const void *values) {
    (void)source;
    rg_scene *scene = (rg_scene *)object;
    int expected = RG_STALE;
    if (!atomic_compare_exchange_strong(&scene->normal_state, &expected, RG_FILLING))
        return;
    size_t bytes = (size_t)scene->vertex_count * 3 * rg_dtype_size(scene->precision);
    if (bytes)
        memcpy(scene->normal_sums.data, values, bytes);
    atomic_store(&scene->normal_state, RG_FRESH);
}

const rg_holder rg_scene_holder = {"scene", acquire, held_array, cache_normals, unlock};

static void count_tree(const rg_tree *tree, rg_scene_info *info) {
    info->tree_count += tree->memory != NULL;
    info->has_decayed |= rg_tree_has_decayed(tree);
    info->node_count += tree->node_count;
    info->leaf_count += tree->leaf_count;
    info->tree_bytes += (int64_t)tree->bytes;
}

rg_status rg_scene_get_info(const rg_scene *scene, rg_scene_info *info) {
    if (!scene || !info)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s is NULL", scene ? "info" : "scene");
    lock_for_reading(scene);
    *info = (rg_scene_info){.is_ready = scene->is_built,
                            .has_pending_updates = scene->is_built && !scene->is_synced,
                            .version = scene->version,
                            .edge_version = scene->edge_version,
                            .edge_count = scene->edges.count,
                            .shape_count = scene->shape_count,
                            .face_count = last_offset(scene, &scene->face_offsets),
                            .vertex_count = last_offset(scene, &scene->vertex_offsets),
                            .mesh_vertex_count = scene->vertex_count,
                            .mesh_uv_count = scene->uv_count,
                            .trees_built = scene->trees_built,
                            .trees_refitted = scene->trees_refitted,
                            .sync_seconds = scene->sync_seconds};
    memcpy(info->origin, scene->world.origin, sizeof info->origin);
    for (int64_t i = 0; i < scene->mesh_count; i++)
        count_tree(&rg_mesh_at(scene, i)->tree, info);
    count_tree(&scene->top, info);
    unlock(scene);
    return RG_OK;
}

rg_status rg_scene_get_offsets(const rg_scene *scene, rg_array face_offsets,
                               rg_array vertex_offsets, rg_array edge_offsets) {
    static const char *const names[] = {"face_offsets", "vertex_offsets", "edge_offsets"};
    RG_REQUIRE(scene);
    lock_for_reading(scene);
    const rg_array *targets[] = {&face_offsets, &vertex_offsets, &edge_offsets};
    const int32_t *sources[] = {scene->face_offsets.data, scene->vertex_offsets.data,
                                scene->edges.offsets.data};
    rg_array model = {NULL, RG_INT32, 1, {scene->shape_count + 1}};
    rg_status status = edge_offsets.dtype ? check_prepared(scene, RG_EDGES) : RG_OK;
    for (int k = 0; k < 3 && status == RG_OK; k++)
        if (targets[k]->dtype)
            status = rg_check_like(targets[k], "", names[k], &model);
    for (int k = 0; k < 3 && status == RG_OK; k++)
        for (int64_t i = 0; targets[k]->dtype && i <= scene->shape_count; i++)
            ((int32_t *)targets[k]->data)[i] = i ? sources[k][i] : 0;
    unlock(scene);
    return status;
}
