# make demo    fit a mesh by gradient descent, and map a town's radio coverage; needs a C compiler
#              and Python 3.10 or later
# make test    the tests of C, the installed library, and Python
# make test-builds    the C tests again: on older SIMD levels, under sanitizers, with clang, for
#                     arm64 and Windows, and on the CUDA provider's PTX
# make test-packages    build the sdist and the wheel into dist, audit them, and install each
# make test-blender    the tests in Blender's package bpy, which is for Python 3.11 and 3.13
# make test-viewer    raygrad view in a headless browser; needs chromium on the PATH
# make lint    formatters, clang-tidy, ruff and mypy
# make bench   time everything beside its peers; MESHES="a.ply b.obj" adds your own
# make reference    build/reference, from the docstrings and headers
# make gallery    redraw the pictures in docs/gallery.md
# make blender-extension    build/raygrad_flames.zip, for this platform
# make test-gpu, make bench-gpu    the same for CUDA, with this machine's own Python and tools
#
# Everything is installed under .venv and build, and nowhere else.

PYTHON ?= python3
RAYGRAD_CUDA ?= AUTO
BIN := $(CURDIR)/.venv/bin
BENCH := build/bench
BPY := build/bpy
# Embree 4 comes from conda-forge, unless EMBREE names the prefix of one that you have.
EMBREE ?= $(CURDIR)/build/embree
SOURCES := pyproject.toml CMakeLists.txt \
	$(shell find cmake include src python -type f -not -name '*.pyc')
C_FILES := $(shell find $(filter-out build/ dist/ shared/,$(wildcard */)) -name '*.[ch]' -o -name '*.cu*')
GPU := build/gpu
GPU_PYTHON := $(shell command -v $(PYTHON))
export PATH := $(BIN):$(PATH)
unexport MAKEFLAGS # Ninja cannot join make's job server

.PHONY: reference gallery
.PHONY: demo test test-c test-install test-python lint format bench blender-extension clean
.PHONY: test-builds test-sse2 test-avx2 test-asan test-tsan test-clang test-arm64 test-ptx
.PHONY: test-windows test-packages test-blender test-viewer gpu-package test-gpu bench-gpu

demo: .venv/raygrad
	$(BIN)/raygrad fit
	$(BIN)/raygrad radio-map

test: test-c test-install test-python

test-builds: test-sse2 test-avx2 test-asan test-tsan test-clang test-arm64 test-windows test-ptx

.venv/tools:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet cmake ninja scikit-build-core
	touch $@

.venv/raygrad: .venv/tools $(SOURCES)
	$(BIN)/pip install --quiet --no-build-isolation .
	touch $@

.venv/test .venv/lint .venv/browser: pyproject.toml | .venv/raygrad
	$(BIN)/pip install --quiet --no-compile --no-build-isolation '.[$(@F)]'
	touch $@

# $(call c_tests,FOLDER,CMAKE OPTIONS,CTEST OPTIONS)
define c_tests
	$(BIN)/cmake -S . -B build/$(1) -G Ninja -DRAYGRAD_TESTS=ON -DRAYGRAD_CUDA=OFF $(CMAKE_OPTIONS) $(2) --log-level=WARNING
	$(BIN)/cmake --build build/$(1)
	$(BIN)/ctest --test-dir build/$(1) --output-on-failure -j 2 $(3)
endef
SANITIZE = -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS='-O1 -g1 -fno-inline -fsanitize=$(1) -fno-sanitize-recover=all'

test-c: .venv/tools
	$(call c_tests,c,-DRAYGRAD_CUDA=$(RAYGRAD_CUDA) -DRAYGRAD_PTX_TESTS=AUDIT)

# Each SIMD level takes minutes to compile, so the further builds below leave some out.
OMIT = -DRAYGRAD_OMIT_SIMD='$(1)'

test-sse2: .venv/tools
	$(call c_tests,sse2,$(call OMIT,avx2;avx512),--exclude-regex device)

test-avx2: .venv/tools
	$(call c_tests,avx2,$(call OMIT,sse2;avx512),--exclude-regex device)

test-ptx: .venv/tools
	$(call c_tests,ptx,-DRAYGRAD_CUDA=AUTO -DRAYGRAD_PTX_TESTS=RUN,--tests-regex ptx)

test-asan: .venv/tools
	$(call c_tests,asan,$(call SANITIZE,address -fsanitize=undefined) $(call OMIT,sse2;avx512),--exclude-regex table)

test-tsan: .venv/tools
	$(call c_tests,tsan,$(call SANITIZE,thread) $(call OMIT,sse2;avx2;avx512;neon),--exclude-regex 'search|table|device')

test-install: test-c
	sh tests/install/check.sh build/c

test-python: .venv/raygrad .venv/test
	$(BIN)/pytest -q

test-viewer: .venv/raygrad .venv/browser
	$(BIN)/pytest -q tests/browser

# bpy needs an older NumPy than JAX does, so it has an environment of its own.
$(BPY)/ready:
	$(PYTHON) -m venv $(BPY)
	$(BPY)/bin/pip install --quiet --no-compile bpy pillow pytest
	touch $@

test-blender: $(BPY)/ready blender-extension
	rm -rf $(BPY)/package
	$(PYTHON) -m zipfile --extract build/wheel/*.whl $(BPY)/package
	PYTHONPATH=$(CURDIR)/$(BPY)/package RAYGRAD_TEST_WHEEL=$$(ls $(CURDIR)/build/wheel/*.whl) \
		$(BPY)/bin/pytest -q tests/python/test_blender.py

# The result hashes in tests/c hold for every compiler and processor. Needs clang, and for arm64
# Debian's gcc-aarch64-linux-gnu and qemu-user.
test-clang: .venv/tools
	$(call c_tests,clang,-DCMAKE_C_COMPILER=clang -DBUILD_SHARED_LIBS=ON $(call OMIT,sse2;avx2),--exclude-regex device)

test-arm64: .venv/tools
	$(call c_tests,arm64,--toolchain cmake/arm64-on-qemu.cmake)

# Needs Debian's gcc-mingw-w64-x86-64-posix and wine.
test-windows: .venv/tools
	$(call c_tests,windows,--toolchain cmake/windows-on-wine.cmake $(call OMIT,sse2;avx512))

.venv/packaging: .venv/tools
	$(BIN)/pip install --quiet build auditwheel patchelf abi3audit
	touch $@

test-packages: .venv/packaging
	sh tests/install/packages.sh

lint: .venv/raygrad .venv/test .venv/lint | $(if $(shell command -v micromamba),$(EMBREE))
	clang-format --dry-run --Werror $(C_FILES)
	EMBREE=$(EMBREE) sh tests/tidy.sh $(filter %.c,$(C_FILES))
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy

format: .venv/lint
	clang-format -i $(C_FILES)
	$(BIN)/ruff format .

reference: .venv/raygrad
	rm -rf build/reference
	$(BIN)/python -m tools.reference build/reference

gallery: .venv/raygrad .venv/test
	$(BIN)/python tools/gallery.py

blender-extension: .venv/tools
	rm -rf build/wheel
	$(BIN)/pip wheel --quiet --no-build-isolation --no-deps --wheel-dir build/wheel .
	$(BIN)/python blender/package.py build/raygrad_flames.zip build/wheel/*.whl

$(CURDIR)/build/embree:
	micromamba create --yes --quiet --prefix $@ --channel conda-forge 'embree=4'

$(BENCH)/peers: bench/requirements.txt
	$(PYTHON) -m venv $(BENCH)/venv
	$(BENCH)/venv/bin/pip install --quiet --requirement $<
	touch $@

bench: .venv/tools $(BENCH)/peers | $(EMBREE)
	$(BENCH)/venv/bin/pip install --quiet . --config-settings build-dir=$(BENCH)/python
	$(BIN)/cmake -S . -B $(BENCH) -G Ninja -DRAYGRAD_BENCH=ON -DRAYGRAD_TESTS=ON -DRAYGRAD_CUDA=OFF -DCMAKE_PREFIX_PATH=$(EMBREE) --log-level=WARNING
	$(BIN)/cmake --build $(BENCH) --target against_embree every_operation
	$(BENCH)/tests/c/every_operation
	$(BENCH)/venv/bin/python bench/run.py $(MESHES)

# These download nothing. They need CMake 3.24, nvcc, NumPy, PyTorch and pytest, and use CuPy and
# compute-sanitizer if they are there. The CPU only checks answers, so it gets no SIMD levels.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
IN_GPU_PACKAGE = PYTHONPATH=$(CURDIR)/$(GPU)/package $(GPU_PYTHON)
HAS_GPU = $(IN_GPU_PACKAGE) -c 'import raygrad; exit(raygrad.cuda.capabilities()["reason"])'
WITH_SMALL_CASES = $(basename $(shell grep -l 'RUN.*small' tests/c/test_device_*.c))

gpu-package:
	cmake -S . -B $(GPU) -DRAYGRAD_CUDA=ON -DRAYGRAD_TESTS=ON -DRAYGRAD_PYTHON=ON \
		-DPython_EXECUTABLE=$(GPU_PYTHON) $(call OMIT,sse2;avx2;avx512;neon) $(CMAKE_OPTIONS) \
		--log-level=WARNING
	cmake --build $(GPU) --parallel $(JOBS)
	rm -rf $(GPU)/package
	cmake -E copy_directory python/raygrad $(GPU)/package/raygrad
	cmake --install $(GPU) --prefix $(GPU)/package

test-gpu: gpu-package
	ctest --test-dir $(GPU) --tests-regex '^gpu_' --output-on-failure --parallel $(JOBS)
	@if ! $(HAS_GPU) || ! command -v compute-sanitizer; then \
		echo "skipped: compute-sanitizer, which must be on the PATH and needs a GPU"; \
	else \
		printf '%s\n' $(WITH_SMALL_CASES) | \
		RAYGRAD_CUDA_PROVIDER=$(CURDIR)/$(GPU)/libraygrad_cuda.so xargs -t -P $(JOBS) -I {} \
			compute-sanitizer --error-exitcode 1 --report-api-errors no $(GPU)/{} small; \
	fi
	$(IN_GPU_PACKAGE) -m pytest -q -rfEs tests/python/test_gpu_*.py

bench-gpu: gpu-package
	$(IN_GPU_PACKAGE) bench/gpu.py $(MESHES)
	$(IN_GPU_PACKAGE) bench/gpu_survey.py

clean:
	rm -rf build dist .venv fit.ply fit.png radio-map.npz radio-map.png
