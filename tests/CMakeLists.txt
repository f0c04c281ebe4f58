# A GoogleTest executable. CTest runs it whole, unless NO_REGISTER leaves that to the caller. Sanitizers watch the
# libraries that it calls; SANITIZED has them watch its own sources too, for tests of code in headers.
function(mki_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_REGISTER;SANITIZED" "" "SOURCES;LIBRARIES")
  add_executable(${name})
  mki_add_sources(${name} ${arg_SOURCES})
  if(arg_SANITIZED)
    mki_configure_target(${name})
  else()
    mki_configure_target(${name} UNSANITIZED)
  endif()
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>) # tests take longer to optimise than to run
  target_link_libraries(${name} PRIVATE mki $<TARGET_NAME_IF_EXISTS:mki_test_utils> ${arg_LIBRARIES}
                                        GTest::gmock GTest::gtest_main)
  if(NOT arg_NO_REGISTER)
    add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  endif()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
