mki_add_test(mki_llm_test SOURCES engine_test.cpp serving_test.cpp tiny_model.cpp LIBRARIES mki_llm_engine)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(names commands)
set(environment MKI_LLM=$<TARGET_FILE:mki_llm>)
if(MKI_CUDA_HOST_RUNNER)
  list(APPEND environment MKI_HOST_RUNNER=forward)
  set_tests_properties(mki_llm_test PROPERTIES
                       ENVIRONMENT MKI_HOST_RUNNER=forward FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
endif()
if(NOT MKI_SANITIZE) # a sanitizer has its own malloc, and its own use of memory
  list(APPEND names requests transformers quantised memory)
  mki_add_test(mki_llm_allocation_test SOURCES allocation_test.cpp tiny_model.cpp ../core/allocation_counter.cpp
               LIBRARIES mki_llm_engine)
endif()
foreach(name ${names})
  add_test(NAME llm_${name} COMMAND Python3::Interpreter -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_llm_${name}.py)
  set_tests_properties(llm_${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
