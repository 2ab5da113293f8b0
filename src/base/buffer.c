#include "base/buffer.h"

#include "base/device.h"

rg_status rg_buffer_reserve_on(rg_buffer *buffer, int32_t device, size_t bytes) {
    void **block = device == RG_CPU ? &buffer->data : &buffer->on_device, *larger;
    size_t *capacity = device == RG_CPU ? &buffer->capacity : &buffer->device_capacity;
    if (*block && bytes <= *capacity)
        return RG_OK;
    bytes = RG_MAX(bytes, *capacity + *capacity / 2);
    RG_TRY(rg_device_allocate(device, bytes, &larger));
    rg_status status = *block ? rg_transfer(device, larger, *block, *capacity) : RG_OK;
    rg_device_free(device, status == RG_OK ? *block : larger);
    if (status == RG_OK) {
        *block = larger;
        *capacity = bytes;
    }
    return status;
}

rg_status rg_buffer_publish(rg_buffer *buffer, int32_t device, size_t first, size_t end) {
    if (device == RG_CPU)
        return RG_OK;
    RG_TRY(rg_buffer_reserve_on(buffer, device, end));
    return first < end ? rg_transfer(device, (char *)buffer->on_device + first,
                                     (char *)buffer->data + first, end - first)
                       : RG_OK;
}

rg_status rg_buffer_fetch(rg_buffer *buffer, int32_t device, size_t bytes) {
    if (device == RG_CPU)
        return RG_OK;
    RG_TRY(rg_buffer_reserve(buffer, bytes));
    return rg_transfer(device, buffer->data, buffer->on_device, bytes);
}

void rg_buffer_release(rg_buffer *buffer, int32_t device) {
    rg_device_free(RG_CPU, buffer->data);
    rg_device_free(device, buffer->on_device);
    *buffer = (rg_buffer){0};
}
