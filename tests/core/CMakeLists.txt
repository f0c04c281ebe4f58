mki_add_test(mki_core_test SANITIZED
             SOURCES fields_test.cpp machine_test.cpp operation_test.cpp tensor_test.cpp values_test.cpp)
