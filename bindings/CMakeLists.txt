if(MKI_BUILD_C_API OR (MKI_BUILD_PYTHON AND nanobind_FOUND))
  include(${PROJECT_SOURCE_DIR}/cmake/dlpack.cmake)
  # What the C API and the Python module share.
  add_library(mki_bindings STATIC)
  mki_add_sources(mki_bindings common/call.cpp common/dlpack.cpp common/json_program.cpp)
  mki_configure_target(mki_bindings)
  set_target_properties(mki_bindings PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_include_directories(mki_bindings SYSTEM PUBLIC ${MKI_DLPACK_INCLUDE_DIR})
  target_link_libraries(mki_bindings PUBLIC mki)
endif()

# Each other folder is one binding, and decides by itself whether it has what it needs.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
