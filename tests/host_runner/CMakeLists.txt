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
