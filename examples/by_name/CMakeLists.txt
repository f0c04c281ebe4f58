# A project of its own, which uses an installed mki:
#   cmake -S examples/by_name -B build/by_name -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/by_name
cmake_minimum_required(VERSION 3.25)
project(by_name LANGUAGES CXX)

find_package(mki 0.1 REQUIRED)

add_executable(by_name main.cpp)
target_link_libraries(by_name PRIVATE mki::mki)
