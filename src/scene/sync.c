/* Brings the trees up to date with the shapes.
 *
 * What a search finds never depends on how meshes are grouped into trees, or on whether a tree was
 * refitted or rebuilt. It does depend on the origin and the frames, so those are functions of the
 * present geometry alone: after any history, results equal those of a fresh build. */
#include "accel/triangle_leaf.h"
#include "animate/matrix.h"
#include "backend/backend.h"
#include "scene/scene.h"

#include <float.h>
#include <string.h>
#include <time.h>

/* Smaller trees are one task each; larger ones use all threads in turn. */
enum { SMALL_TREE = 16384, CACHED_FACES = 200000 };

static const double zero[3] = {0};

static rg_bounds moved_bounds(const rg_bounds *bounds, const double matrix[16]) {
    rg_bounds moved;
    for (ptrdiff_t row = 0; row < 3; row++) {
        moved.low[row] = moved.high[row] = matrix[4 * row + 3];
        for (int k = 0; k < 3; k++) {
            double a = matrix[4 * row + k] * bounds->low[k],
                   b = matrix[4 * row + k] * bounds->high[k];
            moved.low[row] += RG_MIN(a, b);
            moved.high[row] += RG_MAX(a, b);
        }
    }
    return moved;
}

/* A round point near the bounds, and zero if that is near enough. It seldom moves as they do. */
static void point_near(const rg_bounds *bounds, double point[3]) {
    double extent = 0;
    for (int axis = 0; axis < 3; axis++)
        extent = RG_MAX(extent, bounds->high[axis] - bounds->low[axis]);
    int exponent;
    (void)frexp(extent, &exponent);
    double step = ldexp(1, exponent);
    for (int axis = 0; axis < 3; axis++) {
        double steps = extent > 0 ? (bounds->low[axis] + bounds->high[axis]) / (2 * step) : 0;
        point[axis] = fabs(steps) < 2 ? 0 : round(steps) * step;
    }
}

static rg_status choose_origin(rg_scene *scene) {
    rg_bounds all = rg_empty_bounds();
    for (int64_t s = 0; s < scene->shape_count; s++) {
        const rg_scene_mesh *mesh = rg_mesh_at(scene, rg_shape_at(scene, s)->mesh);
        double matrix[16];
        rg_shape_transform(scene, s, matrix);
        rg_bounds own = moved_bounds(&mesh->bounds, matrix);
        for (int axis = 0; axis < 3 && mesh->face_count; axis++) {
            if (!(-own.low[axis] <= RG_MAX_COORDINATE && own.high[axis] <= RG_MAX_COORDINATE))
                return RG_FAIL(RG_INVALID_ARGUMENT,
                               "the transform of shape %lld takes it beyond the limit of 1e18",
                               (long long)s);
            all.low[axis] = RG_MIN(all.low[axis], own.low[axis]);
            all.high[axis] = RG_MAX(all.high[axis], own.high[axis]);
        }
    }
    if (!scene->origin_is_fixed)
        point_near(&all, scene->world.origin);
    double square = 0;
    for (int axis = 0; axis < 3; axis++) {
        double side = RG_MAX(all.high[axis] - all.low[axis], 0);
        square += side * side;
        rg_write_real(scene->origin.data, scene->precision, axis, scene->world.origin[axis]);
    }
    scene->diagonal = sqrt(square);
    return RG_OK;
}

static bool lives_in_world(const rg_scene *scene, const rg_scene_mesh *mesh) {
    return !mesh->instanced && rg_shape_at(scene, mesh->shape)->is_identity;
}

/* Refitting a whole group for a small part of it would cost more than the job, so that part leaves
 * for good. So does a mesh that was transformed, as it probably will be again. */
static void release_movers(rg_scene *scene) {
    for (int32_t i = 0; i < scene->mesh_count; i++) {
        rg_scene_mesh *mesh = rg_mesh_at(scene, i);
        mesh->stands_alone |= !lives_in_world(scene, mesh);
        if (mesh->leader != i)
            continue;
        int64_t moved = 0;
        for (int32_t k = i; k >= 0; k = rg_mesh_at(scene, k)->next)
            moved += rg_mesh_at(scene, k)->moved ? rg_mesh_at(scene, k)->face_count : 0;
        for (int32_t k = i; k >= 0 && 4 * moved < mesh->group_faces; k = rg_mesh_at(scene, k)->next)
            rg_mesh_at(scene, k)->stands_alone |= rg_mesh_at(scene, k)->moved;
    }
}

static int32_t face_shift(const rg_scene *scene, const rg_scene_mesh *mesh) {
    return rg_shape_row(scene, mesh->shape)[RG_SHAPE_FACE_SHIFT];
}

/* Meshes of a group share one offset from packed faces to global ids; an instance changes it. */
static void form_groups(rg_scene *scene) {
    rg_scene_mesh *last = NULL;
    for (int32_t i = 0; i < scene->mesh_count; i++) {
        rg_scene_mesh *mesh = rg_mesh_at(scene, i);
        int32_t leader = mesh->face_count ? i : -1;
        mesh->next = -1;
        mesh->group_faces = 0;
        if (leader >= 0 && !mesh->stands_alone) {
            if (last && face_shift(scene, last) == face_shift(scene, mesh)) {
                leader = last->leader;
                last->next = i;
            }
            last = mesh;
        }
        if (leader != mesh->leader && mesh->leader >= 0)
            rg_mesh_at(scene, mesh->leader)->needs_build = true;
        if (leader >= 0) {
            rg_scene_mesh *head = rg_mesh_at(scene, leader);
            head->needs_build |= leader != mesh->leader;
            head->needs_refit |= mesh->moved;
            head->group_faces += mesh->face_count;
        }
        mesh->leader = leader;
        mesh->moved = false;
    }
}

static void choose_frames(rg_scene *scene) {
    for (int32_t i = 0; i < scene->mesh_count; i++) {
        rg_scene_mesh *mesh = rg_mesh_at(scene, i);
        double frame[3];
        memcpy(frame, lives_in_world(scene, mesh) ? scene->world.origin : zero, sizeof frame);
        if (!lives_in_world(scene, mesh) && scene->precision == RG_FLOAT64)
            point_near(&mesh->bounds, frame);
        for (int axis = 0; axis < 3; axis++) {
            mesh->needs_refit |= frame[axis] != mesh->frame[axis];
            mesh->frame[axis] = frame[axis];
        }
    }
    for (int64_t s = 0; s < scene->shape_count; s++)
        for (int axis = 0; axis < 3; axis++)
            rg_write_real(scene->frames.data, scene->precision, 3 * s + axis,
                          rg_mesh_at(scene, rg_shape_at(scene, s)->mesh)->frame[axis]);
}

/* Which trees a sync builds again, besides those whose faces are no longer the same. */
typedef enum rebuild { NO_TREE, DECAYED_TREES, EVERY_TREE } rebuild;

typedef struct tree_updates {
    rg_scene *scene;
    rebuild rebuilds;
    bool small; /* which trees this round takes */
    atomic_int built, refitted;
    atomic_int status;
} tree_updates;

static rg_status build_group(const rg_scene *scene, rg_scene_mesh *head, rg_triangles *triangles) {
    int64_t count = 0;
    for (int32_t k = head->leader; k >= 0; k = rg_mesh_at(scene, k)->next)
        count++;
    rg_id_run *runs = rg_allocate((size_t)(count + 1) * sizeof *runs);
    if (!runs)
        return RG_OUT_OF_MEMORY;
    runs[0].before = 0;
    for (int32_t k = head->leader, i = 0; k >= 0; k = rg_mesh_at(scene, k)->next, i++) {
        runs[i].first_id = rg_mesh_at(scene, k)->first_face;
        runs[i + 1].before = runs[i].before + rg_mesh_at(scene, k)->face_count;
    }
    runs[count].first_id = 0;
    triangles->runs = runs;
    triangles->run_count = count;
    rg_primitives primitives = rg_triangle_primitives(triangles);
    rg_status status = rg_tree_build(&head->tree, &primitives);
    rg_free(runs);
    return status;
}

static rg_status update_tree(tree_updates *updates, rg_scene_mesh *head) {
    const rg_scene *scene = updates->scene;
    rg_triangles triangles = {.vertices = rg_scene_data(scene, &scene->vertices),
                              .precision = scene->precision,
                              .faces = rg_scene_data(scene, &scene->faces),
                              .prefetch = head->group_faces > CACHED_FACES,
                              .device = scene->device};
    memcpy(triangles.origin, head->frame, sizeof head->frame);
    if (head->needs_refit && !head->needs_build) {
        rg_primitives primitives = rg_triangle_primitives(&triangles);
        RG_TRY(rg_tree_refit(&head->tree, &primitives));
        head->needs_build = updates->rebuilds != NO_TREE && rg_tree_has_decayed(&head->tree);
        atomic_fetch_add(&updates->refitted, 1);
    }
    if (head->needs_build)
        RG_TRY(build_group(scene, head, &triangles));
    atomic_fetch_add(&updates->built, head->needs_build);
    head->needs_build = head->needs_refit = false;
    return RG_OK;
}

static void update_trees(void *data, int64_t begin, int64_t end) {
    tree_updates *updates = data;
    for (int64_t i = begin; i < end && atomic_load(&updates->status) == RG_OK; i++) {
        rg_scene_mesh *head = rg_mesh_at(updates->scene, i);
        bool small = head->group_faces < SMALL_TREE && updates->scene->device == RG_CPU;
        rg_status status =
            head->leader == i && small == updates->small ? update_tree(updates, head) : RG_OK;
        if (status != RG_OK)
            atomic_store(&updates->status, status);
    }
}

static rg_status update_all_trees(rg_scene *scene, rebuild rebuilds) {
    tree_updates updates = {scene, rebuilds};
    update_trees(&updates, 0, scene->mesh_count);
    RG_TRY((rg_status)atomic_load(&updates.status));
    updates.small = true;
    (void)rg_for_each(scene->mesh_count, scene->mesh_count / 256 + 1, update_trees, &updates, NULL);
    scene->trees_built = atomic_load(&updates.built);
    scene->trees_refitted = atomic_load(&updates.refitted);
    if (atomic_load(&updates.status) != RG_OK) /* another thread may have the message */
        return RG_FAIL(RG_OUT_OF_MEMORY, "out of memory while building the scene's trees");
    return RG_OK;
}

/* From the shape's frame to the scene's origin. */
static void search_transform(const rg_scene *scene, int64_t shape, double matrix[16]) {
    const double *frame = rg_mesh_at(scene, rg_shape_at(scene, shape)->mesh)->frame;
    rg_shape_transform(scene, shape, matrix);
    for (ptrdiff_t k = 0; k < 3; k++) {
        double *row = matrix + 4 * k;
        row[3] += row[0] * frame[0] + row[1] * frame[1] + row[2] * frame[2];
        row[3] -= scene->world.origin[k];
    }
}

void rg_shape_placement(const rg_scene *scene, int64_t shape, float to_world[3][4]) {
    double matrix[16];
    search_transform(scene, shape, matrix);
    for (int i = 0; i < 12; i++)
        to_world[i / 4][i % 4] = (float)matrix[i];
}

static void place_instance(const rg_scene *scene, int64_t shape, rg_instance *instance) {
    const rg_scene_mesh *mesh = rg_mesh_at(scene, rg_shape_at(scene, shape)->mesh);
    instance->tree = mesh->tree.memory;
    instance->id_offset = -rg_shape_row(scene, shape)[RG_SHAPE_FACE_SHIFT];
    double matrix[16];
    search_transform(scene, shape, matrix);
    rg_shape_placement(scene, shape, instance->to_world);
    (void)rg_invert_linear(matrix, instance->to_object);
    /* The mesh's own bounds, unlike its tree's, do not depend on how that was built. */
    rg_bounds local;
    for (ptrdiff_t k = 0; k < 3; k++) {
        instance->position[k] = matrix[4 * k + 3];
        double low = mesh->bounds.low[k] - mesh->frame[k],
               high = mesh->bounds.high[k] - mesh->frame[k];
        double slack = 4 * FLT_EPSILON * RG_MAX(-low, high);
        local.low[k] = low - slack;
        local.high[k] = high + slack;
    }
    rg_bounds world = moved_bounds(&local, matrix);
    rg_box box = {{(float)world.low[0], (float)world.low[1], (float)world.low[2], 0},
                  {(float)world.high[0], (float)world.high[1], (float)world.high[2], 0}};
    instance->bounds = lives_in_world(scene, mesh) ? mesh->tree.bounds : rg_padded_box(box);
}

static void list_instances(const void *data, int64_t begin, int64_t end, rg_item *items) {
    for (int64_t i = begin; i < end; i++)
        items[i] = rg_make_item(((const rg_instance *)data)[i].bounds, (int32_t)i);
}

static float bound_instances(const void *data, char *tree, rg_node *node, int first, int count,
                             int64_t ahead) {
    (void)tree, (void)ahead;
    float area = 0;
    for (int slot = first; slot < first + count; slot++) {
        rg_box bounds = ((const rg_instance *)data)[node->child[slot] >> 3].bounds;
        rg_set_slot(node, slot, bounds);
        area += rg_half_area(bounds);
    }
    return area;
}

static void search_in(rg_world *world, const rg_tree *tree, const rg_instance *instances) {
    world->tree = tree->memory;
    world->instances = instances;
    world->bounds = tree->bounds;
    world->stack_need += tree->stack_need;
    world->bytes += tree->bytes;
    world->visits += tree->visits;
}

static rg_status update_world(rg_scene *scene, rebuild rebuilds) {
    RG_TRY(rg_buffer_reserve(&scene->instances, (size_t)scene->shape_count * sizeof(rg_instance)));
    RG_TRY(rg_buffer_reserve(&scene->parts, (size_t)scene->shape_count * sizeof(rg_part)));
    rg_instance *instances = scene->instances.data;
    rg_part *parts = scene->parts.data;
    rg_world *world = &scene->world;
    const rg_scene_mesh *last = NULL;
    int64_t count = 0;
    world->stack_need = 0;
    world->bytes = 0;
    world->visits = 0;
    for (int64_t s = 0; s < scene->shape_count; s++) {
        int32_t index = rg_shape_at(scene, s)->mesh, leader = rg_mesh_at(scene, index)->leader;
        const int32_t *offsets = (const int32_t *)scene->face_offsets.data + s;
        parts[s] = (rg_part){offsets[0], offsets[1], (int32_t)count};
        if (leader != index) {
            parts[s].instance = leader < 0 ? -1 : parts[rg_mesh_at(scene, leader)->shape].instance;
            continue;
        }
        last = rg_mesh_at(scene, index);
        place_instance(scene, s, &instances[count++]);
        world->stack_need = RG_MAX(world->stack_need, last->tree.stack_need);
        world->visits = RG_MAX(world->visits, last->tree.visits);
        world->bytes += last->shape == s ? last->tree.bytes : 0;
    }
    RG_TRY(rg_buffer_publish(&scene->parts, scene->device, 0,
                             (size_t)scene->shape_count * sizeof *parts));
    if (count == 1 && lives_in_world(scene, last)) {
        rg_tree_release(&scene->top);
        world->stack_need = 0;
        world->bytes = 0;
        world->visits = 0;
        world->id_offset = instances->id_offset;
        search_in(world, &last->tree, NULL);
        return RG_OK;
    }
    rg_primitives items = {count, 0, instances, list_instances, bound_instances};
    RG_TRY(
        rg_buffer_publish(&scene->instances, scene->device, 0, (size_t)count * sizeof *instances));
    instances = rg_scene_data(scene, &scene->instances);
    if (scene->device != RG_CPU)
        items = rg_instances_on_device(instances, count, scene->device);
    bool keeps = rebuilds == NO_TREE && scene->top.memory && scene->top.primitive_count == count;
    RG_TRY((keeps ? rg_tree_refit : rg_tree_update)(&scene->top, &items));
    search_in(world, &scene->top, instances);
    return RG_OK;
}

static rg_status index_shapes(rg_scene *scene) {
    const int32_t *offsets = scene->face_offsets.data;
    int64_t faces = scene->shape_count ? offsets[scene->shape_count] : 0;
    scene->hint_shift = 2;
    while (faces >> scene->hint_shift > 16 * scene->shape_count)
        scene->hint_shift++;
    int64_t count = (faces >> scene->hint_shift) + 2;
    RG_TRY(rg_buffer_reserve(&scene->shape_hints, (size_t)count * sizeof(int32_t)));
    for (int64_t i = 0, shape = 0; i < count; i++) {
        while (shape + 1 < scene->shape_count && offsets[shape + 1] <= i << scene->hint_shift)
            shape++;
        ((int32_t *)scene->shape_hints.data)[i] = (int32_t)shape;
    }
    RG_TRY(rg_buffer_reserve(&scene->origin, sizeof scene->world.origin));
    RG_TRY(rg_publish_topology(scene));
    return rg_buffer_reserve_on(&scene->normal_sums, scene->device,
                                (size_t)scene->vertex_count * 3 * rg_dtype_size(scene->precision));
}

static double seconds_now(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static rg_status sync_scene(rg_scene *scene, const void *which) {
    rebuild rebuilds = *(const rebuild *)which;
    bool from_scratch = rebuilds == EVERY_TREE;
    if (scene->is_synced && !from_scratch)
        return RG_OK;
    double start = seconds_now();
    scene->is_synced = false;
    for (int64_t i = 0; from_scratch && i < scene->mesh_count; i++)
        rg_mesh_at(scene, i)->needs_build = true;
    if (from_scratch)
        rg_tree_release(&scene->top);
    if (!scene->is_built)
        RG_TRY(index_shapes(scene));
    RG_TRY(choose_origin(scene));
    release_movers(scene);
    form_groups(scene);
    choose_frames(scene);
    RG_TRY(rg_publish_placement(scene));
    RG_TRY(update_all_trees(scene, rebuilds));
    RG_TRY(update_world(scene, rebuilds));
    RG_TRY(rg_publish_normals(scene));
    if (scene->device == RG_CPU)
        rg_find_walls(&scene->world, &scene->walls);
    scene->is_built = scene->is_synced = true;
    scene->sync_seconds = seconds_now() - start;
    return RG_OK;
}

rg_status rg_scene_build(rg_scene *scene) {
    return rg_scene_change(scene, sync_scene, &(rebuild){EVERY_TREE});
}

rg_status rg_scene_sync(rg_scene *scene) {
    return rg_scene_change(scene, sync_scene, &(rebuild){DECAYED_TREES});
}

rg_status rg_scene_refit(rg_scene *scene) {
    return rg_scene_change(scene, sync_scene, &(rebuild){NO_TREE});
}

static rg_status prepare(rg_scene *scene, const void *wanted) {
    unsigned parts = *(const unsigned *)wanted;
    if (parts & ~(unsigned)(RG_EDGES | RG_EDGE_SEARCH | RG_WINDING))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "parts must combine RG_EDGES, RG_EDGE_SEARCH and RG_WINDING");
    RG_TRY(sync_scene(scene, &(rebuild){DECAYED_TREES}));
    if (parts & (RG_EDGES | RG_EDGE_SEARCH))
        RG_TRY(rg_list_edges(scene));
    if (parts & RG_EDGE_SEARCH)
        RG_TRY(rg_update_edge_tree(scene));
    return parts & RG_WINDING ? rg_update_rims(scene) : RG_OK;
}

rg_status rg_scene_prepare(rg_scene *scene, unsigned parts) {
    return rg_scene_change(scene, prepare, &parts);
}
