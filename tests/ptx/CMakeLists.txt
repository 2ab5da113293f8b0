# Checks the provider's PTX, and makes a library of it that the emulator can run.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME ptx_audit COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/audit.py
  $<TARGET_FILE:raygrad_cuda>)

if(NOT RAYGRAD_PTX_TESTS STREQUAL RUN)
  return()
endif()

set(parts part_0.c part_1.c part_2.c part_3.c)
add_custom_command(OUTPUT ${parts} DEPENDS raygrad_cuda translate.py kernels.py
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/translate.py
    $<TARGET_FILE:raygrad_cuda> ${parts})
add_library(ptx_kernels MODULE ${parts})
target_include_directories(ptx_kernels PRIVATE .)
target_compile_options(ptx_kernels PRIVATE -O0 -w -fwrapv -ffp-contract=off)
target_link_libraries(ptx_kernels PRIVATE m)
