# A project of its own, which uses an installed mki:
#   cmake -S examples/programs -B build/programs -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/programs
cmake_minimum_required(VERSION 3.25)
project(programs LANGUAGES CXX)

find_package(mki 0.1 REQUIRED)

add_executable(transformer_layer transformer_layer.cpp)
target_link_libraries(transformer_layer PRIVATE mki::mki)
