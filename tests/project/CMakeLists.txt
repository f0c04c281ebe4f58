# These check the source tree and the product as it is installed, which the host runner's build cannot be.
if(MKI_CUDA_HOST_RUNNER OR MKI_SANITIZE)
  return()
endif()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(names docs install layers scripts)
set(environment MKI_BUILD=${PROJECT_BINARY_DIR} CXX=${CMAKE_CXX_COMPILER} TORCH_DIR=${Torch_DIR})
if(MKI_WITH_CUDA)
  list(APPEND names cuda_code gpu_bundle)
  # conda's nvcc finds its headers only when it is called by the path that CMake used, not from the toolkit's folder.
  list(APPEND environment CUDA_BIN=${CUDAToolkit_BIN_DIR} NVCC=${CMAKE_CUDA_COMPILER})
endif()
foreach(name ${names})
  add_test(NAME project_${name} COMMAND Python3::Interpreter -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(project_${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
