# Decides whether the Python package is built (MKI_WITH_PYTHON), and where it is staged (MKI_PYTHON_PACKAGE).

set(MKI_WITH_PYTHON OFF)
set(MKI_PYTHON_PACKAGE ${PROJECT_BINARY_DIR}/python/mki)
if(NOT MKI_BUILD_PYTHON)
  return()
endif()

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 2.10 CONFIG QUIET)
endif()
if(nanobind_FOUND)
  if(NOT MKI_SANITIZE) # an interpreter without sanitizers cannot load a library that has them
    set(MKI_WITH_PYTHON ON)
  endif()
elseif(SKBUILD)
  message(FATAL_ERROR "The Python package needs nanobind, and Python's headers (python3-dev on Debian)")
else()
  message(STATUS "mki: nanobind or Python's headers were not found, so there is no Python package")
endif()
