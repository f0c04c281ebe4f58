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

# CuTe describes the lanes of the tensor cores independently of us. Only the host compiler reads it.
find_path(MKI_CUTE_INCLUDE_DIR cute/atom/mma_traits_sm80.hpp)
if(MKI_CUTE_INCLUDE_DIR AND NOT MKI_CUDA_HOST_RUNNER)
  mki_add_test(mma_lanes_test SOURCES mma_lanes_test.cpp)
  target_include_directories(mma_lanes_test SYSTEM PRIVATE ${MKI_CUTE_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
endif()
