#!/bin/sh
# Installs the build in folder $1, then builds and runs the C example against it, through CMake and
# through pkg-config. The project that uses only the formulas is also built from the source tree.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$1" --prefix "$scratch/prefix" >/dev/null

cmake -S tests/install -B "$scratch/cmake" -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" >/dev/null
cmake --build "$scratch/cmake"
"$scratch/cmake/descend"

own_solver() {
    folder=$scratch/$1
    shift
    cmake -S examples/own_solver -B "$folder" -G Ninja -DCMAKE_C_FLAGS='-O1 -Wall -Wextra -Werror' \
        "$@" >/dev/null
    cmake --build "$folder"
    ctest --test-dir "$folder" --output-on-failure
}
cuda=ON
if ! command -v nvcc >/dev/null; then
    cuda=OFF
    echo "skipped: the formulas under nvcc, which is not installed"
fi
own_solver installed -DCMAKE_PREFIX_PATH="$scratch/prefix" -DWITH_CUDA=$cuda
own_solver from-source -DRAYGRAD_SOURCE="$PWD"

if ! command -v pkg-config >/dev/null; then
    echo "skipped: pkg-config is not installed"
    exit 0
fi
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name raygrad.pc)")
export PKG_CONFIG_PATH
# shellcheck disable=SC2046
cc -std=c11 -pedantic -Werror examples/descend.c $(pkg-config --cflags --libs raygrad) -o "$scratch/descend"
LD_LIBRARY_PATH=$(pkg-config --variable=libdir raygrad) "$scratch/descend"
