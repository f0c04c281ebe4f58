# Finds the dependencies. Only the small ones are downloaded when they are missing.

include(FetchContent)

macro(mki_fetch package repository tag)
  message(STATUS "mki: ${package} is missing or too old; fetching ${repository} ${tag}")
  FetchContent_Declare(${package} URL https://github.com/${repository}/archive/refs/tags/${tag}.tar.gz
                       DOWNLOAD_EXTRACT_TIMESTAMP OFF SYSTEM ${ARGN})
  FetchContent_MakeAvailable(${package})
endmacro()

macro(mki_find_or_fetch package version repository tag)
  find_package(${package} ${version} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    mki_fetch(${package} ${repository} ${tag})
  endif()
endmacro()

foreach(part TESTS EXAMPLES INSTALL)
  set(HWY_ENABLE_${part} OFF CACHE BOOL "")
endforeach()
mki_find_or_fetch(hwy 1.3 google/highway 1.4.0)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
  add_library(hwy::hwy_contrib ALIAS hwy_contrib)
endif()
mki_find_or_fetch(spdlog 1.10 gabime/spdlog v1.17.0)
mki_find_or_fetch(nlohmann_json 3.11 nlohmann/json v3.12.0)
find_package(OpenMP REQUIRED COMPONENTS CXX)

if(MKI_BUILD_TOOLS)
  mki_find_or_fetch(CLI11 2.1 CLIUtils/CLI11 v2.7.0)
  set(CMAKE_MESSAGE_LOG_LEVEL ERROR) # or LibTorch warns about a profiler library that we do not use
  find_package(Torch 2.4 CONFIG QUIET)
  unset(CMAKE_MESSAGE_LOG_LEVEL)
  find_package(GTest 1.12 CONFIG QUIET)
  if(NOT Torch_FOUND)
    message(STATUS "mki: LibTorch was not found, so there are no goldens, baselines or tests")
  endif()
endif()
