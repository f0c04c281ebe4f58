# libFuzzer needs clang, so `./dev fuzz` configures this folder as a project of its own.
if(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  return()
endif()
cmake_minimum_required(VERSION 3.25)
project(mki_fuzz LANGUAGES CXX)

set(MKI_LIBRARY "" CACHE FILEPATH "A built libmki")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(nlohmann_json REQUIRED)

# Only the readers are compiled again, with what they check their values by. They take the place of libmki's copies.
set(readers asdops/program/forms examples/llm/architectures examples/llm/rope_table
  examples/llm/checkpoint examples/llm/config examples/llm/gguf_config examples/llm/quantisation_config
  examples/llm/request_reader kernels/shared/quant/stored_rows mki/core/enums mki/core/fields mki/core/scalar
  mki/core/tensor op_desc/cases/case op_desc/cases/case_reader op_desc/cases/case_writer op_desc/cases/program_nodes
  op_desc/cases/program_reader op_desc/cases/random_data op_desc/cases/tensor_reader op_desc/cases/tensor_spec
  op_desc/io/gguf op_desc/io/gguf_part op_desc/io/host_copy op_desc/io/npy op_desc/io/safetensors
  op_desc/io/tensor_file op_desc/io/tensor_index op_desc/json/json op_desc/json/json_cursor op_desc/json/json_members
  op_desc/json/json_text op_desc/json/param_json op_desc/tuning/tuning_file)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
list(TRANSFORM readers REPLACE ".+" "${root}\\0.cpp")

add_executable(mki_fuzz main.cpp mutator.cpp targets.cpp ${readers})
target_include_directories(mki_fuzz PRIVATE ${root} ${root}/params/include)
target_compile_definitions(mki_fuzz PRIVATE _GLIBCXX_ASSERTIONS)
target_compile_options(mki_fuzz PRIVATE -O1 -gline-tables-only -gdwarf-4 -fsanitize=fuzzer,address,undefined
                                        -fno-sanitize=vptr,function -fno-sanitize-recover=all)
target_link_options(mki_fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
target_link_libraries(mki_fuzz PRIVATE ${MKI_LIBRARY} nlohmann_json::nlohmann_json)
