# Collects every object of the library in raygrad_objects. A file's name says how it is compiled:
#   *_kernel.c      for each SIMD level and precision, and for CUDA
#   *_simd.c        for each SIMD level and precision
#   *_real_tasks.c  for each precision, and for CUDA
#   *_f64_tasks.c   once with `real` as double, and for CUDA
#   *_tasks.c       once, and for CUDA
#   any other       once

macro(raygrad_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE raygrad_settings)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  if(BUILD_SHARED_LIBS)
    target_compile_definitions(${name} PRIVATE RG_BUILDING_SHARED)
  endif()
  list(APPEND raygrad_objects $<TARGET_OBJECTS:${name}>)
endmacro()

include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" RAYGRAD_X86_64)
check_symbol_exists(__aarch64__ "" RAYGRAD_ARM64)

set(levels scalar)
if(RAYGRAD_X86_64)
  list(APPEND levels sse2 avx2 avx512)
elseif(RAYGRAD_ARM64)
  list(APPEND levels neon)
endif()
set(RAYGRAD_OMIT_SIMD "$ENV{RAYGRAD_OMIT_SIMD}" CACHE STRING "SIMD levels to leave out, such as sse2;avx512")
list(REMOVE_ITEM levels none ${RAYGRAD_OMIT_SIMD})
if(NOT scalar IN_LIST levels)
  message(FATAL_ERROR "RAYGRAD_OMIT_SIMD cannot hold scalar, which every processor falls back on")
endif()
list(TRANSFORM levels PREPEND RG_WITH_ OUTPUT_VARIABLE level_definitions)
target_compile_definitions(raygrad_settings INTERFACE ${level_definitions})
set(scalar_bytes 0)
set(sse2_bytes 16)
set(neon_bytes 16)
set(avx2_bytes 32)
set(avx512_bytes 64)
list(LENGTH levels level_count)
if(level_count GREATER 1) # then only tests run the scalar level, and it should compile quickly
  set(scalar_flags -O1 -DRG_QUICK_BUILD)
endif()
set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512vl -mavx512dq -mavx512bw)

file(GLOB_RECURSE row_kernels CONFIGURE_DEPENDS src/*_kernel.c)
file(GLOB_RECURSE f32_kernels CONFIGURE_DEPENDS src/*_kernel.c src/*_simd.c)
# Searches run in float32, and the scatter-add takes either precision in one build.
# Elsewhere a name ending in _f32_simd.c asks for the same.
file(GLOB_RECURSE float_only CONFIGURE_DEPENDS src/accel/*_simd.c src/backend/*_simd.c
  src/*_f32_simd.c)
set(f64_kernels ${f32_kernels})
list(REMOVE_ITEM f64_kernels ${float_only})
file(GLOB_RECURSE f32_tasks CONFIGURE_DEPENDS src/*_tasks.c)
file(GLOB_RECURSE f64_tasks CONFIGURE_DEPENDS src/*_real_tasks.c src/*_f64_tasks.c)
file(GLOB_RECURSE plain_sources CONFIGURE_DEPENDS src/*.c)
list(REMOVE_ITEM plain_sources ${f32_kernels} ${f32_tasks})
list(FILTER f32_tasks EXCLUDE REGEX "_f64_tasks.c$")

# Without forced inlining, kernels compile in under half the time, and give the same bits.
set(RAYGRAD_TUNED_TURN "$ENV{RAYGRAD_TUNED_TURN}" CACHE STRING
  "For a quick build: 0, 1 or 2 optimizes only that third of the row kernels, and 3 none")
if(NOT RAYGRAD_TUNED_TURN STREQUAL "")
  set(turn 0)
  foreach(source ${row_kernels})
    if(NOT turn EQUAL RAYGRAD_TUNED_TURN)
      set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "-O1;-DRG_QUICK_BUILD")
    endif()
    math(EXPR turn "(${turn} + 1) % 3")
  endforeach()
endif()

raygrad_add_objects(raygrad_common ${plain_sources})
foreach(precision f32 f64)
  raygrad_add_objects(raygrad_tasks_${precision} ${${precision}_tasks})
  target_compile_options(raygrad_tasks_${precision} PRIVATE
    $<$<C_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_compile_definitions(raygrad_tasks_${precision} PRIVATE
    RG_BUILD=${precision} RG_DOUBLE=$<STREQUAL:${precision},f64>)
endforeach()

foreach(level ${levels})
  foreach(precision f32 f64)
    set(build ${level}_${precision})
    raygrad_add_objects(raygrad_${build} ${${precision}_kernels})
    # gcc cannot see that a row's state is read only under the condition that filled it.
    target_compile_options(raygrad_${build} PRIVATE ${${level}_flags}
      $<$<C_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
    target_compile_definitions(raygrad_${build} PRIVATE
      RG_BUILD=${build} RG_VECTOR_BYTES=${${level}_bytes} RG_DOUBLE=$<STREQUAL:${precision},f64>)
  endforeach()
endforeach()
