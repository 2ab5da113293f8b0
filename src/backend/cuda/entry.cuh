/* Turns a function of a range into a CUDA kernel that the provider can find by name. */
#ifndef RG_BACKEND_CUDA_ENTRY_CUH
#define RG_BACKEND_CUDA_ENTRY_CUH

#include "base/portable.h"
#include "base/provider.h"

struct rg_cuda_entry {
    rg_cuda_entry(const char *name, int variant, size_t argument_bytes, const void *kernel);
};

#define RG_CUDA_ENTRY(symbol, name, variant, type, function)                                       \
    static_assert(sizeof(type) + sizeof(rg_span) <= 4096, "CUDA's limit for arguments");           \
    extern "C" __global__ void __launch_bounds__(RG_BLOCK_THREADS)                                 \
        symbol(const __grid_constant__ type arguments, const rg_span span) {                       \
        int64_t index = span.first + (int64_t)blockIdx.x * RG_BLOCK_THREADS + threadIdx.x;         \
        if (index < span.end && !(span.gate && *span.gate))                                        \
            function(&arguments, index, index + 1);                                                \
    }                                                                                              \
    static const rg_cuda_entry RG_JOIN(symbol, entry)(name, variant, sizeof(type),                 \
                                                      (const void *)symbol);

#endif
