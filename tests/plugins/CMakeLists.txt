function(mki_add_test_plugin name)
  add_library(${name} MODULE ${ARGN})
  mki_configure_target(${name} UNSANITIZED)
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_link_libraries(${name} PRIVATE mki_test_utils)
endfunction()

mki_add_test_plugin(wrong_kernels wrong_kernels.cpp)
mki_add_test_plugin(other_version other_version.cpp)

mki_add_test(plugin_test SOURCES plugin_test.cpp)
add_dependencies(plugin_test wrong_kernels other_version)

# tests/project builds the example against an installation. Only here can its CUDA kernels run without a GPU.
if(MKI_CUDA_HOST_RUNNER)
  set(example ${PROJECT_SOURCE_DIR}/examples/plugin)
  file(GLOB sources CONFIGURE_DEPENDS ${example}/*.cpp)
  mki_add_test_plugin(example_plugin ${sources})
  mki_add_cuda_sources(example_plugin ${example}/kernels_cuda.cu)
  mki_use_cuda_runtime(example_plugin)
  foreach(kernel MulByScalarF32Kernel SoftcapF32Kernel)
    add_test(NAME example_${kernel}
             COMMAND mki_command --plugin $<TARGET_FILE:example_plugin> check ${kernel} --device cuda)
    set_tests_properties(example_${kernel} PROPERTIES ENVIRONMENT MKI_HOST_RUNNER=forward FAIL_REGULAR_EXPRESSION skip)
  endforeach()
endif()
