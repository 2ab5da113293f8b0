/* An object's array: a block that grows geometrically and keeps its contents. An object on a CUDA
 * device has it there, in host memory, or in both. */
#ifndef RG_BASE_BUFFER_H
#define RG_BASE_BUFFER_H

#include "base/status.h"

typedef struct rg_buffer {
    void *data, *on_device;
    size_t capacity, device_capacity;
} rg_buffer;

static inline void *rg_buffer_on(const rg_buffer *buffer, int32_t device) {
    return device == RG_CPU ? buffer->data : buffer->on_device;
}

rg_status rg_buffer_reserve_on(rg_buffer *buffer, int32_t device, size_t bytes);

static inline rg_status rg_buffer_reserve(rg_buffer *buffer, size_t bytes) {
    return rg_buffer_reserve_on(buffer, RG_CPU, bytes);
}

/* Copies the host's bytes from `first` to `end` to the device, making room there. */
rg_status rg_buffer_publish(rg_buffer *buffer, int32_t device, size_t first, size_t end);

/* The reverse, for the first `bytes`. */
rg_status rg_buffer_fetch(rg_buffer *buffer, int32_t device, size_t bytes);

void rg_buffer_release(rg_buffer *buffer, int32_t device);

#endif
