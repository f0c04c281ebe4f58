set(MKI_LLAMA_CPP "" CACHE PATH "A source tree of llama.cpp, to build its backend libggml-mki.so against")
if(NOT MKI_LLAMA_CPP)
  return()
endif()
if(NOT EXISTS ${MKI_LLAMA_CPP}/ggml/src/ggml-backend-impl.h)
  message(FATAL_ERROR "MKI_LLAMA_CPP is \"${MKI_LLAMA_CPP}\", which is no source tree of llama.cpp")
endif()

# This copy of ggml is only linked against and tested with. At run time the host's own takes its place.
block()
  set(BUILD_SHARED_LIBS ON)
  foreach(switch GGML_NATIVE GGML_CCACHE GGML_ALL_WARNINGS GGML_CPU_REPACK GGML_LLAMAFILE GIT_EXE
                 GGML_SSE42 GGML_AVX GGML_AVX2 GGML_BMI2 GGML_FMA GGML_F16C)
    set(${switch} OFF)
  endforeach()
  set(CMAKE_BUILD_TYPE Release)
  set(CMAKE_C_FLAGS_RELEASE "-O0 -DNDEBUG")
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
  add_subdirectory(${MKI_LLAMA_CPP}/ggml ggml EXCLUDE_FROM_ALL SYSTEM)
endblock()

# Operations and types are numbered, and the numbers have changed within one version. Loading compares the names.
file(READ ${MKI_LLAMA_CPP}/ggml/src/ggml.c ggml_source)
string(REGEX MATCH "GGML_OP_NAME\\[GGML_OP_COUNT\\] = {([^}]*)}" unused "${ggml_source}")
file(CONFIGURE OUTPUT ggml-operation-names.inc CONTENT "${CMAKE_MATCH_1}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${MKI_LLAMA_CPP}/ggml/src/ggml.c)

add_library(mki_ggml MODULE)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mki_add_sources(mki_ggml ${sources})
mki_configure_target(mki_ggml)
set_target_properties(mki_ggml PROPERTIES OUTPUT_NAME ggml-mki CXX_VISIBILITY_PRESET hidden)
target_include_directories(mki_ggml SYSTEM PRIVATE ${MKI_LLAMA_CPP}/ggml/include ${MKI_LLAMA_CPP}/ggml/src
                           ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/ggml/src)
target_link_libraries(mki_ggml PRIVATE mki ggml-base)
