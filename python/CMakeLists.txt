find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})

file(GLOB binding CONFIGURE_DEPENDS binding/*.c)
if(SKBUILD_SABI_COMPONENT)
  python_add_library(_core MODULE USE_SABI 3.10 WITH_SOABI ${binding})
else()
  python_add_library(_core MODULE WITH_SOABI ${binding})
endif()
target_link_libraries(_core PRIVATE raygrad raygrad_settings)
target_compile_options(_core PRIVATE -Wno-unused-parameter) # CPython fixes the signatures
set_target_properties(_core PROPERTIES C_VISIBILITY_PRESET hidden)
if(MINGW)
  target_link_options(_core PRIVATE -static) # so that it needs none of MinGW's own DLLs
endif()
install(TARGETS _core DESTINATION raygrad)
if(TARGET raygrad_cuda)
  install(TARGETS raygrad_cuda DESTINATION raygrad)
endif()
