if(NOT TARGET mki_ggml)
  return()
endif()

mki_add_test(ggml_test SOURCES backend_test.cpp scheduled_graph.cpp LIBRARIES ggml ${CMAKE_DL_LIBS})
add_dependencies(ggml_test mki_ggml)
target_compile_definitions(ggml_test PRIVATE "MKI_GGML_BACKEND=\"$<TARGET_FILE:mki_ggml>\"")
set_target_properties(ggml_test PROPERTIES ENABLE_EXPORTS ON) # it poses as a host of another version
set_tests_properties(ggml_test PROPERTIES ENVIRONMENT MKI_GGML_REPORT=1)
