/* A frame loop that allocates nothing. A sheet is wrung about its middle while its heights descend
 * toward a target; each frame updates the vertices, refits, traces and differentiates. The library
 * gets its memory from an allocator of ours, which counts the requests.
 *
 *   cc frame_loop.c $(pkg-config --cflags --libs raygrad) -lm -o frame_loop && ./frame_loop */
#include <raygrad/raygrad.h>

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 32, VERTICES = (CELLS + 1) * (CELLS + 1), FACES = 2 * CELLS * CELLS };
enum { SIDE = 96, RAYS = SIDE * SIDE, FRAMES = 40 };

static void check(rg_status status) {
    if (status != RG_OK) {
        (void)fprintf(stderr, "raygrad: %s\n", rg_last_error());
        exit(1);
    }
}

#ifdef _WIN32
#define ALLOCATE(bytes) _aligned_malloc(bytes, 64)
#define RELEASE _aligned_free
#else
#define ALLOCATE(bytes) aligned_alloc(64, bytes)
#define RELEASE free
#endif

static void *allocate(void *count, int32_t device, size_t bytes) {
    (void)device;
    atomic_fetch_add((atomic_long *)count, 1);
    return ALLOCATE(bytes);
}

static void release(void *count, int32_t device, void *block) {
    (void)count, (void)device;
    RELEASE(block);
}

/* All that a frame reads and writes. */
typedef struct world {
    float flat[VERTICES][3], vertices[VERTICES][3], grad_vertices[VERTICES][3];
    int32_t faces[FACES][3];
    float origins[RAYS][3], down[3], t[RAYS], grad_t[RAYS];
    int32_t shape_id[RAYS], global_prim_id[RAYS];

    rg_scene *scene;
    rg_rays rays;
    rg_hits hits, grad_hits;
    rg_scene_derivatives gradients;
    rg_context context;
} world;

static void set_up(world *w) {
    rg_mesh mesh = {RG_ARRAY(w->flat[0], VERTICES, 3), RG_ARRAY(w->faces[0], FACES, 3),
                    .dynamic = true};
    check(rg_shape_grid(&(rg_grid){mesh.vertices, mesh.faces, RG_NO_ARRAY, CELLS, CELLS, 2, 2},
                        NULL));
    check(rg_scene_create(NULL, &w->scene));
    check(rg_scene_add_mesh(w->scene, &mesh, NULL));
    check(rg_scene_build(w->scene));

    for (int i = 0; i < RAYS; i++) {
        int row = i / SIDE, column = i % SIDE;
        w->origins[i][0] = (float)column / SIDE - 0.5F;
        w->origins[i][1] = (float)row / SIDE - 0.5F;
        w->origins[i][2] = 2;
    }
    w->down[2] = -1;
    w->rays = (rg_rays){RG_ARRAY(w->origins[0], RAYS, 3), RG_ARRAY(w->down, 3)};
    w->hits = (rg_hits){.t = RG_ARRAY(w->t, RAYS),
                        .shape_id = RG_ARRAY(w->shape_id, RAYS),
                        .global_prim_id = RG_ARRAY(w->global_prim_id, RAYS)};
    w->grad_hits = (rg_hits){.t = RG_ARRAY(w->grad_t, RAYS)};
    w->gradients = (rg_scene_derivatives){.vertices = RG_ARRAY(w->grad_vertices[0], VERTICES, 3)};

    /* One workspace, of the larger size, serves both passes in every frame. */
    rg_context forward = {.measure = true}, backward = {.measure = true};
    check(rg_scene_intersect(w->scene, &w->rays, &w->hits, &forward));
    check(rg_scene_intersect_vjp(w->scene, &w->rays, &w->hits, &w->grad_hits, &w->gradients,
                                 &backward));
    size_t bytes = forward.workspace_needed > backward.workspace_needed ? forward.workspace_needed
                                                                        : backward.workspace_needed;
    w->context.workspace_size = bytes;
    check(rg_device_allocate(RG_CPU, bytes, &w->context.workspace));
}

/* Returns the mean squared distance of the hits from the height 0.5. */
static float run_frame(world *w, int frame) {
    for (int i = 0; i < VERTICES; i++) {
        float x = w->flat[i][0], y = w->flat[i][1], angle = 0.1F * (float)frame * hypotf(x, y);
        w->vertices[i][0] = x * cosf(angle) - y * sinf(angle);
        w->vertices[i][1] = x * sinf(angle) + y * cosf(angle);
        w->vertices[i][2] -= 0.01F * w->grad_vertices[i][2];
    }
    check(rg_scene_update_mesh_vertices(w->scene, 0, RG_ARRAY(w->vertices[0], VERTICES, 3)));
    check(rg_scene_refit(w->scene));
    check(rg_scene_intersect(w->scene, &w->rays, &w->hits, &w->context));
    float loss = 0;
    for (int i = 0; i < RAYS; i++) {
        w->grad_t[i] = w->shape_id[i] < 0 ? 0 : w->t[i] - 1.5F;
        loss += w->grad_t[i] * w->grad_t[i] / RAYS;
    }
    check(rg_scene_intersect_vjp(w->scene, &w->rays, &w->hits, &w->grad_hits, &w->gradients,
                                 &w->context));
    return loss;
}

static void tear_down(world *w) {
    rg_device_free(RG_CPU, w->context.workspace);
    rg_scene_destroy(w->scene);
}

int main(void) {
    static atomic_long allocations;
    static world w;
    check(rg_set_host_allocator(&(rg_allocator){allocate, release, &allocations}));
    set_up(&w);
    long in_set_up = atomic_exchange(&allocations, 0);
    float loss = 0;
    for (int frame = 0; frame < FRAMES; frame++)
        loss = run_frame(&w, frame);
    long in_frames = atomic_load(&allocations);
    printf("loss %.1e; %ld allocations to set up, and %ld in %d frames\n", loss, in_set_up,
           in_frames, FRAMES);

    /* Between runs of frames, there is time to mend a tree that all the moving has made slow. */
    rg_scene_info info;
    check(rg_scene_get_info(w.scene, &info));
    if (info.has_decayed)
        check(rg_scene_build(w.scene));
    tear_down(&w);
    return in_frames == 0 && loss < 1e-2F ? 0 : 1;
}
