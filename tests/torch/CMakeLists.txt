mki_add_test(torch_test SOURCES functions_test.cpp torch_test.cpp LIBRARIES mki::compat)

if(MKI_CUDA_HOST_RUNNER)
  # The same tests on CUDA tensors, with the host runner in the place of LibTorch's CUDA backend.
  add_library(stand_in_gpu OBJECT stand_in_gpu.cpp)
  mki_configure_target(stand_in_gpu UNSANITIZED)
  mki_use_cuda_runtime(stand_in_gpu)
  target_compile_options(stand_in_gpu PRIVATE -O0)
  target_link_libraries(stand_in_gpu PRIVATE mki::compat)
  target_link_libraries(torch_test PRIVATE stand_in_gpu)
  add_test(NAME torch_test_cuda COMMAND torch_test --gtest_brief=1)
  set_tests_properties(torch_test_cuda PROPERTIES ENVIRONMENT "MKI_TEST_DEVICE=cuda;MKI_HOST_RUNNER=forward"
                       FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
endif()

if(MKI_WITH_PYTHON)
  mki_add_python_test(python_torch ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python_torch PROPERTIES COST 100) # the longest start first
endif()
