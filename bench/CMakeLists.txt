find_package(embree 4 REQUIRED)
add_executable(against_embree against_embree.c)
target_link_libraries(against_embree PRIVATE raygrad raygrad_settings embree m)
