mki_add_test(program_test SOURCES compat_test.cpp fusion_test.cpp layers_test.cpp program_test.cpp
             LIBRARIES mki::compat)
if(NOT MKI_SANITIZE) # a sanitizer has its own malloc
  target_sources(program_test PRIVATE allocation_test.cpp ../core/allocation_counter.cpp)
endif()

mki_add_test(transformer_layer_example NO_REGISTER SOURCES ${PROJECT_SOURCE_DIR}/examples/programs/transformer_layer.cpp)
add_test(NAME transformer_layer_example COMMAND transformer_layer_example)

if(MKI_CUDA_HOST_RUNNER)
  target_sources(program_test PRIVATE graph_test.cpp)
  mki_use_cuda_runtime(program_test)
  set_tests_properties(program_test PROPERTIES ENVIRONMENT MKI_HOST_RUNNER=forward
                       FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
elseif(NOT MKI_ONE_INSTRUCTION_SET)
  foreach(set avx2 sse2)
    add_test(NAME fusion_test_${set} COMMAND program_test --gtest_brief=1 --gtest_filter=Fusion.*)
    set_tests_properties(fusion_test_${set} PROPERTIES ENVIRONMENT MKI_CPU_ISA=${set})
  endforeach()
endif()
