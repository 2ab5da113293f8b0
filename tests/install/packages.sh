#!/bin/sh
# Builds the sdist and the wheel into dist, and audits them. Then installs each of them, and the
# last commit by its git URL, in a clean environment outside the checkout, and runs the main jobs.
set -eu
source=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Where ccache is the compiler's launcher, the three builds then share their objects.
export TMPDIR="$scratch" CCACHE_BASEDIR="$scratch"

python -m build --outdir "$scratch/built" . >"$scratch/log" || { cat "$scratch/log"; exit 1; }
rm -rf dist
auditwheel repair --wheel-dir dist "$scratch"/built/*-abi3-*.whl
abi3audit --strict --summary dist/*.whl
cp "$scratch"/built/*.tar.gz dist

python -m venv "$scratch/environment"
cd "$scratch"
for package in "$source"/dist/* "git+file://$source"; do
    environment/bin/pip install --quiet --no-compile "$package"
    environment/bin/python -I "$source/tests/install/main_jobs.py"
    environment/bin/pip uninstall --quiet --yes raygrad
    echo "works: $package"
done
