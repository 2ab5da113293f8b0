# Builds the CUDA provider from the library's own row kernels and tasks, if nvcc is found.

set(RAYGRAD_CUDA AUTO CACHE STRING "Whether to build the CUDA provider: ON, OFF or AUTO")
if(RAYGRAD_CUDA STREQUAL AUTO)
  find_program(RAYGRAD_NVCC NAMES $ENV{CUDACXX} ${CMAKE_CUDA_COMPILER} nvcc)
  if(NOT RAYGRAD_NVCC OR CMAKE_CROSSCOMPILING OR WIN32 OR CMAKE_VERSION VERSION_LESS 3.24)
    return()
  endif()
elseif(NOT RAYGRAD_CUDA)
  return()
endif()

# Without a GPU at hand there is only PTX, which the driver compiles for any card from Turing on.
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
  if(no_gpu)
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual)
  else()
    set(CMAKE_CUDA_ARCHITECTURES native)
  endif()
endif()

if(RAYGRAD_CUDA STREQUAL AUTO)
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    message(WARNING "nvcc does not work with this compiler, so the CUDA provider is left out")
    return()
  endif()
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  if(RAYGRAD_CUDA STREQUAL AUTO)
    message(WARNING "The CUDA provider needs CUDA 12 or later, and is left out")
    return()
  endif()
  message(FATAL_ERROR "The CUDA provider needs CUDA 12 or later")
endif()

add_library(raygrad_cuda_settings INTERFACE)
target_include_directories(raygrad_cuda_settings INTERFACE include src)
target_compile_features(raygrad_cuda_settings INTERFACE cuda_std_17)
# PTX is stored as plain text, for tests/ptx to read.
target_compile_options(raygrad_cuda_settings INTERFACE ${exact_cuda_flags} --no-compress
  -Xcompiler=-fpermissive,-w $<$<BOOL:${RAYGRAD_WERROR}>:--Werror=all-warnings>)

add_library(raygrad_cuda MODULE src/backend/cuda/provider.cu)
target_link_libraries(raygrad_cuda PRIVATE raygrad_cuda_settings ${CMAKE_DL_LIBS})
target_link_options(raygrad_cuda PRIVATE LINKER:--exclude-libs,ALL)
set(cuda_targets raygrad_cuda)

include(cmake/cuda-groups.cmake)
foreach(precision f32 f64)
  raygrad_wrap_for_cuda(wrappers ${precision} ${row_kernels} ${${precision}_tasks})
  add_library(raygrad_cuda_${precision} OBJECT ${wrappers})
  target_link_libraries(raygrad_cuda_${precision} PRIVATE raygrad_cuda_settings)
  target_compile_definitions(raygrad_cuda_${precision} PRIVATE
    RG_BUILD=${precision} RG_DOUBLE=$<STREQUAL:${precision},f64>)
  target_link_libraries(raygrad_cuda PRIVATE raygrad_cuda_${precision})
  list(APPEND cuda_targets raygrad_cuda_${precision})
endforeach()
set_target_properties(${cuda_targets} PROPERTIES
  POSITION_INDEPENDENT_CODE ON CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY Static)
