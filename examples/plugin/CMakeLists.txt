# A project of its own, which uses an installed mki:
#   cmake -S examples/plugin -B build/plugin -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/plugin
cmake_minimum_required(VERSION 3.25)
project(example_plugin LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(mki 0.1 REQUIRED COMPONENTS test_utils)

add_library(example_plugin MODULE plugin.cpp kernels_cpu.cpp softcap_checks.cpp)
target_link_libraries(example_plugin PRIVATE mki::mki mki::test_utils)

option(EXAMPLE_CUDA "Build the CUDA kernels if nvcc is found" ON)
if(EXAMPLE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(EXAMPLE_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 80) # later GPUs compile its PTX
  endif()
  enable_language(CUDA)
  target_sources(example_plugin PRIVATE kernels_cuda.cu)
  set_target_properties(example_plugin PROPERTIES CUDA_STANDARD 20 CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  target_compile_options(example_plugin PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  target_compile_definitions(example_plugin PRIVATE MKI_WITH_CUDA) # without it, MKI_CUDA_KERNEL is null
endif()
