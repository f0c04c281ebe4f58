file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(mki PRIVATE ${sources})
mki_join_sources(mki ${sources})
target_link_libraries(mki PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
