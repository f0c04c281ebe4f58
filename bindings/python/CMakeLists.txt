if(NOT MKI_WITH_PYTHON)
  return()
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
