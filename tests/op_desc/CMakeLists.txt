mki_add_test(op_desc_test SOURCES call_test.cpp case_test.cpp gguf_test.cpp locale_test.cpp tensor_test.cpp)
