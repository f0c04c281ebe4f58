# All but `main`, so that tests can link the parts.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(mki_command_parts STATIC ${sources})
mki_configure_target(mki_command_parts)
list(FILTER sources EXCLUDE REGEX "/(arithmetic|streaming)\\.cpp$") # Highway includes these again
mki_join_sources(mki_command_parts ${sources})
mki_use_highway(mki_command_parts)
target_link_libraries(mki_command_parts PUBLIC mki_test_utils PRIVATE ${CMAKE_DL_LIBS})

add_executable(mki_command main.cpp)
mki_configure_target(mki_command)
set_target_properties(mki_command PROPERTIES OUTPUT_NAME mki)
target_link_libraries(mki_command PRIVATE mki_command_parts CLI11::CLI11)
install(TARGETS mki_command)
