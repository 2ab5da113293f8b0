/* Times raygrad and Embree 4 from C on one scene, and checks that they agree.
 *
 *   against_embree PREFIX THREADS [KIND...]
 *
 * Reads raw float32 and int32 arrays: PREFIX.vertices [V,3], PREFIX.faces [F,3], and for each kind
 * of rays PREFIX.KIND [2,N,3] (origins, then directions; N a multiple of 16). A kind with
 * "segments" in its name has ends in place of directions. With no kind it times building and
 * refitting. Prints tab-separated lines: task, our seconds, Embree's, its best mode. Embree's rays
 * run on our thread pool, so that both get the same scheduling. */
#include "backend/backend.h"
#include "raygrad/raygrad.h"

#include <embree4/rtcore.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { REPEATS = 7, GRAIN = 4096 };

static double now(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

#define KEEP_BEST(best, statement)                                                                 \
    do {                                                                                           \
        double start = now();                                                                      \
        statement;                                                                                 \
        (best) = fmin(best, now() - start);                                                        \
    } while (0)

static void require(bool condition, const char *problem) {
    if (!condition) {
        (void)fprintf(stderr, "against_embree: %s\n", problem);
        exit(1);
    }
}

static void check(rg_status status) { require(status == RG_OK, rg_last_error()); }

/* Returns the number of 12-byte rows. Embree reads a little past the last. */
static int64_t read_rows(const char *prefix, const char *suffix, void **data) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s.%s", prefix, suffix);
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, path);
    size_t bytes = (size_t)ftell(file);
    rewind(file);
    *data = rg_allocate(bytes + 16);
    require(*data && fread(*data, 1, bytes, file) == bytes && fclose(file) == 0, path);
    return (int64_t)bytes / 12;
}

static rg_scene *our_scene(const rg_mesh *mesh) {
    rg_scene *scene;
    check(rg_scene_create(NULL, &scene));
    check(rg_scene_add_mesh(scene, mesh, NULL));
    check(rg_scene_build(scene));
    return scene;
}

static RTCScene embree_scene(RTCDevice device, const rg_mesh *mesh, enum RTCBuildQuality quality) {
    bool refit = quality == RTC_BUILD_QUALITY_REFIT;
    RTCScene scene = rtcNewScene(device);
    rtcSetSceneFlags(scene, refit ? RTC_SCENE_FLAG_DYNAMIC : RTC_SCENE_FLAG_NONE);
    rtcSetSceneBuildQuality(scene, refit ? RTC_BUILD_QUALITY_LOW : quality); /* or it rebuilds */
    RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
    rtcSetGeometryBuildQuality(geometry, quality);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                               mesh->vertices.data, 0, 12, (size_t)mesh->vertices.shape[0]);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                               mesh->faces.data, 0, 12, (size_t)mesh->faces.shape[0]);
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(scene, geometry);
    rtcReleaseGeometry(geometry);
    rtcCommitScene(scene);
    return scene;
}

static void embree_update(RTCScene scene) {
    rtcUpdateGeometryBuffer(rtcGetGeometry(scene, 0), RTC_BUFFER_TYPE_VERTEX, 0);
    rtcCommitGeometry(rtcGetGeometry(scene, 0));
    rtcCommitScene(scene);
}

static void our_update(rg_scene *scene, const rg_mesh *mesh) {
    check(rg_scene_update_mesh_vertices(scene, 0, mesh->vertices));
    check(rg_scene_sync(scene));
}

/* Writes new vertices, as a simulation would, so that no thread still has them in its cache. */
static void animate(const rg_mesh *mesh, int frame) {
    float *vertices = mesh->vertices.data;
    for (int64_t i = 0; i < 3 * mesh->vertices.shape[0]; i++)
        vertices[i] *= frame % 2 ? 0.5F : 2;
}

/* Each side repeats on its own: the other's threads spin for a while after a call. */
static void time_building(RTCDevice device, const rg_mesh *mesh) {
    double ours[2] = {INFINITY, INFINITY}, theirs[3] = {INFINITY, INFINITY, INFINITY};
    rg_scene *scene = NULL;
    for (int i = 0; i < REPEATS; i++) {
        rg_scene_destroy(scene);
        KEEP_BEST(ours[0], scene = our_scene(mesh));
    }
    for (int i = 0; i < 10 * REPEATS; i++) {
        animate(mesh, i);
        KEEP_BEST(ours[1], our_update(scene, mesh));
    }
    for (int i = 0; i < REPEATS; i++) {
        RTCScene built;
        KEEP_BEST(theirs[0], built = embree_scene(device, mesh, RTC_BUILD_QUALITY_MEDIUM));
        KEEP_BEST(theirs[2], embree_update(built));
        rtcReleaseScene(built);
    }
    RTCScene refitted = embree_scene(device, mesh, RTC_BUILD_QUALITY_REFIT);
    for (int i = 0; i < 10 * REPEATS; i++) {
        animate(mesh, i);
        KEEP_BEST(theirs[1], embree_update(refitted));
    }
    rg_scene_info info;
    check(rg_scene_get_info(scene, &info));
    printf("build\t%g\t%g\tmedium quality\n", ours[0], theirs[0]);
    printf("refit\t%g\t%g\tmedium quality, which rebuilds\n", ours[1], theirs[2]);
    printf("refit\t%g\t%g\trefit quality\n", ours[1], theirs[1]);
    printf("tree bytes\t%g\t0\t\n", (double)info.tree_bytes / (double)info.face_count);
    rtcReleaseScene(refitted);
    rg_scene_destroy(scene);
}

typedef struct embree_run {
    RTCScene scene;
    bool any_hit, coherent;
    const float *origins, *directions;
    float tmin, tmax;
    float *t; /* -infinity where blocked, for any_hit */
    int32_t *id;
} embree_run;

#define SET_RAY(ray, at, row)                                                                      \
    do {                                                                                           \
        const float *o = run->origins + 3 * (row), *d = run->directions + 3 * (row);               \
        (ray).org_x at = o[0], (ray).org_y at = o[1], (ray).org_z at = o[2];                       \
        (ray).dir_x at = d[0], (ray).dir_y at = d[1], (ray).dir_z at = d[2];                       \
        (ray).tnear at = run->tmin, (ray).tfar at = run->tmax, (ray).time at = 0;                  \
        (ray).mask at = ~0U, (ray).flags at = 0;                                                   \
    } while (0)

static void trace_1(void *data, int64_t begin, int64_t end) {
    const embree_run *run = data;
    for (int64_t row = begin; row < end; row++) {
        struct RTCRayHit query;
        SET_RAY(query.ray, , row);
        query.hit.geomID = query.hit.primID = RTC_INVALID_GEOMETRY_ID;
        if (run->any_hit) {
            rtcOccluded1(run->scene, &query.ray, NULL);
        } else {
            rtcIntersect1(run->scene, &query, NULL);
            run->id[row] = (int32_t)query.hit.primID;
        }
        run->t[row] = query.ray.tfar;
    }
}

#define TRACE_PACKETS(width)                                                                       \
    static void trace_##width(void *data, int64_t begin, int64_t end) {                            \
        const embree_run *run = data;                                                              \
        struct RTCIntersectArguments closest;                                                      \
        struct RTCOccludedArguments any;                                                           \
        rtcInitIntersectArguments(&closest);                                                       \
        rtcInitOccludedArguments(&any);                                                            \
        closest.flags = any.flags = run->coherent ? RTC_RAY_QUERY_FLAG_COHERENT : 0;               \
        _Alignas(64) int valid[width];                                                             \
        memset(valid, -1, sizeof valid);                                                           \
        for (int64_t first = begin; first < end; first += (width)) {                               \
            struct RTCRayHit##width query;                                                         \
            for (int k = 0; k < (width); k++) {                                                    \
                SET_RAY(query.ray, [k], first + k);                                                \
                query.hit.geomID[k] = query.hit.primID[k] = RTC_INVALID_GEOMETRY_ID;               \
            }                                                                                      \
            if (run->any_hit) {                                                                    \
                rtcOccluded##width(valid, run->scene, &query.ray, &any);                           \
            } else {                                                                               \
                rtcIntersect##width(valid, run->scene, &query, &closest);                          \
                memcpy(run->id + first, query.hit.primID, sizeof query.hit.primID);                \
            }                                                                                      \
            memcpy(run->t + first, query.ray.tfar, sizeof query.ray.tfar);                         \
        }                                                                                          \
    }

TRACE_PACKETS(8)
TRACE_PACKETS(16)

static const struct {
    const char *name;
    rg_range_function *trace;
    bool coherent;
} modes[] = {{"single rays", trace_1, false},
             {"packets of 8", trace_8, false},
             {"packets of 16", trace_16, false},
             {"coherent packets of 8", trace_8, true},
             {"coherent packets of 16", trace_16, true}};

enum { MODES = sizeof modes / sizeof *modes };

/* Tries every mode on medium- and high-quality trees. Returns mode + MODES * quality. */
static int fastest_mode(embree_run *run, RTCScene scenes[2], int64_t count) {
    double times[2 * MODES];
    int best = 0;
    for (int i = 0; i < 2 * MODES; i++) {
        run->scene = scenes[i / MODES];
        run->coherent = modes[i % MODES].coherent;
        times[i] = INFINITY;
        for (int k = 0; k < 3 && (k == 0 || times[i] < 1.5 * times[best]); k++)
            KEEP_BEST(times[i], (void)rg_for_each(count, GRAIN, modes[i % MODES].trace, run, NULL));
        best = times[i] < times[best] ? i : best;
    }
    run->scene = scenes[best / MODES];
    run->coherent = modes[best % MODES].coherent;
    return best;
}

static void time_rays(const rg_scene *scene, RTCScene scenes[2], const char *prefix,
                      const char *kind) {
    float *data;
    int64_t count = read_rows(prefix, kind, (void **)&data) / 2;
    rg_rays rays = {RG_ARRAY(data, count, 3), RG_ARRAY(data + 3 * count, count, 3)};
    float *t = rg_allocate(2 * (size_t)count * sizeof *t);
    int32_t *id = rg_allocate(2 * (size_t)count * sizeof *id);
    bool *blocked = rg_allocate((size_t)count);
    require(t && id && blocked, "out of memory");
    rg_hits hits = {.t = RG_ARRAY(t, count), .global_prim_id = RG_ARRAY(id, count)};
    for (int any_hit = 0; any_hit < 2; any_hit++) {
        embree_run run = {NULL, any_hit,  false,     data,      data + 3 * count,
                          0,    INFINITY, t + count, id + count};
        int mode = fastest_mode(&run, scenes, count);
        double ours = INFINITY, theirs = INFINITY;
        for (int i = 0; i < REPEATS; i++) {
            KEEP_BEST(ours, check(any_hit ? rg_scene_shadow_test(scene, &rays,
                                                                 RG_ARRAY(blocked, count), NULL)
                                          : rg_scene_intersect(scene, &rays, &hits, NULL)));
            KEEP_BEST(theirs,
                      (void)rg_for_each(count, GRAIN, modes[mode % MODES].trace, &run, NULL));
        }
        int64_t different = 0; /* Embree's fast mode is not watertight, so a few may differ */
        for (int64_t i = 0; i < count; i++)
            different += any_hit ? blocked[i] != (run.t[i] < 0)
                                 : id[i] != run.id[i] && !(fabsf(t[i] - run.t[i]) < 1e-3F * t[i]);
        require(different <= count / 2000, "the answers differ from Embree's");
        printf("%s %s\t%g\t%g\t%s, %s quality\n", kind, any_hit ? "occlusion" : "closest hit", ours,
               theirs, modes[mode % MODES].name, mode < MODES ? "medium" : "high");
    }
    rg_free(data);
    rg_free(t);
    rg_free(id);
    rg_free(blocked);
}

/* Embree is given the directions ready made, and the usual trim at both ends. */
static void time_segments(const rg_scene *scene, RTCScene scenes[2], const char *prefix,
                          const char *kind) {
    float *data;
    int64_t count = read_rows(prefix, kind, (void **)&data) / 2;
    float *directions = rg_allocate(4 * (size_t)count * sizeof(float));
    bool *visible = rg_allocate((size_t)count);
    require(directions && visible, "out of memory");
    for (int64_t i = 0; i < 3 * count; i++)
        directions[i] = data[3 * count + i] - data[i];
    rg_visibility arrays = {RG_ARRAY(data, count, 3), RG_ARRAY(data + 3 * count, count, 3),
                            .visible = RG_ARRAY(visible, count)};
    embree_run run = {NULL,       true,  false,     data,
                      directions, 1e-5F, 1 - 1e-5F, directions + 3 * count};
    int mode = fastest_mode(&run, scenes, count);
    double ours = INFINITY, theirs = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        KEEP_BEST(ours, check(rg_scene_visible(scene, &arrays, NULL)));
        KEEP_BEST(theirs, (void)rg_for_each(count, GRAIN, modes[mode % MODES].trace, &run, NULL));
    }
    int64_t different = 0; /* the trim is too short at grazing angles */
    for (int64_t i = 0; i < count; i++)
        different += visible[i] == (run.t[i] < 0);
    require(different <= count / 100, "the answers differ from Embree's");
    printf("%s\t%g\t%g\t%s, %s quality\n", kind, ours, theirs, modes[mode % MODES].name,
           mode < MODES ? "medium" : "high");
    rg_free(data);
    rg_free(directions);
    rg_free(visible);
}

int main(int argc, char **argv) {
    require(argc >= 3, "usage: against_embree PREFIX THREADS [KIND...]");
    check(rg_set_num_threads((int)strtol(argv[2], NULL, 10)));
    const char *level = rg_get_simd_level(); /* so RAYGRAD_SIMD limits both */
    char settings[64];
    (void)snprintf(settings, sizeof settings, "threads=%d,max_isa=%s", rg_get_num_threads(),
                   strcmp(level, "scalar") ? level : "sse2");
    RTCDevice device = rtcNewDevice(settings);
    float *vertices;
    int32_t *faces;
    int64_t vertex_count = read_rows(argv[1], "vertices", (void **)&vertices);
    int64_t face_count = read_rows(argv[1], "faces", (void **)&faces);
    rg_mesh mesh = {RG_ARRAY(vertices, vertex_count, 3), RG_ARRAY(faces, face_count, 3)};
    if (argc == 3) {
        time_building(device, &mesh);
        return 0;
    }
    rg_scene *scene = our_scene(&mesh);
    RTCScene scenes[2] = {embree_scene(device, &mesh, RTC_BUILD_QUALITY_MEDIUM),
                          embree_scene(device, &mesh, RTC_BUILD_QUALITY_HIGH)};
    for (int i = 3; i < argc; i++)
        (strstr(argv[i], "segments") ? time_segments : time_rays)(scene, scenes, argv[1], argv[i]);
    return 0;
}
