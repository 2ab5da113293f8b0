/* The same model with one CUDA thread for each height. */
#include "two_ray.h"

#include <stdio.h>

enum { HEIGHTS = 256 };

__global__ void sweep(float *gains, float *slopes) {
    radio_link link = link_over_concrete(R(1.5) + R(0.01) * (real)threadIdx.x), grad;
    gains[threadIdx.x] = two_ray_gain(&link, TM, &grad);
    slopes[threadIdx.x] = grad.target_height;
}

int main() {
    float *results = nullptr;
    if (cudaError_t error = cudaMallocManaged(&results, 2 * HEIGHTS * sizeof(float))) {
        printf("skipped, as there is no GPU to run on: %s\n", cudaGetErrorString(error));
        return 77;
    }
    sweep<<<1, HEIGHTS>>>(results, results + HEIGHTS);
    if (cudaGetLastError() || cudaDeviceSynchronize()) {
        printf("the kernel failed\n");
        return 1;
    }
    double decibels = 10 * log10(results[0]);
    printf("CUDA: %.4f dB at 1.5 m, %.3g a meter\n", decibels, results[HEIGHTS]);
    return fabs(decibels + 79.5794) < 1e-3 ? 0 : 1;
}
