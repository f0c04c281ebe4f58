if(NOT MKI_WITH_CUDA)
  return()
endif()

# With nvcc these run on a real GPU if there is one, which also checks the runner's idea of each intrinsic.
mki_add_test(mki_cuda_launch_test SANITIZED)
mki_add_cuda_sources(mki_cuda_launch_test launch_test.cu)
mki_use_cuda_runtime(mki_cuda_launch_test)
mki_add_test(mki_cuda_graph_test SOURCES graph_test.cpp)
mki_use_cuda_runtime(mki_cuda_graph_test)

if(MKI_CUDA_HOST_RUNNER)
  mki_add_cuda_sources(mki_cuda_launch_test planted_fault_test.cu)
  target_sources(mki_cuda_launch_test PRIVATE runtime_test.cpp)
  set(verdict ENVIRONMENT MKI_HOST_RUNNER=forward FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
else()
  set(verdict SKIP_REGULAR_EXPRESSION "\\[  PASSED  \\] 0 tests")
endif()
set_tests_properties(mki_cuda_launch_test mki_cuda_graph_test PROPERTIES ${verdict})

# cuBLASLt cannot run on the host runner, but our calls of it can be swept against a stand-in.
find_file(MKI_CUBLASLT_HEADER cublasLt.h HINTS ${CUDAToolkit_TARGET_DIR} /usr/local/cuda PATH_SUFFIXES include)
if(MKI_CUDA_HOST_RUNNER AND MKI_CUBLASLT_HEADER AND TARGET mki_test_utils)
  cmake_path(GET MKI_CUBLASLT_HEADER PARENT_PATH headers)
  file(STRINGS ${headers}/cublas_api.h major REGEX "define CUBLAS_VER_MAJOR")
  string(REGEX MATCH "[0-9]+" major "${major}")
  add_library(stand_in_cublaslt SHARED stand_in_cublaslt.cpp
                                       ${PROJECT_SOURCE_DIR}/kernels/mat_mul/libraries/cublaslt.cpp)
  mki_configure_target(stand_in_cublaslt UNSANITIZED)
  mki_use_cuda_runtime(stand_in_cublaslt)
  set_target_properties(stand_in_cublaslt PROPERTIES OUTPUT_NAME cublasLt SOVERSION ${major}
                                                     LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(stand_in_cublaslt PRIVATE MKI_CUBLASLT_FOLDER=".")
  target_compile_options(stand_in_cublaslt PRIVATE -O1 -idirafter${headers})
  target_link_libraries(stand_in_cublaslt PRIVATE mki)
  target_link_options(stand_in_cublaslt PRIVATE LINKER:-Bsymbolic-functions) # libmki's AddCublasLtRows adds none
  add_test(NAME cublaslt_test
           COMMAND mki_command --plugin $<TARGET_FILE:stand_in_cublaslt> check MatMul --filter CublasLt --device cuda)
  set_tests_properties(cublaslt_test PROPERTIES ENVIRONMENT MKI_HOST_RUNNER=forward
                                                FAIL_REGULAR_EXPRESSION "skip;uses its own kernel")
endif()
