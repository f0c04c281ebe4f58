# All but `main`, so that tests can link the engine.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(mki_llm_engine STATIC)
mki_add_sources(mki_llm_engine ${sources})
mki_configure_target(mki_llm_engine)
mki_optimise_less(mki_llm_engine 1)
target_link_libraries(mki_llm_engine PUBLIC mki)

add_executable(mki_llm main.cpp)
mki_configure_target(mki_llm UNSANITIZED)
target_compile_options(mki_llm PRIVATE -O0) # it only reads the command line, and CLI11 is slow to optimise
set_target_properties(mki_llm PROPERTIES OUTPUT_NAME mki-llm)
target_link_libraries(mki_llm PRIVATE mki_llm_engine CLI11::CLI11)
install(TARGETS mki_llm)
