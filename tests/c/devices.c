#include "devices.h"

#include "base/array.h"

#ifndef _WIN32
#include <dlfcn.h>
#endif

enum { SKIPPED = 77, MOST_COPIES = 1 << 16 };

static rg_array copies[MOST_COPIES];
static int copy_count;

void require_device(void) {
    int count;
    if (rg_cuda_device_count(&count) == RG_OK)
        return;
    printf("skipped: %s\n", rg_last_error());
    exit(SKIPPED);
}

emulator_controls *emulator(void) {
#ifdef _WIN32
    return NULL;
#else
    const char *path = getenv("RAYGRAD_CUDA_PROVIDER");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    return library ? dlsym(library, "raygrad_emulator") : NULL;
#endif
}

static void *take_memory(int32_t device, size_t bytes) {
    CHECK(copy_count < MOST_COPIES);
    rg_array *block = &copies[copy_count++];
    OK(rg_device_allocate(block->device = device, bytes, &block->data));
    return block->data;
}

static void free_copies_after(int count) {
    for (; copy_count > count; copy_count--)
        rg_device_free(copies[copy_count - 1].device, copies[copy_count - 1].data);
}

void free_copies(void) { free_copies_after(0); }

rg_array copy_to(int32_t device, rg_array array) {
    if (!array.dtype || array.device == device)
        return array;
    rg_array copy = rg_on_device(device, array);
    copy.data = take_memory(device, rg_array_bytes(&array));
    OK(rg_array_copy(copy, array, NULL));
    return copy;
}

bool are_same(const rg_array *a, const rg_array *b) {
    size_t size = rg_dtype_size(a->dtype);
    bool is_real = a->dtype == RG_FLOAT32 || a->dtype == RG_FLOAT64;
    for (int64_t i = 0, count = a->dtype ? rg_element_count(a) : 0; i < count; i++)
        if (memcmp((char *)a->data + (size_t)i * size, (char *)b->data + (size_t)i * size, size) !=
                0 &&
            !(is_real && isnan(rg_read_real(a->data, a->dtype, i)) &&
              isnan(rg_read_real(b->data, b->dtype, i))))
            return false;
    return true;
}

static rg_status enqueue(const rg_op *op, rg_call *call, int32_t device, rg_context *context) {
    context->measure = true;
    RG_TRY(rg_op_run(op, call, context));
    context->measure = false;
    context->workspace_size = context->workspace_needed;
    context->workspace = (char *)take_memory(device, context->workspace_size + 1) + 1;
    emulator_controls *controls = emulator();
    if (!controls)
        return rg_op_run(op, call, context);
    controls->begin_capture(context->stream);
    rg_status status = rg_op_run(op, call, context);
    controls->end_capture();
    for (int replay = 0; replay < 2 && status == RG_OK; replay++)
        controls->replay();
    return status;
}

rg_status run_on_device(const rg_op *op, rg_call *call, int32_t device,
                        bool allow_nondeterministic) {
    static rg_deferred_error *deferred;
    if (!deferred)
        OK(rg_deferred_error_create(device, &deferred));
    int mark = copy_count;
    rg_call moved = *call;
    for (int i = 0; i < RG_MAX_ARRAYS; i++) {
        moved.arrays[i] = copy_to(device, call->arrays[i]);
        moved.derivatives[i] = copy_to(device, call->derivatives[i]);
    }
    rg_context context = {.deferred = deferred, .allow_nondeterministic = allow_nondeterministic};
    rg_status status = enqueue(op, &moved, device, &context);
    for (int i = 0; i < 2 * RG_MAX_ARRAYS; i++) {
        rg_array target = (i % 2 ? call->derivatives : call->arrays)[i / 2];
        rg_array source = (i % 2 ? moved.derivatives : moved.arrays)[i / 2];
        if (target.dtype) /* inputs too, which must not have changed */
            OK(rg_array_copy(target, source, NULL));
    }
    OK(rg_device_wait(device));
    free_copies_after(mark);
    call->version = moved.version;
    return status == RG_OK ? rg_deferred_error_take(deferred) : status;
}
