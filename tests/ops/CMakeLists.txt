file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mki_add_test(ops_test NO_REGISTER SOURCES ${sources})
add_dependencies(ops_test mki_goldens)

# The whole executable and the sweep, with further arguments as their environment. Each is skipped if the machine lacks
# what that asks for.
function(mki_add_ops_run name device)
  add_test(NAME ops_test_${name} COMMAND ops_test --gtest_brief=1)
  set(environment MKI_TEST_DEVICE=${device} ${ARGN})
  set_tests_properties(ops_test_${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
  add_test(NAME sweep_${name} COMMAND mki_command check --device ${device})
  set_tests_properties(sweep_${name} PROPERTIES ENVIRONMENT "${ARGN}" COST 100 # the longest start first
                       SKIP_REGULAR_EXPRESSION "MKI_CPU_ISA is ignored;^mki: no CUDA device")
endfunction()

if(MKI_ONE_INSTRUCTION_SET OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  mki_add_ops_run(cpu cpu MKI_CPU_ISA=)
else()
  foreach(instruction_set avx512 avx2 sse2)
    mki_add_ops_run(${instruction_set} cpu MKI_CPU_ISA=${instruction_set})
  endforeach()
  set_tests_properties(sweep_sse2 PROPERTIES LABELS full)
endif()

if(MKI_CUDA_HOST_RUNNER)
  # A missing barrier may show in one order of the threads only. An emulated device cannot be absent.
  foreach(order forward backward)
    mki_add_ops_run(cuda_${order} cuda MKI_HOST_RUNNER=${order})
    set_property(TEST ops_test_cuda_${order} PROPERTY SKIP_RETURN_CODE)
    set_property(TEST sweep_cuda_${order} PROPERTY SKIP_REGULAR_EXPRESSION)
  endforeach()
  add_test(NAME ops_test_cuda_frames COMMAND ops_test --gtest_brief=1)
  set_tests_properties(ops_test_cuda_frames PROPERTIES ENVIRONMENT "MKI_TEST_DEVICE=cuda;MKI_HOST_RUNNER=forward")
  set_tests_properties(sweep_cuda_backward ops_test_cuda_frames PROPERTIES LABELS full)
  # Watching the frames of functions that have returned more than doubles a run's time, so only the others do it.
  set_property(TEST sweep_cpu sweep_cuda_forward ops_test_cuda_forward ops_test_cuda_backward
               PROPERTY ENVIRONMENT_MODIFICATION ASAN_OPTIONS=string_append::detect_stack_use_after_return=0)
else()
  mki_add_ops_run(cuda cuda)
endif()
