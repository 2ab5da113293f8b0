/* Finds and loads the CUDA provider. */
#include "base/device.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef _WIN32
#include <dlfcn.h>
#include <unistd.h>
#endif

#define FILE_NAME "libraygrad_cuda.so"

enum { PATH_SIZE = 4096 };

static struct {
    const rg_provider *table;
    int device_count;
    char failure[RG_MESSAGE_SIZE];
} loaded;

#ifdef _WIN32
bool rg_cuda_is_installed(void) { return false; }

static rg_status load(void) {
    return RG_FAIL(RG_DEVICE_ERROR, "the CUDA provider is for Linux only");
}
#else
static const char *chosen_path(void) {
#ifdef __GLIBC__
    const char *path = secure_getenv("RAYGRAD_CUDA_PROVIDER");
#else
    const char *path = getenv("RAYGRAD_CUDA_PROVIDER");
#endif
    return path && *path ? path : NULL;
}

/* NULL if there is no such file. */
static const char *path_beside_library(char path[PATH_SIZE]) {
    Dl_info library;
    const char *slash =
        dladdr(&loaded, &library) && library.dli_fname ? strrchr(library.dli_fname, '/') : NULL;
    if (!slash)
        return NULL;
    (void)snprintf(path, PATH_SIZE, "%.*s/" FILE_NAME, (int)(slash - library.dli_fname),
                   library.dli_fname);
    return access(path, R_OK) == 0 ? path : NULL;
}

bool rg_cuda_is_installed(void) {
    char path[PATH_SIZE];
    return chosen_path() ? access(chosen_path(), R_OK) == 0 : path_beside_library(path) != NULL;
}

static rg_status load(void) {
    char beside[PATH_SIZE];
    const char *path = chosen_path() ? chosen_path() : path_beside_library(beside);
    void *library = dlopen(path ? path : FILE_NAME, RTLD_NOW | RTLD_LOCAL);
    if (!library && path)
        return RG_FAIL(RG_DEVICE_ERROR, "the CUDA provider could not be loaded: %s", dlerror());
    if (!library)
        return RG_FAIL(RG_DEVICE_ERROR, "the CUDA provider, " FILE_NAME ", is not installed; build "
                                        "raygrad again with nvcc on the PATH");
    const rg_provider *table = dlsym(library, RG_PROVIDER_SYMBOL);
    if (!table || strcmp(table->version, RG_VERSION) != 0)
        return RG_FAIL(RG_DEVICE_ERROR, "%s is not the CUDA provider of raygrad " RG_VERSION,
                       path ? path : FILE_NAME);
    int code = table->count_devices(&loaded.device_count);
    if (code || !loaded.device_count)
        return RG_FAIL(RG_DEVICE_ERROR, "CUDA is not available: %s",
                       code ? table->explain(code) : "there is no device");
    loaded.table = table;
    return RG_OK;
}
#endif

static void load_and_note_failure(void) {
    if (load() != RG_OK)
        (void)snprintf(loaded.failure, sizeof loaded.failure, "%s", rg_last_error());
}

rg_status rg_cuda_device_count(int *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    RG_REQUIRE(count);
    pthread_once(&once, load_and_note_failure);
    *count = loaded.table ? loaded.device_count : 0;
    return loaded.table ? RG_OK : RG_FAIL(RG_DEVICE_ERROR, "%s", loaded.failure);
}

rg_status rg_open_device(int32_t device) {
    if (device == RG_CPU)
        return RG_OK;
    if (device < 0)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%d is not a device; use RG_CPU or RG_CUDA(n)", device);
    int count;
    RG_TRY(rg_cuda_device_count(&count));
    if (device > count)
        return RG_FAIL(RG_DEVICE_ERROR, "there is no %s; CUDA sees %d device%s",
                       rg_name_device(device).text, count, count == 1 ? "" : "s");
    return RG_OK;
}

const rg_provider *rg_loaded_provider(void) { return loaded.table; }

rg_device_name rg_name_device(int32_t device) {
    rg_device_name name = {"the CPU"};
    if (device != RG_CPU)
        (void)snprintf(name.text, sizeof name.text, "cuda:%lld", (long long)device - 1);
    return name;
}

rg_status rg_provider_status(int32_t device, int code, const char *doing) {
    if (!code)
        return RG_OK;
    return RG_FAIL(code == loaded.table->out_of_memory ? RG_OUT_OF_MEMORY : RG_DEVICE_ERROR,
                   "%s failed while %s: %s", rg_name_device(device).text, doing,
                   loaded.table->explain(code));
}

rg_status rg_cuda_describe(int32_t device, rg_cuda_info *info) {
    RG_REQUIRE(info);
    if (device == RG_CPU)
        return RG_FAIL(RG_INVALID_ARGUMENT, "device must be RG_CUDA(n), not RG_CPU");
    RG_TRY(rg_open_device(device));
    return rg_provider_status(device, loaded.table->describe(device - 1, info), "being probed");
}
