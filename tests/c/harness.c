#include "harness.h"

#include <errno.h>
#include <pthread.h>

char subject[200];
int32_t scene_device;
atomic_long allocator_calls, failing_call = -1;

static uint64_t random_state;
static void **temporaries;
static size_t temporary_count;
static int passed;
static const char *only;

#ifdef WRAP_ALLOCATION
#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        if (atomic_fetch_add(&allocator_calls, 1) == atomic_load(&failing_call))                   \
            return failure;                                                                        \
        return __real_##name arguments;                                                            \
    }

#ifdef _WIN32 /* whose headers call it through the import table */
static void *count_aligned_malloc(size_t size, size_t alignment) {
    extern void *(*__real___imp__aligned_malloc)(size_t, size_t);
    bool fails = atomic_fetch_add(&allocator_calls, 1) == atomic_load(&failing_call);
    return fails ? NULL : __real___imp__aligned_malloc(size, alignment);
}
void *(*__wrap___imp__aligned_malloc)(size_t, size_t) = count_aligned_malloc;
#else
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *block, size_t size), (block, size))
WRAP(void *, aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
#endif
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument),
     (thread, attributes, start, argument))
#endif

void fail(const char *file, int line, const char *condition) {
    (void)fprintf(stderr, "%s:%d: failed: %s\n  subject: %s\n  level: %s\n  last error: %s\n", file,
                  line, condition, subject, rg_get_simd_level(), rg_last_error());
    _Exit(1);
}

void *temporary(size_t bytes) {
    temporaries = realloc(temporaries, (temporary_count + 1) * sizeof *temporaries);
    void *block = calloc(bytes ? bytes : 1, 1);
    CHECK(temporaries && block);
    return temporaries[temporary_count++] = block;
}

void free_temporaries(void) {
    while (temporary_count)
        free(temporaries[--temporary_count]);
}

double uniform(double low, double high) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * (double)(random_state >> 11) * 0x1p-53;
}

void seed_from(const char *text) {
    for (random_state = 1; *text; text++)
        random_state = random_state * 131 + (uint8_t)*text;
}

int32_t below(int32_t bound) { return (int32_t)uniform(0, bound); }

rg_context *roomy_context(void) {
    static char workspace[32 << 20];
    static rg_context context = {workspace, sizeof workspace};
    return &context;
}

rg_scene *scene_of(const rg_mesh *mesh) {
    rg_scene *scene;
    OK(rg_scene_create(&(rg_scene_options){mesh->vertices.dtype, .device = scene_device}, &scene));
    OK(rg_scene_add_mesh(scene, mesh, NULL));
    OK(rg_scene_build(scene));
    return scene;
}

rg_mesh icosphere(int subdivisions, rg_dtype precision) {
    int64_t faces = (int64_t)20 << 2 * subdivisions, vertices = faces / 2 + 2;
    rg_mesh mesh = {{NULL, precision, 2, {vertices, 3}},
                    RG_ARRAY(NEW(int32_t, 3 * faces), faces, 3)};
    mesh.vertices.data = temporary(rg_array_bytes(&mesh.vertices));
    OK(rg_shape_icosphere(&(rg_icosphere){mesh.vertices, mesh.faces, subdivisions, 1}, NULL));
    return mesh;
}

void run_test(const char *name, void (*test)(void)) {
    if (only && !strstr(name, only))
        return;
    printf("%s\n", name);
    (void)fflush(stdout);
    random_state = 1;
    subject[0] = '\0';
    OK(rg_set_num_threads(2));
    OK(rg_set_simd_level(rg_simd_level_at(0)));
    test();
    free_temporaries();
    passed++;
}

/* An argument runs only the tests whose names contain it. */
int main(int argc, char **argv) {
    only = argc > 1 ? argv[1] : NULL;
    run_tests();
    printf("%d passed, 0 failed\n", passed);
    return passed == 0;
}
