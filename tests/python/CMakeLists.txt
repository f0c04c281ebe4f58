if(NOT MKI_WITH_PYTHON)
  return()
endif()

# Runs pytest on a file or folder, with the staged package on the path.
function(mki_add_python_test name path)
  add_test(NAME ${name} COMMAND Python::Interpreter -m pytest -q ${path})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endfunction()

mki_add_python_test(python_package ${CMAKE_CURRENT_SOURCE_DIR}/package)
mki_add_python_test(onnx_suite ${CMAKE_CURRENT_SOURCE_DIR}/onnx_suite)
