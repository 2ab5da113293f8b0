/* What every area shares: status codes, arrays, the call context, threads and SIMD levels. */
#ifndef RAYGRAD_BASE_H
#define RAYGRAD_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RG_VERSION "0.1.0"
#define RG_ABI_VERSION 1

#ifdef __cplusplus
#define RG_LINKAGE extern "C"
#else
#define RG_LINKAGE extern
#endif

#if !defined(RG_BUILDING_SHARED)
#define RG_API RG_LINKAGE
#elif defined(_WIN32)
#define RG_API RG_LINKAGE __declspec(dllexport)
#else
#define RG_API RG_LINKAGE __attribute__((visibility("default")))
#endif

/* A call that fails has written no output and changed no object, except after RG_CANCELLED or
 * RG_DEVICE_ERROR, which may leave outputs partly written. The library never prints or aborts. */
typedef enum rg_status {
    RG_OK = 0,
    RG_INVALID_ARGUMENT,    /* a wrong shape, index or value */
    RG_INVALID_TYPE,        /* a wrong element type */
    RG_INVALID_STATE,       /* an unbuilt scene, or hits of an earlier version of it */
    RG_UNSUPPORTED,         /* a derivative or SIMD level that is not there */
    RG_OUT_OF_MEMORY,       /* only calls that make or change an object allocate */
    RG_WORKSPACE_TOO_SMALL, /* rg_context.workspace_needed has the size */
    RG_CANCELLED,           /* rg_context.progress returned false */
    RG_DEVICE_ERROR         /* no provider, driver or such device, or the device has failed */
} rg_status;

/* Why this thread's latest failed call failed, naming the argument. Valid until its next. */
RG_API const char *rg_last_error(void);

/* The version of the library that is linked, which may differ from RG_VERSION. */
RG_API const char *rg_version(void);

typedef enum rg_dtype { RG_NONE = 0, RG_FLOAT32, RG_FLOAT64, RG_INT32, RG_BOOL } rg_dtype;

enum { RG_MAX_DIMS = 6 };

/* Devices: the host, or CUDA's number n. All the arrays of a call are on one. See device.h. */
#define RG_CPU 0
#define RG_CUDA(n) ((n) + 1)

/* A view of the caller's memory: contiguous, row-major, aligned for its elements.
 * A zeroed rg_array means "not given", or for an output "not wanted".
 *
 * In the shapes that these headers give, a leading N stands for any leading dimensions: rays may
 * be [3], [N, 3] or [H, W, 3], and outputs have the same. An input of one row serves all rows,
 * and its gradient is their sum. */
typedef struct rg_array {
    void *data;
    rg_dtype dtype;
    int32_t ndim;
    int64_t shape[RG_MAX_DIMS];
    int32_t device;
} rg_array;

/* The same view, marked as being in a device's memory. */
static inline rg_array rg_on_device(int32_t device, rg_array array) {
    array.device = device;
    return array;
}

#ifndef __cplusplus
/* clang-format off */
#define RG_DTYPE_OF(pointer) _Generic(*(pointer), \
    float: RG_FLOAT32, double: RG_FLOAT64, int32_t: RG_INT32, bool: RG_BOOL, uint8_t: RG_BOOL)
/* clang-format on */

/* RG_ARRAY(vertices, count, 3) views a float, double, int32_t or bool pointer with that shape. */
#define RG_ARRAY(pointer, ...)                                                                     \
    ((rg_array){(void *)(pointer),                                                                 \
                RG_DTYPE_OF(pointer),                                                              \
                (int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)),                     \
                {__VA_ARGS__}})
#define RG_SCALAR(pointer) ((rg_array){(void *)(pointer), RG_DTYPE_OF(pointer), 0, {0}})
#define RG_NO_ARRAY ((rg_array){NULL, RG_NONE, 0, {0}})
#endif

/* Most operations take one struct of their arrays and options. Outputs are optional. NAME_vjp and
 * NAME_jvp take a second struct of the same type for the derivatives, any of which may be left
 * out: a VJP reads the outputs' and overwrites the inputs', and a JVP does the reverse. */

/* Bytes that the array's shape and type describe. */
RG_API size_t rg_array_bytes(const rg_array *array);

typedef struct rg_deferred_error rg_deferred_error;

/* What an operation may use besides its arrays. Operations allocate nothing: their scratch memory
 * is this workspace and up to 128 KiB of the calling thread's stack. NULL is an empty context.
 * Calls that run at the same time need separate contexts. */
typedef struct rg_context {
    void *workspace; /* on the arrays' device, with any alignment and contents */
    size_t workspace_size;

    /* When set, the call checks its arguments, sets workspace_needed and does nothing else. The
     * size depends only on shapes, options, precision, device and which arrays are given. */
    bool measure;
    size_t workspace_needed;

    /* Optional. Called often, on the calling thread; return false to cancel. */
    bool (*progress)(void *user, double fraction);
    void *user;

    /* On a CUDA device, a call only enqueues its work, and never calls `progress`. */
    void *stream;                /* a cudaStream_t of that device; NULL is the default stream */
    rg_deferred_error *deferred; /* optional; see device.h */
    bool allow_nondeterministic; /* sums may use float atomics, and vary in their last bits */
} rg_context;

/* Sets how many threads a call may use, the caller's included, and starts them. 0 restores the
 * default: RAYGRAD_NUM_THREADS, or else what the process's affinity and CPU quota allow. Otherwise
 * threads start with the first scene or large call. Results never depend on the count. */
RG_API rg_status rg_set_num_threads(int count);
RG_API int rg_get_num_threads(void);

/* Calls work(data) on `count` threads, the caller's among them, and returns when all have. It has
 * the form of OpenMP's GOMP_parallel; `flags` is 0. */
typedef void rg_team(void (*work)(void *data), void *data, unsigned count, unsigned flags);

/* From now on this thread's calls run on a team of yours, with ours only making up the number. Use
 * it if your threads spin while idle, and so would hold up ours. NULL ends it. */
RG_API void rg_borrow_threads(rg_team *team, int count);

/* The index-th SIMD level that this processor runs, best first, or NULL past the last: some of
 * "avx512", "avx2", "sse2", "neon" and "scalar". Results never depend on the level. */
RG_API const char *rg_simd_level_at(int index);

/* Selects a level for later calls. The default is RAYGRAD_SIMD if it names one, or the best. */
RG_API rg_status rg_set_simd_level(const char *name);
RG_API const char *rg_get_simd_level(void);

#endif
