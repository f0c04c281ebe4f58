mki_add_test(mki_core_test SANITIZED
             SOURCES context_test.cpp fields_test.cpp formats_test.cpp host_memory_test.cpp machine_test.cpp
                     operation_test.cpp tensor_test.cpp values_test.cpp)

if(NOT MKI_SANITIZE) # a sanitizer has its own malloc
  mki_add_test(mki_allocation_test SOURCES allocation_counter.cpp allocation_test.cpp)
endif()
