#!/bin/sh
# Runs clang-tidy on the given C files. Kernels are checked in their AVX2 float build, or off x86-64
# in their scalar one. The benchmark needs Embree's headers, under the prefix $EMBREE.
set -eu
python_headers=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
flags="-std=gnu11 -D_GNU_SOURCE -DWRAP_ALLOCATION -Iinclude -Isrc -isystem $python_headers"
flags="$flags -isystem ${EMBREE:-build/embree}/include"
# The analyzer would spend its whole default budget on each inlined kernel.
flags="$flags -Xclang -analyzer-config -Xclang max-nodes=40000"
kernel="-DRG_BUILD=scalar_f32"
if [ "$(uname -m)" = x86_64 ]; then
    flags="$flags -DRG_WITH_avx2"
    # With __SCE__, immintrin.h leaves out the extensions that are off, which took half of the time.
    kernel="-DRG_BUILD=avx2_f32 -DRG_VECTOR_BYTES=32 -mavx2 -mfma -mbmi -mbmi2 -D__SCE__"
fi
for file in "$@"; do
    case $file in
    bench/*) if [ -d "${EMBREE:-build/embree}/include/embree4" ]; then echo "$file -- $flags"
        else echo "skipped $file: no Embree headers" >&2; fi ;;
    examples/own_solver/*) ;; # its headers exist only once CMake has run
    *_kernel.c | *_simd.c) echo "$file -- $flags $kernel" ;;
    *_f64_tasks.c) echo "$file -- $flags -DRG_BUILD=f64 -DRG_DOUBLE=1" ;;
    *_tasks.c) echo "$file -- $flags -DRG_BUILD=f32" ;;
    *) echo "$file -- $flags" ;;
    esac
done | xargs -P "$(nproc)" -L 1 clang-tidy --quiet
