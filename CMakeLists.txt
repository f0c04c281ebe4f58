cmake_minimum_required(VERSION 3.25)
project(mki VERSION 0.2.0 DESCRIPTION "An operator library for inference engines" LANGUAGES CXX)

set(MKI_OPERATIONS "" CACHE STRING "The folders under kernels/ to build; empty for all")
set(MKI_CUDA AUTO CACHE STRING "Build the CUDA backend: ON, OFF, or AUTO for wherever a toolkit is found")
set_property(CACHE MKI_CUDA PROPERTY STRINGS AUTO ON OFF)
option(MKI_CUDA_HOST_RUNNER "For tests only: compile CUDA kernels for the host, and emulate a GPU" OFF)
set(MKI_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
option(MKI_WERROR "Treat warnings as errors" OFF)
option(MKI_ONE_INSTRUCTION_SET "Compile CPU kernels for the compiler's own target alone" OFF)
set(MKI_INSTRUCTION_SET_FLAGS "" CACHE STRING "Compiler flags for the least instruction set that CPU kernels run on")
option(MKI_BUILD_TOOLS "Build the mki command and the test harness" ${PROJECT_IS_TOP_LEVEL})
option(MKI_BUILD_C_API "Build the C API" ${PROJECT_IS_TOP_LEVEL})
option(MKI_BUILD_PYTHON "Build the Python package, if nanobind is found" ${PROJECT_IS_TOP_LEVEL})
option(MKI_BUILD_TESTS "Build the tests and benchmarks, if LibTorch and GoogleTest are found" ${PROJECT_IS_TOP_LEVEL})

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  else()
    # The build type is the parent's to choose, but nobody means unoptimised kernels by choosing none.
    string(PREPEND CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS_RELEASE} ")
  endif()
endif()

if(MKI_CUDA_HOST_RUNNER)
  # First, so that nothing is copied.
  install(CODE [[message(FATAL_ERROR "A build with MKI_CUDA_HOST_RUNNER is for tests, and cannot be installed")]]
          ALL_COMPONENTS)
endif()

include(GNUInstallDirs)
include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)
include(cmake/python.cmake)
include(cmake/sources.cmake)
include(cmake/public_headers.cmake)

# libmki. Each layer adds its own parts.
add_library(mki SHARED)
add_library(mki::mki ALIAS mki)
mki_configure_target(mki)
mki_hide_internals(mki)
mki_publish_headers(mki ${MKI_PUBLIC_HEADERS} ${MKI_PLUGIN_HEADERS})
# Only the C API has a stable binary interface, so the other libraries are loaded by their whole version.
set_target_properties(mki PROPERTIES VERSION ${PROJECT_VERSION})
target_compile_features(mki PUBLIC cxx_std_20)
target_include_directories(mki PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/params/include>
  $<INSTALL_INTERFACE:${MKI_INSTALL_INCLUDEDIR}>)
foreach(layer mki params kernels asdops op_desc)
  add_subdirectory(${layer})
endforeach()
include(cmake/optional_libraries.cmake)
if(MKI_CUDA_HOST_RUNNER)
  add_subdirectory(tests/host_runner/runner)
endif()

if(MKI_BUILD_TOOLS)
  add_subdirectory(test_utils)
  add_subdirectory(tools)
  add_subdirectory(examples/llm)
endif()
add_subdirectory(bindings)

if(MKI_BUILD_TOOLS AND MKI_BUILD_TESTS AND Torch_FOUND AND GTest_FOUND)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()

include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()
