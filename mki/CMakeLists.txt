file(GLOB sources CONFIGURE_DEPENDS core/*.cpp formats/*.cpp internal/*.cpp runtime/*.cpp)
mki_add_part(mki_core ${sources})
target_link_libraries(mki_core PRIVATE spdlog::spdlog OpenMP::OpenMP_CXX)
target_compile_definitions(mki_core PRIVATE MKI_VERSION="${PROJECT_VERSION}")

file(GLOB sources CONFIGURE_DEPENDS comm/*.cpp)
mki_add_part(mki_comm ${sources})

if(MKI_WITH_CUDA)
  mki_add_part(mki_cuda_runtime runtime/cuda/graph.cpp runtime/cuda/runtime.cpp)
  target_compile_definitions(mki PUBLIC $<BUILD_INTERFACE:MKI_WITH_CUDA>)
  mki_use_cuda_runtime(mki)
else()
  mki_add_part(mki_cuda_runtime runtime/cuda/no_runtime.cpp)
endif()

target_link_libraries(mki PRIVATE $<BUILD_INTERFACE:spdlog::spdlog> OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
# Calls inside the library skip the procedure linkage table; they are a large part of a small launch.
target_link_options(mki PRIVATE LINKER:-Bsymbolic-functions)
