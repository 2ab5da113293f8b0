/* Memory on devices, copies, and errors that devices leave for later. */
#include "base/device.h"

#include "base/array.h"
#include "base/heap.h"
#include "base/memory.h"

#include <string.h>

static rg_heap heap;

rg_status rg_set_device_allocator(const rg_allocator *allocator) {
    return rg_heap_replace(&heap, allocator);
}

static rg_status allocate_with(rg_allocator allocator, int32_t device, size_t bytes, void **block) {
    const rg_provider *provider = rg_loaded_provider();
    int code = 0;
    if (allocator.allocate)
        *block = allocator.allocate(allocator.user, device, bytes);
    else
        code = provider->allocate(device - 1, bytes, false, block);
    if (code ? code == provider->out_of_memory : !*block)
        return RG_FAIL(RG_OUT_OF_MEMORY, "out of memory on %s: could not allocate %zu bytes",
                       rg_name_device(device).text, bytes);
    if (!code && allocator.allocate && (code = provider->wait_for_all(device - 1)))
        allocator.release(allocator.user, device, *block);
    return rg_provider_status(device, code, "allocating");
}

rg_status rg_device_allocate(int32_t device, size_t bytes, void **block) {
    RG_REQUIRE(block);
    RG_TRY(rg_open_device(device));
    if (device == RG_CPU)
        return (*block = rg_allocate(bytes)) ? RG_OK : RG_OUT_OF_MEMORY;
    rg_heap_add_block(&heap);
    rg_status status = allocate_with(heap.allocator, device, RG_MAX(bytes, 1), block);
    if (status != RG_OK) {
        rg_heap_remove_block(&heap);
        *block = NULL;
    }
    return status;
}

void rg_device_free(int32_t device, void *block) {
    if (device == RG_CPU || !block) {
        rg_free(block);
        return;
    }
    (void)rg_loaded_provider()->wait_for_all(device - 1);
    rg_allocator allocator = heap.allocator;
    if (allocator.release)
        allocator.release(allocator.user, device, block);
    else
        (void)rg_loaded_provider()->release(device - 1, false, block);
    rg_heap_remove_block(&heap);
}

static rg_status copy(int32_t device, void *handle, bool waits, void *target, const void *source,
                      size_t bytes) {
    if (device == RG_CPU && bytes)
        memmove(target, source, bytes);
    if (device == RG_CPU || !bytes)
        return RG_OK;
    rg_stream stream = {device - 1, handle};
    int code = rg_loaded_provider()->copy(stream, target, source, bytes);
    return rg_provider_status(device, code || !waits ? code : rg_loaded_provider()->wait(stream),
                              "copying");
}

rg_status rg_transfer(int32_t device, void *target, const void *source, size_t bytes) {
    return copy(device, RG_OWN_STREAM, true, target, source, bytes);
}

rg_status rg_array_copy(rg_array target, rg_array source, void *stream) {
    rg_array model = source;
    RG_TRY(rg_check_like(&source, "", "source", &model));
    model.device = target.device;
    RG_TRY(rg_check_like(&target, "", "target", &model));
    RG_TRY(rg_open_device(source.device));
    RG_TRY(rg_open_device(target.device));
    return copy(source.device ? source.device : target.device, stream,
                source.device != target.device, target.data, source.data, rg_array_bytes(&source));
}

rg_status rg_device_wait(int32_t device) {
    RG_TRY(rg_open_device(device));
    if (device == RG_CPU)
        return RG_OK;
    return rg_provider_status(device, rg_loaded_provider()->wait_for_all(device - 1),
                              "running earlier work");
}

rg_status rg_deferred_error_create(int32_t device, rg_deferred_error **record) {
    RG_REQUIRE(record);
    if (device == RG_CPU)
        return RG_FAIL(RG_INVALID_ARGUMENT, "calls on the CPU defer no errors");
    RG_TRY(rg_open_device(device));
    void *block;
    int code = rg_loaded_provider()->allocate(device - 1, sizeof **record, true, &block);
    RG_TRY(rg_provider_status(device, code, "allocating"));
    *record = memset(block, 0, sizeof **record);
    return RG_OK;
}

void rg_deferred_error_destroy(int32_t device, rg_deferred_error *record) {
    if (record && rg_device_wait(device) == RG_OK)
        (void)rg_loaded_provider()->release(device - 1, true, record);
}

rg_status rg_deferred_error_take(rg_deferred_error *record) {
    RG_REQUIRE(record);
    const char *problem = __atomic_load_n(&record->problem, __ATOMIC_ACQUIRE);
    if (!problem)
        return RG_OK;
    rg_set_error("an earlier call of %s on a device was refused: %s %s (entry %lld)",
                 record->operation, record->array, problem, (long long)record->index);
    __atomic_store_n(&record->problem, NULL, __ATOMIC_RELEASE);
    return RG_INVALID_ARGUMENT;
}
