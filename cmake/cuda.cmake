# Decides whether there is a CUDA backend (MKI_WITH_CUDA), and how `.cu` files are compiled.

include(CheckLanguage)

set(MKI_WITH_CUDA OFF)
if(MKI_CUDA_HOST_RUNNER)
  find_package(CUDAToolkit 12 REQUIRED) # for its headers
  set(MKI_WITH_CUDA ON)
elseif(MKI_CUDA)
  if(NOT DEFINED CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
    set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
  endif()
  if(NOT CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit QUIET) # unlike check_language, it also looks outside PATH
    if(CUDAToolkit_NVCC_EXECUTABLE AND NOT DEFINED ENV{CUDACXX})
      set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
    endif()
    unset(CMAKE_CUDA_COMPILER CACHE)
    if(DEFINED ENV{CUDACXX} AND NOT (CUDAToolkit_FOUND AND CUDAToolkit_VERSION VERSION_LESS 12))
      check_language(CUDA)
    endif()
  endif()
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      # No kernel uses what sm_90 adds, so one PTX serves both, and is made once. Later GPUs compile it as they load it.
      set(CMAKE_CUDA_ARCHITECTURES 80)
      add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:--generate-code=arch=compute_80,code=sm_90>)
    endif()
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_STANDARD_REQUIRED ON)
    set(CMAKE_CUDA_EXTENSIONS OFF)
    set(CMAKE_CUDA_RUNTIME_LIBRARY Static) # so that one binary also starts where there is no toolkit or driver
    enable_language(CUDA)
    find_package(CUDAToolkit 12 REQUIRED)
    set(MKI_WITH_CUDA ON)
  elseif(MKI_CUDA STREQUAL AUTO)
    message(STATUS "mki: no CUDA Toolkit 12 or later works with this compiler, so the build is for the CPU alone")
  else()
    message(FATAL_ERROR "MKI_CUDA is ${MKI_CUDA}, but no CUDA Toolkit 12 or later works with ${CMAKE_CXX_COMPILER}. "
                        "Set CUDAToolkit_ROOT, or MKI_CUDA=OFF.")
  endif()
endif()

# Lets the target call the CUDA runtime, or the host runner's stand-in for it.
function(mki_use_cuda_runtime target)
  if(MKI_CUDA_HOST_RUNNER)
    target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  else()
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:CUDA::cudart_static>)
  endif()
endfunction()

# Adds `.cu` files to the target. A build without CUDA leaves them out.
function(mki_add_cuda_sources target)
  if(NOT MKI_WITH_CUDA OR NOT ARGN)
    return()
  endif()
  target_sources(${target} PRIVATE ${ARGN})
  if(MKI_CUDA_HOST_RUNNER)
    # The header takes the place of the one that nvcc includes by itself. GCC does not know `#pragma unroll`.
    set(options -include ${PROJECT_SOURCE_DIR}/tests/host_runner/runner/device_language.h -Wno-unknown-pragmas)
    set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "${options}")
  endif()
endfunction()
