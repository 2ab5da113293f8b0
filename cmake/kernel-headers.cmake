# The target raygrad::kernels: the formulas as headers for other people's C and CUDA code.
# They are copied under raygrad/kernels, so that no user's own math/ or base/ can hide one.

set(kernel_include_dir ${PROJECT_BINARY_DIR}/kernel-headers)
file(GLOB formulas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
  src/math/*.h src/wave/formulas/*.h)
list(REMOVE_ITEM formulas math/compress.h) # its table is in the library

set(kernel_includes "")
set(kernel_headers base/portable.h ${formulas})
foreach(name ${kernel_headers})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/${name})
  file(READ src/${name} text)
  string(REPLACE "#include \"" "#include \"raygrad/kernels/" text "${text}")
  file(GENERATE OUTPUT ${kernel_include_dir}/raygrad/kernels/${name} CONTENT "${text}")
  if(NOT name MATCHES "^math/real_") # real.h chooses one of these
    string(APPEND kernel_includes "#include \"raygrad/kernels/${name}\"\n")
  endif()
endforeach()
configure_file(cmake/kernels.h.in ${kernel_include_dir}/raygrad/kernels.h @ONLY)

add_library(raygrad_kernels INTERFACE)
add_library(raygrad::kernels ALIAS raygrad_kernels)
set_target_properties(raygrad_kernels PROPERTIES EXPORT_NAME kernels)
target_include_directories(raygrad_kernels INTERFACE
  $<BUILD_INTERFACE:${kernel_include_dir}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(raygrad_kernels INTERFACE c_std_11)
target_compile_options(raygrad_kernels INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:${exact_c_flags}>"
  "$<$<COMPILE_LANG_AND_ID:C,GNU>:${exact_gcc_flags}>"
  "$<$<COMPILE_LANG_AND_ID:C,Clang,AppleClang>:${exact_clang_flags}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:${exact_cuda_flags}>")
target_link_libraries(raygrad_kernels INTERFACE m)
