# A project of a user's, which finds the installed library.
cmake_minimum_required(VERSION 3.18)
project(downstream C)
find_package(raygrad 0.1 REQUIRED)
add_executable(descend ../../examples/descend.c)
target_link_libraries(descend PRIVATE raygrad::raygrad)
