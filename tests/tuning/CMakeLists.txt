mki_add_test(tuning_test SOURCES recording_test.cpp tuning_test.cpp)
target_compile_definitions(tuning_test PRIVATE VERSION_1_FILE="${CMAKE_CURRENT_SOURCE_DIR}/version_1.json")
