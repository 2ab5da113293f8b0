# Installs the library and headers, with a CMake package config and a pkg-config file.
include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/raygrad)
install(TARGETS raygrad raygrad_kernels EXPORT raygrad-targets)
if(TARGET raygrad_cuda)
  install(TARGETS raygrad_cuda DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/raygrad ${kernel_include_dir}/raygrad TYPE INCLUDE)
install(EXPORT raygrad-targets NAMESPACE raygrad:: DESTINATION ${config_dir})
write_basic_package_version_file(raygrad-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/raygrad-config.cmake ${PROJECT_BINARY_DIR}/raygrad-config-version.cmake
        DESTINATION ${config_dir})

# Paths are relative to the file, so that the prefix may be chosen at install time or moved.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/raygrad.pc.in raygrad.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/raygrad.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
