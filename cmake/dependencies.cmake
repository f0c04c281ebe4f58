# Finds the dependencies. Only the small ones are downloaded when they are missing. Their hashes are those in
# conda-forge's recipes for the same archives.

include(FetchContent)

macro(mki_fetch package repository tag sha256)
  message(STATUS "mki: ${package} is missing or too old; fetching ${repository} ${tag}")
  FetchContent_Declare(${package} URL https://github.com/${repository}/archive/refs/tags/${tag}.tar.gz
                       URL_HASH SHA256=${sha256} DOWNLOAD_EXTRACT_TIMESTAMP OFF SYSTEM ${ARGN})
  FetchContent_MakeAvailable(${package})
endmacro()

macro(mki_find_or_fetch package version repository tag sha256)
  find_package(${package} ${version} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    mki_fetch(${package} ${repository} ${tag} ${sha256})
  endif()
endmacro()

foreach(part TESTS EXAMPLES INSTALL)
  set(HWY_ENABLE_${part} OFF CACHE BOOL "")
endforeach()
mki_find_or_fetch(hwy 1.3 google/highway 1.4.0 e72241ac9524bb653ae52ced768b508045d4438726a303f10181a38f764a453c)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
  add_library(hwy::hwy_contrib ALIAS hwy_contrib)
endif()
mki_find_or_fetch(spdlog 1.10 gabime/spdlog v1.17.0 d8862955c6d74e5846b3f580b1605d2428b11d97a410d86e2fb13e857cd3a744)
mki_find_or_fetch(nlohmann_json 3.11 nlohmann/json v3.12.0
                  4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)
# Only headers, which some distributions install without a CMake package.
find_path(MKI_UTFCPP_INCLUDE_DIR utf8/cpp17.h PATH_SUFFIXES utf8cpp)
if(NOT MKI_UTFCPP_INCLUDE_DIR)
  mki_fetch(utfcpp nemtrif/utfcpp v4.09 0902218f606e942ccc10724df8a988fc993c12da4b3adeace28a7f0211970e08
            SOURCE_SUBDIR source)
  set(MKI_UTFCPP_INCLUDE_DIR ${utfcpp_SOURCE_DIR}/source)
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

if(MKI_BUILD_TOOLS)
  mki_find_or_fetch(CLI11 2.1 CLIUtils/CLI11 v2.7.2 46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da)
  set(CMAKE_MESSAGE_LOG_LEVEL ERROR) # or LibTorch warns about a profiler library that we do not use
  find_package(Torch 2.4 CONFIG QUIET)
  unset(CMAKE_MESSAGE_LOG_LEVEL)
  find_package(GTest 1.12 CONFIG QUIET)
  if(NOT Torch_FOUND)
    message(STATUS "mki: LibTorch was not found, so there are no goldens, baselines or tests")
  endif()
endif()
