file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mki_add_test(ops_test NO_REGISTER SOURCES ${sources})
add_dependencies(ops_test mki_goldens)

# One run of the whole executable. It exits with 77 if the machine lacks what the environment asks for.
function(mki_add_ops_run name)
  add_test(NAME ops_test_${name} COMMAND ops_test --gtest_brief=1)
  set_tests_properties(ops_test_${name} PROPERTIES ENVIRONMENT "${ARGN}" SKIP_RETURN_CODE 77)
endfunction()

if(MKI_ONE_INSTRUCTION_SET OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  mki_add_ops_run(cpu MKI_CPU_ISA=)
else()
  foreach(instruction_set avx512 avx2 sse2)
    mki_add_ops_run(${instruction_set} MKI_CPU_ISA=${instruction_set})
  endforeach()
endif()

if(MKI_CUDA_HOST_RUNNER)
  # A missing barrier may show in one order of the threads only. An emulated device cannot be absent.
  foreach(order forward backward)
    mki_add_ops_run(cuda_${order} MKI_TEST_DEVICE=cuda MKI_HOST_RUNNER=${order})
    set_property(TEST ops_test_cuda_${order} PROPERTY SKIP_RETURN_CODE)
  endforeach()
else()
  mki_add_ops_run(cuda MKI_TEST_DEVICE=cuda)
endif()
