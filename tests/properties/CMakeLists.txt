mki_add_test(property_test SOURCES property_test.cpp)
if(MKI_CUDA_HOST_RUNNER)
  add_test(NAME property_test_cuda COMMAND property_test --gtest_brief=1 --gtest_filter=*RunsOrIsRefused*)
  set_tests_properties(property_test_cuda PROPERTIES ENVIRONMENT "MKI_TEST_DEVICE=cuda;MKI_HOST_RUNNER=forward")
endif()

# `./dev test --full` builds and runs it.
mki_add_test(huge_test NO_REGISTER SOURCES huge_test.cpp)
set_target_properties(huge_test PROPERTIES EXCLUDE_FROM_ALL ON)
target_compile_options(huge_test PRIVATE -O2) # it looks at billions of elements
