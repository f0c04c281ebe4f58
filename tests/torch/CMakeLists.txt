mki_add_test(torch_test SOURCES torch_test.cpp LIBRARIES mki::compat)
