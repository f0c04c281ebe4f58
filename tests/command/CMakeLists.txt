mki_add_test(command_parts_test SOURCES command_parts_test.cpp LIBRARIES mki_command_parts)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(pytest Python3::Interpreter -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
set(environment MKI_COMMAND=$<TARGET_FILE:mki_command> MKI_HARNESS=$<TARGET_FILE:mki_test_utils>)
if(MKI_SANITIZE) # timing and sweeping take it a minute, and the release build tests them too
  set(slow "test_bench or test_check or test_tune or test_many_cores")
  add_test(NAME command_test_slow COMMAND ${pytest} -k ${slow})
  set_tests_properties(command_test_slow PROPERTIES LABELS full ENVIRONMENT "${environment}")
  list(APPEND pytest -k "not (${slow})")
endif()
add_test(NAME command_test COMMAND ${pytest})
set_tests_properties(command_test PROPERTIES COST 100 ENVIRONMENT "${environment}") # the longest start first
