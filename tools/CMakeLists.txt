# All but `main`, so that tests can link the parts.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(mki_command_parts STATIC)
mki_configure_target(mki_command_parts)
mki_add_sources(mki_command_parts ${sources})
mki_use_highway(mki_command_parts)
target_link_libraries(mki_command_parts PUBLIC mki_test_utils PRIVATE spdlog::spdlog ${CMAKE_DL_LIBS})
target_include_directories(mki_command_parts SYSTEM PRIVATE ${MKI_UTFCPP_INCLUDE_DIR})

add_executable(mki_command main.cpp)
mki_configure_target(mki_command UNSANITIZED)
target_compile_options(mki_command PRIVATE -O0) # it only reads the command line, and CLI11 is slow to optimise
set_target_properties(mki_command PROPERTIES OUTPUT_NAME mki)
target_link_libraries(mki_command PRIVATE mki_command_parts CLI11::CLI11)
install(TARGETS mki_command)
