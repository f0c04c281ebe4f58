# It links nothing but libmki, so that the build with ThreadSanitizer needs little else.
add_executable(race_test race_test.cpp)
mki_configure_target(race_test)
target_compile_options(race_test PRIVATE -O0)
target_link_libraries(race_test PRIVATE mki GTest::gtest_main)
add_test(NAME race_test COMMAND race_test --gtest_brief=1)
if(MKI_SANITIZE STREQUAL thread)
  add_test(NAME race_test_planted COMMAND race_test --gtest_also_run_disabled_tests --gtest_filter=*DISABLED_*)
  set_tests_properties(race_test_planted PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
endif()

if(NOT MKI_SANITIZE) # a sanitizer keeps freed memory, and its own locks do not survive a fork
  mki_add_test(host_test SOURCES host_test.cpp LIBRARIES OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
  # In conda, libgomp.so.1 leads to LLVM's runtime, which survives a fork. The library that we link is still GNU's.
  if(OpenMP_gomp_LIBRARY)
    file(REAL_PATH ${OpenMP_gomp_LIBRARY} gnu_runtime)
    add_test(NAME host_test_gnu COMMAND host_test --gtest_brief=1 --gtest_filter=-Memory.*)
    set_tests_properties(host_test_gnu PROPERTIES ENVIRONMENT "LD_PRELOAD=${gnu_runtime};MKI_TEST_GNU_OPENMP=1")
  endif()
endif()
