#!/bin/sh
# Installs the build in folder $1, then builds and runs the C example against it, through CMake and
# through pkg-config.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$1" --prefix "$scratch/prefix" >/dev/null

cmake -S tests/install -B "$scratch/cmake" -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" >/dev/null
cmake --build "$scratch/cmake"
"$scratch/cmake/descend"

if ! command -v pkg-config >/dev/null; then
    echo "skipped: pkg-config is not installed"
    exit 0
fi
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name raygrad.pc)")
export PKG_CONFIG_PATH
# shellcheck disable=SC2046
cc -std=c11 -pedantic -Werror examples/descend.c $(pkg-config --cflags --libs raygrad) -o "$scratch/descend"
LD_LIBRARY_PATH=$(pkg-config --variable=libdir raygrad) "$scratch/descend"
