/* The CUDA provider: all the code that only a GPU can run. Its kernels are the library's own files,
 * which nvcc compiles a second time. */
#include "backend/cuda/entry.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include <cstring>
#include <dlfcn.h>
#include <map>
#include <string_view>

namespace {

enum { NO_SUCH_KERNEL = -1, TOO_MANY_THREADS = -2 };

struct kernel {
    const void *function;
    size_t argument_bytes;
};

/* Filled while this library loads, and only read afterwards. */
std::map<std::pair<std::string_view, int>, kernel> &kernels() {
    static std::map<std::pair<std::string_view, int>, kernel> all;
    return all;
}

/* The driver's cuCtxGetCurrent and cuCtxSetCurrent. To go back by cudaSetDevice would give a thread
 * that had no context one on device 0, which takes hundreds of megabytes there. */
int (*get_context)(void **context);
int (*set_context)(void *context);

/* Runs `work` with a device current. The runtime is linked statically, so its record of the last
 * error is ours alone; it is cleared because CUB would take it for one of its own. */
template <typename Work> int on_device(int ordinal, Work work) {
    void *before = nullptr;
    int current = -1;
    (void)get_context(&before);
    if (before)
        (void)cudaGetDevice(&current);
    cudaError_t error = current == ordinal ? cudaSuccess : cudaSetDevice(ordinal);
    if (error == cudaSuccess)
        error = work();
    if (error != cudaSuccess)
        (void)cudaGetLastError();
    if (current != ordinal)
        (void)set_context(before);
    return error;
}

cudaStream_t handle_of(rg_stream stream) { return static_cast<cudaStream_t>(stream.handle); }

const char *explain(int code) {
    switch (code) {
    case NO_SUCH_KERNEL:
        return "the provider was built from other sources than the library; install both again";
    case TOO_MANY_THREADS:
        return "the call has more rows than one launch can cover";
    case cudaErrorInsufficientDriver:
        return "there is no NVIDIA driver, or it is older than the provider's CUDA runtime";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
        return "the provider has no code for this GPU and driver; build it again with "
               "CMAKE_CUDA_ARCHITECTURES=native";
    default:
        return cudaGetErrorString(static_cast<cudaError_t>(code));
    }
}

int count_devices(int *count) {
    if (cudaError_t error = cudaGetDeviceCount(count))
        return error;
    if (void *driver = dlopen("libcuda.so.1", RTLD_NOW)) {
        get_context = reinterpret_cast<int (*)(void **)>(dlsym(driver, "cuCtxGetCurrent"));
        set_context = reinterpret_cast<int (*)(void *)>(dlsym(driver, "cuCtxSetCurrent"));
    }
    return get_context && set_context ? cudaSuccess : cudaErrorInsufficientDriver;
}

int describe(int ordinal, rg_cuda_info *info) {
    return on_device(ordinal, [&] {
        cudaDeviceProp properties;
        cudaFuncAttributes unused;
        cudaError_t error = cudaGetDeviceProperties(&properties, ordinal);
        if (error != cudaSuccess)
            return error;
        static_assert(sizeof info->name == sizeof properties.name);
        std::memcpy(info->name, properties.name, sizeof info->name);
        info->compute_capability = 10 * properties.major + properties.minor;
        info->multiprocessors = properties.multiProcessorCount;
        info->memory_bytes = properties.totalGlobalMem;
        (void)cudaDriverGetVersion(&info->driver_version);
        (void)cudaRuntimeGetVersion(&info->runtime_version);
        return cudaFuncGetAttributes(&unused, kernels().begin()->second.function);
    });
}

/* Addresses are unified, so a device reaches a shared block by the host's pointer. */
int allocate(int ordinal, size_t bytes, bool shared, void **block) {
    return on_device(ordinal, [&] {
        return shared ? cudaHostAlloc(block, bytes, cudaHostAllocPortable | cudaHostAllocMapped)
                      : cudaMalloc(block, bytes);
    });
}

int release(int ordinal, bool shared, void *block) {
    return on_device(ordinal, [&] { return shared ? cudaFreeHost(block) : cudaFree(block); });
}

int wait_for_all(int ordinal) { return on_device(ordinal, cudaDeviceSynchronize); }

int wait_for(rg_stream stream) {
    return on_device(stream.ordinal, [&] { return cudaStreamSynchronize(handle_of(stream)); });
}

int copy(rg_stream stream, void *target, const void *source, size_t bytes) {
    return on_device(stream.ordinal, [&] {
        return cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, handle_of(stream));
    });
}

int launch(rg_stream stream, const rg_task *task, rg_span span, const void *arguments) {
    auto found = kernels().find({task->name, task->variant});
    if (found == kernels().end() || found->second.argument_bytes != task->argument_bytes)
        return NO_SUCH_KERNEL;
    int64_t blocks = (span.end - span.first - 1) / RG_BLOCK_THREADS + 1;
    if (blocks > INT32_MAX)
        return TOO_MANY_THREADS;
    void *parameters[] = {const_cast<void *>(arguments), &span};
    return on_device(stream.ordinal, [&] {
        return cudaLaunchKernel(found->second.function, dim3(static_cast<unsigned>(blocks)),
                                dim3(RG_BLOCK_THREADS), parameters, 0, handle_of(stream));
    });
}

/* The scratch is measured for all 64 bits, so that its size does not depend on their number. */
int sort(rg_stream stream, const rg_sorting *s, rg_scratch *scratch) {
    cub::DoubleBuffer<uint64_t> keys(s->keys[0], s->keys[1]);
    cub::DoubleBuffer<int32_t> values(s->values[0], s->values[1]);
    int error = on_device(stream.ordinal, [&] {
        return cub::DeviceRadixSort::SortPairs(
            scratch->memory, scratch->bytes, keys, values, static_cast<uint32_t>(s->count), 0,
            scratch->memory ? s->key_bits : 64, handle_of(stream));
    });
    if (!error && scratch->memory && keys.Current() != s->keys[0])
        error = copy(stream, s->keys[0], keys.Current(), s->count * sizeof(uint64_t));
    if (!error && scratch->memory && values.Current() != s->values[0])
        error = copy(stream, s->values[0], values.Current(), s->count * sizeof(int32_t));
    return error;
}

int scan(rg_stream stream, int32_t *values, int64_t count, rg_scratch *scratch) {
    return on_device(stream.ordinal, [&] {
        return cub::DeviceScan::InclusiveSum(scratch->memory, scratch->bytes, values, values,
                                             static_cast<uint32_t>(count), handle_of(stream));
    });
}

} // namespace

rg_cuda_entry::rg_cuda_entry(const char *name, int variant, size_t argument_bytes,
                             const void *function) {
    kernels()[{name, variant}] = {function, argument_bytes};
}

extern "C" __attribute__((visibility("default")))
const rg_provider raygrad_provider = {RG_VERSION, cudaErrorMemoryAllocation,
                                      explain,    count_devices,
                                      describe,   allocate,
                                      release,    wait_for_all,
                                      wait_for,   copy,
                                      launch,     sort,
                                      scan};
