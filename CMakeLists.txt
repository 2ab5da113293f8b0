cmake_minimum_required(VERSION 3.18)

file(STRINGS include/raygrad/base.h version_line REGEX "define RG_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(raygrad VERSION ${version} LANGUAGES C)

option(RAYGRAD_TESTS "Build the C tests and examples" OFF)
set(RAYGRAD_PTX_TESTS OFF CACHE STRING "With those, AUDIT the provider's PTX, or RUN it on the CPU too")
option(RAYGRAD_BENCH "Build the benchmark against Embree 4" OFF)
option(RAYGRAD_PYTHON "Build and install the Python module instead of the C library" OFF)
option(RAYGRAD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES
   AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "raygrad needs gcc or clang, for their vector extensions")
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)

# What the formulas need, here and in users' code. Results must have the same bits in every build,
# so the compiler may not fuse or reorder arithmetic.
set(exact_c_flags -fno-fast-math -ffp-contract=off -fno-math-errno -fno-strict-aliasing -Wno-psabi)
set(exact_gcc_flags -fno-tree-slp-vectorize)
set(exact_clang_flags -Wno-unknown-warning-option -Wno-bitwise-instead-of-logical
  -Wno-pass-failed)
# Off: unused functions (177), unused results (550), and "#pragma GCC unroll", which nvcc ignores.
set(exact_cuda_flags --fmad=false --ftz=false --prec-div=true --prec-sqrt=true
  --diag-suppress=177,550,1675,20199)

# Settings for everything compiled here. Unaligned, kernels vary by 10% with link order.
add_library(raygrad_settings INTERFACE)
target_compile_features(raygrad_settings INTERFACE c_std_11)
target_compile_definitions(raygrad_settings INTERFACE _GNU_SOURCE)
target_include_directories(raygrad_settings INTERFACE include src)
target_compile_options(raygrad_settings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -falign-functions=64 ${exact_c_flags}
  "$<$<C_COMPILER_ID:GNU>:${exact_gcc_flags}>"
  "$<$<C_COMPILER_ID:Clang,AppleClang>:${exact_clang_flags}>"
  $<$<BOOL:${RAYGRAD_WERROR}>:-Werror>)

if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # There, gcc spills wide vectors to a stack that it has not aligned for them.
  target_compile_options(raygrad_settings INTERFACE -Wa,-muse-unaligned-vector-move)
endif()

include(cmake/kernels.cmake)
include(cmake/kernel-headers.cmake)
include(cmake/cuda.cmake)

set(raygrad_libraries Threads::Threads m ${CMAKE_DL_LIBS})
add_library(raygrad ${raygrad_objects})
add_library(raygrad::raygrad ALIAS raygrad)
target_include_directories(raygrad PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(raygrad PRIVATE ${raygrad_libraries})
set_target_properties(raygrad PROPERTIES
  LINKER_LANGUAGE C VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  # Worker threads outlive dlclose.
  target_link_options(raygrad PRIVATE LINKER:-z,nodelete)
endif()

if(SKBUILD OR RAYGRAD_PYTHON) # pip sets the first
  add_subdirectory(python)
else()
  include(cmake/install.cmake)
endif()
if(RAYGRAD_TESTS)
  enable_testing()
  if(TARGET raygrad_cuda AND RAYGRAD_PTX_TESTS)
    add_subdirectory(tests/ptx)
  endif()
  add_subdirectory(tests/c)
endif()
if(RAYGRAD_BENCH)
  add_subdirectory(bench)
endif()
