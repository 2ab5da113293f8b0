# The tests reach inside the library, so they link its objects. Allocations are counted, and made to
# fail, through the linker's --wrap.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} harness.c ${raygrad_objects})
  target_link_libraries(${name} PRIVATE raygrad_settings Threads::Threads m)
  if(NOT APPLE)
    target_compile_definitions(${name} PRIVATE WRAP_ALLOCATION)
    foreach(function malloc calloc realloc aligned_alloc pthread_create)
      target_link_options(${name} PRIVATE LINKER:--wrap=${function})
    endforeach()
  endif()
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(example_descend ${PROJECT_SOURCE_DIR}/examples/descend.c)
target_link_libraries(example_descend PRIVATE raygrad raygrad_settings m)
add_test(NAME example_descend COMMAND example_descend)
