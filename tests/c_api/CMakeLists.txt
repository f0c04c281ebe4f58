if(NOT TARGET mki_c)
  return()
endif()

mki_add_test(c_api_test SOURCES c_api_test.cpp program_test.cpp LIBRARIES mki_c)
if(MKI_CUDA_HOST_RUNNER)
  set_tests_properties(c_api_test PROPERTIES ENVIRONMENT MKI_HOST_RUNNER=forward
                                             FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
endif()
if(NOT MKI_SANITIZE) # a sanitizer has its own malloc
  target_sources(c_api_test PRIVATE allocation_test.cpp ../core/allocation_counter.cpp)
endif()
