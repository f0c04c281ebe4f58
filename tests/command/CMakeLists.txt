mki_add_test(command_parts_test SOURCES command_parts_test.cpp LIBRARIES mki_command_parts)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME command_test COMMAND Python3::Interpreter -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(command_test PROPERTIES COST 100 ENVIRONMENT # the longest start first
                     "MKI_COMMAND=$<TARGET_FILE:mki_command>;MKI_HARNESS=$<TARGET_FILE:mki_test_utils>")
