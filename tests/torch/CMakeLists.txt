mki_add_test(torch_test SOURCES torch_test.cpp LIBRARIES mki::compat)

if(MKI_WITH_PYTHON)
  mki_add_python_test(python_torch ${CMAKE_CURRENT_SOURCE_DIR})
endif()
