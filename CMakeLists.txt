cmake_minimum_required(VERSION 3.25)
project(mki VERSION 0.1.0 DESCRIPTION "An operator library for inference engines" LANGUAGES CXX)

set(MKI_OPERATIONS "" CACHE STRING "The folders under kernels/ to build; empty for all")
set(MKI_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
option(MKI_WERROR "Treat warnings as errors" OFF)
option(MKI_ONE_INSTRUCTION_SET "Compile CPU kernels for the compiler's own target alone" OFF)
option(MKI_BUILD_TOOLS "Build the mki command and the test harness" ${PROJECT_IS_TOP_LEVEL})
option(MKI_BUILD_TESTS "Build the tests and benchmarks, if LibTorch and GoogleTest are found" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/settings.cmake)
include(cmake/dependencies.cmake)

# libmki. Each layer adds its own sources.
add_library(mki SHARED)
add_library(mki::mki ALIAS mki)
mki_configure_target(mki)
set_target_properties(mki PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_features(mki PUBLIC cxx_std_20)
target_include_directories(mki PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/params/include>
  $<INSTALL_INTERFACE:${MKI_INSTALL_INCLUDEDIR}>)
foreach(layer mki kernels asdops op_desc)
  add_subdirectory(${layer})
endforeach()

if(MKI_BUILD_TOOLS)
  add_subdirectory(test_utils)
  add_subdirectory(tools)
endif()

if(MKI_BUILD_TOOLS AND MKI_BUILD_TESTS AND Torch_FOUND AND GTest_FOUND)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()

include(cmake/install.cmake)
