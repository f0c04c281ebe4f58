file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mki_add_test(test_utils_test SOURCES ${sources} LIBRARIES mki::compat)
add_dependencies(test_utils_test mki_goldens)
