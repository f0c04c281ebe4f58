# The host runner takes the place of the CUDA runtime inside libmki.
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
set(hot async_copies.cpp block.cpp tensor_cores.cpp)
target_sources(mki PRIVATE ${hot} fiber.cpp graph.cpp runtime_api.cpp)
target_link_libraries(mki PRIVATE $<BUILD_INTERFACE:Boost::context>)
# These run for every lane of every instruction. AddressSanitizer still sees what they pass to memcpy and memset.
set_source_files_properties(${hot} TARGET_DIRECTORY mki PROPERTIES COMPILE_OPTIONS
                            "-O3;-fno-sanitize=address,undefined;-fno-builtin-memcpy;-fno-builtin-memset")

# cuBLASLt cannot run here either, so its rows call a stand-in, which they find in libmki itself.
find_file(MKI_CUBLASLT_HEADER cublasLt.h HINTS ${CUDAToolkit_TARGET_DIR} /usr/local/cuda PATH_SUFFIXES include)
if(MKI_CUBLASLT_HEADER AND TARGET mki_topic_gemm)
  cmake_path(GET MKI_CUBLASLT_HEADER PARENT_PATH headers)
  target_sources(mki PRIVATE stand_in_cublaslt.cpp)
  foreach(target mki mki_topic_gemm)
    target_compile_options(${target} PRIVATE -idirafter${headers})
    target_compile_definitions(${target} PRIVATE MKI_WITH_CUBLASLT MKI_CUBLASLT_FILE="libmki.so.${PROJECT_VERSION}")
  endforeach()
endif()
