/* All that the library asks of a device. The CUDA provider exports one of these tables. */
#ifndef RG_BASE_PROVIDER_H
#define RG_BASE_PROVIDER_H

#include "raygrad/device.h"

typedef void rg_task_function(const void *arguments, int64_t begin, int64_t end);

/* A function of a range of indices. A provider finds its own build by name and variant. */
typedef struct rg_task {
    const char *name;
    int variant;
    size_t argument_bytes;
    rg_task_function *run; /* the host's build */
} rg_task;

enum { RG_BLOCK_THREADS = 128 };

/* Thread i takes the index first + i, if that is less than `end`. */
typedef struct rg_span {
    int64_t first, end;
    const int32_t *gate; /* optional; nothing runs unless it holds 0 */
} rg_span;

typedef struct rg_stream {
    int ordinal; /* the device's number in CUDA */
    void *handle;
} rg_stream;

/* cudaStreamPerThread, on which objects are built. */
#define RG_OWN_STREAM ((void *)2) /* NOLINT(performance-no-int-to-ptr) */

/* With NULL memory, a sort or scan only sets the size. */
typedef struct rg_scratch {
    void *memory;
    size_t bytes;
} rg_scratch;

/* Sorts the first of each pair of arrays, using the second. */
typedef struct rg_sorting {
    uint64_t *keys[2];
    int32_t *values[2];
    int64_t count;
    int key_bits;
} rg_sorting;

/* Functions return 0 or a code of the provider's own, and leave the current device as it was.
 * Those with a stream only enqueue, except `wait`. */
typedef struct rg_provider {
    const char *version; /* RG_VERSION */
    int out_of_memory;   /* that code */
    const char *(*explain)(int code);
    int (*count_devices)(int *count);
    int (*describe)(int ordinal, rg_cuda_info *info);
    /* A shared block is in host memory, which every device can write. */
    int (*allocate)(int ordinal, size_t bytes, bool shared, void **block);
    int (*release)(int ordinal, bool shared, void *block);
    int (*wait_for_all)(int ordinal);
    int (*wait)(rg_stream stream);
    int (*copy)(rg_stream stream, void *target, const void *source, size_t bytes);
    int (*launch)(rg_stream stream, const rg_task *task, rg_span span, const void *arguments);
    int (*sort)(rg_stream stream, const rg_sorting *sorting, rg_scratch *scratch);
    int (*scan)(rg_stream stream, int32_t *values, int64_t count, rg_scratch *scratch);
} rg_provider;

#define RG_PROVIDER_SYMBOL "raygrad_provider"

/* Host strings, which a device only passes along. `problem` is written last. */
struct rg_deferred_error {
    const char *operation, *array;
    int64_t index;
    const char *problem;
};

#endif
