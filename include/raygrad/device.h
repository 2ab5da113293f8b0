/* Allocators and CUDA devices. The devices' code is in a separate library, the provider, which is
 * loaded by the first call that names a device. See docs/cuda.md. */
#ifndef RAYGRAD_DEVICE_H
#define RAYGRAD_DEVICE_H

#include "raygrad/base.h"

/* Whether the file named by RAYGRAD_CUDA_PROVIDER exists, or else libraygrad_cuda.so beside this
 * library. Loads nothing. */
RG_API bool rg_cuda_is_installed(void);

/* Loads the provider and the driver. Fails, saying why, unless there is at least one device. */
RG_API rg_status rg_cuda_device_count(int *count);

typedef struct rg_cuda_info {
    char name[256];
    int compute_capability; /* 90 for 9.0 */
    int multiprocessors;
    size_t memory_bytes;
    int driver_version, runtime_version; /* 13000 for 13.0 */
} rg_cuda_info;

/* Fails if the provider has no code that this device can run. */
RG_API rg_status rg_cuda_describe(int32_t device, rg_cuda_info *info);

/* Where objects get their memory. `allocate` returns NULL if there is none. Both functions may be
 * called by several threads at once, the library's own among them. */
typedef struct rg_allocator {
    void *(*allocate)(void *user, int32_t device, size_t bytes);
    void (*release)(void *user, int32_t device, void *block);
    void *user;
} rg_allocator;

/* Each fails while any block of the present allocator is in use, the default's too, so set them
 * before making objects. NULL restores the default: aligned_alloc, or cudaMalloc.
 * Host blocks must be aligned to 64 bytes, and their sizes are multiples of that. Device blocks
 * must be aligned to 256 bytes, and may still be in use by work that is already enqueued. */
RG_API rg_status rg_set_host_allocator(const rg_allocator *allocator);
RG_API rg_status rg_set_device_allocator(const rg_allocator *allocator);

/* Memory from those allocators, for callers without their own; RG_CPU is a device too. Freeing
 * waits for the device, and takes NULL. */
RG_API rg_status rg_device_allocate(int32_t device, size_t bytes, void **block);
RG_API void rg_device_free(int32_t device, void *block);

/* Copies between arrays of one type and shape, on any devices. A copy within a CUDA device is only
 * enqueued on `stream`; any other waits for that stream. */
RG_API rg_status rg_array_copy(rg_array target, rg_array source, void *stream);

/* Copies a small host array to a device without waiting, so that a CUDA graph can capture it. The
 * source is read at once, and each 2 KiB costs a launch. */
RG_API rg_status rg_array_write(rg_array target, rg_array source, void *stream);

/* Waits for all the work on a device. */
RG_API rg_status rg_device_wait(int32_t device);

/* A call on a device checks the values of its inputs there, and cannot wait for the verdict. If
 * one is bad, it fills its results with NaN, -1 or false, and describes the value in its context's
 * record, unless that holds an earlier one. A record serves any number of calls and devices. */
RG_API rg_status rg_deferred_error_create(int32_t device, rg_deferred_error **record);
/* Frees what rg_deferred_error_create made. */
RG_API void rg_deferred_error_destroy(int32_t device, rg_deferred_error *record);

/* Fails if a call that has run so far left an error, and clears the record. Does not wait. */
RG_API rg_status rg_deferred_error_take(rg_deferred_error *record);

#endif
