file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mki_add_part(mki_op_desc ${sources})
target_link_libraries(mki_op_desc PRIVATE nlohmann_json::nlohmann_json)
mki_optimise_less(mki_op_desc 2)
