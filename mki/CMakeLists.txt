file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/cuda/[^/]*$")
target_sources(mki PRIVATE ${sources} cuda/no_runtime.cpp)
set_source_files_properties(version.cpp TARGET_DIRECTORY mki
                            PROPERTIES COMPILE_DEFINITIONS MKI_VERSION="${PROJECT_VERSION}")
target_link_libraries(mki PRIVATE $<BUILD_INTERFACE:spdlog::spdlog> OpenMP::OpenMP_CXX)
# Calls inside the library skip the procedure linkage table; they are a large part of a small launch.
target_link_options(mki PRIVATE LINKER:-Bsymbolic-functions)
