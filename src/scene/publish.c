/* Gives a scene's CUDA device what its queries read besides trees. */
#include "backend/cpu/simd.h"
#include "base/device.h"
#include "mesh/normal_sums.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_normal_sums_kernel);

rg_status rg_publish_topology(rg_scene *scene) {
    size_t shapes = (size_t)scene->shape_count, offsets = shapes ? shapes + 1 : 0;
    size_t faces = shapes ? (size_t)((const int32_t *)scene->face_offsets.data)[shapes] : 0;
    const struct {
        rg_buffer *buffer;
        size_t count;
    } tables[] = {{&scene->faces, 3 * (size_t)scene->face_count},
                  {&scene->face_uv, 3 * (size_t)scene->face_uv_count},
                  {&scene->shape_rows, RG_SHAPE_COLUMNS * shapes},
                  {&scene->face_offsets, offsets},
                  {&scene->vertex_offsets, offsets},
                  {&scene->shape_hints, (faces >> scene->hint_shift) + 2}};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        RG_TRY(rg_buffer_publish(tables[i].buffer, scene->device, 0,
                                 tables[i].count * sizeof(int32_t)));
    return RG_OK;
}

rg_status rg_publish_placement(rg_scene *scene) {
    size_t point = 3 * rg_dtype_size(scene->precision), shapes = (size_t)scene->shape_count;
    if (scene->has_new_transforms)
        RG_TRY(rg_buffer_publish(&scene->transforms, scene->device, 0, shapes * point / 3 * 16));
    scene->has_new_transforms = false;
    if (scene->is_built && scene->precision == RG_FLOAT32) /* then both are always zero */
        return RG_OK;
    RG_TRY(rg_buffer_publish(&scene->frames, scene->device, 0, shapes * point));
    return rg_buffer_publish(&scene->origin, scene->device, 0, point);
}

/* A query on a device may run much later, or be replayed, so it cannot fill a cache. */
rg_status rg_publish_normals(rg_scene *scene) {
    static const rg_op sum_normals = {
        "normal_sums",
        .arrays = {{"vertices", "V,3"}, {"faces", "F,3", 0, RG_INDEX}, {"sums", "V,3", RG_OUTPUT}},
        .stages = {RG_NORMAL_SUMS_STAGE(0, 1, 2)}};
    int32_t device = scene->device;
    if (device == RG_CPU || atomic_load(&scene->normal_state) == RG_FRESH)
        return RG_OK;
    rg_array points = {NULL, scene->precision, 2, {scene->vertex_count, 3}, device};
    rg_call call = {
        .arrays = {
            points, {scene->faces.on_device, RG_INT32, 2, {scene->face_count, 3}, device}, points}};
    call.arrays[0].data = scene->vertices.on_device;
    call.arrays[2].data = scene->normal_sums.on_device;
    rg_context context = {.measure = true};
    RG_TRY(rg_op_run(&sum_normals, &call, &context));
    RG_TRY(rg_buffer_reserve_on(&scene->scratch, device, context.workspace_needed));
    context =
        (rg_context){scene->scratch.on_device, context.workspace_needed, .stream = RG_OWN_STREAM};
    RG_TRY(rg_op_run(&sum_normals, &call, &context));
    RG_TRY(rg_device_wait(device));
    atomic_store(&scene->normal_state, RG_FRESH);
    return RG_OK;
}
