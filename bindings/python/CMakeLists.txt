if(NOT MKI_BUILD_PYTHON OR NOT nanobind_FOUND)
  return()
endif()

nanobind_add_module(mki_python NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN mki)
mki_add_sources(mki_python arguments.cpp array_kind.cpp function.cpp launch.cpp module.cpp own_arrays.cpp program.cpp
                recorder.cpp values.cpp)
mki_configure_target(mki_python)
set_target_properties(mki_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${MKI_PYTHON_PACKAGE})
target_link_libraries(mki_python PRIVATE mki_bindings)
if(NOT MKI_WITH_PYTHON)
  set_target_properties(mki_python PROPERTIES EXCLUDE_FROM_ALL ON) # clang-tidy still takes its flags from this build
endif()
if(SKBUILD)
  include(wheel.cmake)
endif()

# The package is staged as links, so that an edit to a Python file needs no build.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/mki mki/*.py mki/*.pyi mki/py.typed)
file(GLOB_RECURSE stale ${MKI_PYTHON_PACKAGE}/*.py ${MKI_PYTHON_PACKAGE}/*.pyi)
file(REMOVE ${stale} ${MKI_PYTHON_PACKAGE}/py.typed)
foreach(name ${files})
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY ${MKI_PYTHON_PACKAGE}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/mki/${name} ${MKI_PYTHON_PACKAGE}/${name} SYMBOLIC)
endforeach()
