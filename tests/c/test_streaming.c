/* Frames that allocate nothing, and the caller's allocator. The harness counts every call of the
 * system's allocator and of pthread_create. */
#include "harness.h"

#define main example_main
int main(void);
#include "../../examples/frame_loop.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

static rg_scene_info info_of(const rg_scene *scene) {
    rg_scene_info info;
    OK(rg_scene_get_info(scene, &info));
    return info;
}

static long allocations(void) { return atomic_load(&allocator_calls); }

static void the_example_allocates_in_no_frame_though_its_tree_decays(void) {
    world *w = NEW(world, 1), *before = NEW(world, 1);
    set_up(w);
    long calls = allocations();
    for (int frame = 0; frame < FRAMES; frame++)
        (void)run_frame(w, frame);
    CHECK(allocations() == calls);
    CHECK(info_of(w->scene).has_decayed);

    *before = *w;
    OK(rg_scene_build(w->scene));
    CHECK(!info_of(w->scene).has_decayed);
    OK(rg_scene_intersect(w->scene, &w->rays, &w->hits, &w->context));
    for (int i = 0; i < RAYS; i++)
        CHECK(w->t[i] == before->t[i] && w->global_prim_id[i] == before->global_prim_id[i]);
    tear_down(w);
}

enum { INSTANCES = 100 };

static rg_array moved_to(double x, double y, double z) {
    double matrix[16] = {1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, z, 0, 0, 0, 1};
    static double kept[16];
    return RG_ARRAY((double *)memcpy(kept, matrix, sizeof kept), 4, 4);
}

/* A still mesh, a moving one, and instances of that in a row. */
static rg_scene *crowd_of(rg_mesh *mesh) {
    rg_scene *scene = scene_of(mesh);
    mesh->dynamic = true;
    OK(rg_scene_add_mesh(scene, mesh, NULL));
    for (int i = 0; i < INSTANCES; i++)
        OK(rg_scene_add_instance(scene, 1, moved_to(3 * i, 0, 0), NULL));
    OK(rg_scene_build(scene));
    return scene;
}

/* The faces of a sphere, each with corners of its own. */
static rg_mesh loose_faces(int subdivisions) {
    rg_mesh mesh = icosphere(subdivisions, RG_FLOAT64);
    int64_t count = 3 * mesh.faces.shape[0];
    double *corners = NEW(double, 3 * count);
    int32_t *faces = mesh.faces.data;
    for (int64_t i = 0; i < count; i++) {
        memcpy(corners + 3 * i, (double(*)[3])mesh.vertices.data + faces[i], sizeof(double[3]));
        faces[i] = (int32_t)i;
    }
    mesh.vertices = RG_ARRAY(corners, count, 3);
    return mesh;
}

static void drift(const rg_mesh *mesh) {
    for (int64_t i = 0; i < 3 * mesh->faces.shape[0]; i++) {
        double step = uniform(-0.02, 0.02);
        for (int64_t corner = 0; corner < 3; corner++)
            ((double *)mesh->vertices.data)[i / 3 * 9 + 3 * corner + i % 3] += step;
    }
}

static void refits_allocate_nothing_however_shapes_move(void) {
    rg_mesh mesh = loose_faces(SLOWDOWN > 1 ? 3 : 5);
    rg_scene *scene = crowd_of(&mesh);
    long calls = allocations();
    for (int frame = 0; frame < 6; frame++) {
        for (int shape = 1; shape < INSTANCES + 2; shape++)
            OK(rg_scene_set_mesh_transform(scene, shape, moved_to(uniform(0, 300), 1e3 * frame, 0),
                                           RG_WHOLE));
        OK(rg_scene_refit(scene));
        CHECK(info_of(scene).has_decayed); /* at first, only the tree over the shapes */
        drift(&mesh);
        OK(rg_scene_update_mesh_vertices(scene, 1, mesh.vertices));
        OK(rg_scene_refit(scene));
    }
    CHECK(allocations() == calls);
    rg_scene_destroy(scene);
}

/* Hands out a block of ours, and never reuses any of it. */
typedef struct pool {
    char *memory;
    size_t size;
    atomic_size_t used;
    atomic_long taken, returned;
} pool;

static void *take_from_pool(void *user, int32_t device, size_t bytes) {
    pool *p = user;
    CHECK(device == RG_CPU && bytes && bytes % 64 == 0);
    size_t start = atomic_fetch_add(&p->used, bytes);
    if (start + bytes > p->size)
        return NULL;
    atomic_fetch_add(&p->taken, 1);
    return p->memory + start;
}

static void return_to_pool(void *user, int32_t device, void *block) {
    pool *p = user;
    CHECK(device == RG_CPU && (char *)block >= p->memory && (char *)block < p->memory + p->size);
    atomic_fetch_add(&p->returned, 1);
}

static pool *use_pool(size_t size, size_t misalignment) {
    pool *p = NEW(pool, 1);
    char *memory = temporary(size + 128);
    p->memory = memory + -(uintptr_t)memory % 64 + misalignment;
    p->size = size;
    OK(rg_set_host_allocator(&(rg_allocator){take_from_pool, return_to_pool, p}));
    return p;
}

static void a_sync_allocates_only_to_rebuild_and_only_from_the_callers_allocator(void) {
    rg_mesh mesh = loose_faces(3);
    pool *p = use_pool(16 << 20, 0);
    long calls = allocations();
    rg_scene *scene = scene_of(&mesh);
    int rebuilds = 0, frames = 40;
    for (int frame = 0; frame < frames; frame++) {
        long taken = atomic_load(&p->taken);
        drift(&mesh);
        OK(rg_scene_update_mesh_vertices(scene, 0, mesh.vertices));
        OK(rg_scene_sync(scene));
        rg_scene_info info = info_of(scene);
        CHECK((atomic_load(&p->taken) > taken) == (info.trees_built > 0) && !info.has_decayed);
        rebuilds += info.trees_built > 0;
    }
    CHECK(rebuilds > 0 && rebuilds < frames / 2);
    OK(rg_scene_prepare(scene, RG_EDGE_SEARCH | RG_WINDING));
    rg_point_index *index;
    OK(rg_point_index_create(mesh.vertices, RG_NO_ARRAY, &index));
    CHECK(allocations() == calls);

    rg_scene_destroy(scene);
    FAILS(rg_set_host_allocator(NULL), RG_INVALID_STATE, "still in use");
    rg_point_index_destroy(index);
    CHECK(atomic_load(&p->taken) == atomic_load(&p->returned));
    OK(rg_set_host_allocator(NULL));
}

static void unfit_allocators_are_refused(void) {
    rg_scene *scene;
    FAILS(rg_set_host_allocator(&(rg_allocator){take_from_pool}), RG_INVALID_ARGUMENT, "both");
    (void)use_pool(0, 0);
    FAILS(rg_scene_create(NULL, &scene), RG_OUT_OF_MEMORY, "out of memory");
    pool *p = use_pool(1 << 20, 8);
    FAILS(rg_scene_create(NULL, &scene), RG_OUT_OF_MEMORY, "aligned to 64");
    CHECK(atomic_load(&p->returned) == 1);
    OK(rg_set_host_allocator(NULL));

    OK(rg_scene_create(NULL, &scene));
    FAILS(rg_set_host_allocator(&(rg_allocator){take_from_pool, return_to_pool, p}),
          RG_INVALID_STATE, "still in use");
    rg_scene_destroy(scene);
}

void run_tests(void) {
    RUN(the_example_allocates_in_no_frame_though_its_tree_decays);
    RUN(refits_allocate_nothing_however_shapes_move);
    RUN(a_sync_allocates_only_to_rebuild_and_only_from_the_callers_allocator);
    RUN(unfit_allocators_are_refused);
}
