# common/ has the primitives, shared/ a folder for each topic, and every other folder is an operation. Topics and
# operations say in their own CMakeLists.txt which topics they use, and only those are compiled.

# Makes the sources that match the patterns an object library.
function(mki_kernel_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  mki_add_part(${name} ${sources})
  mki_use_highway(${name})
endfunction()

function(mki_use_topics)
  foreach(topic ${ARGN})
    if(NOT TARGET mki_topic_${topic})
      add_subdirectory(${PROJECT_SOURCE_DIR}/kernels/shared/${topic} ${PROJECT_BINARY_DIR}/kernels/shared/${topic})
    endif()
  endforeach()
endfunction()

# mki_topic([USES topic...])
function(mki_topic)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" USES)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME topic)
  mki_kernel_library(mki_topic_${topic} *.cpp *.cu)
  mki_use_topics(${arg_USES})
endfunction()

# mki_operation([USES topic...])
function(mki_operation)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" USES)
  mki_use_topics(${arg_USES})
endfunction()

set(operations ${MKI_OPERATIONS})
if(NOT operations)
  file(GLOB operations CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_operation.cpp)
  list(TRANSFORM operations REPLACE "/.*" "")
endif()
set(MKI_OPERATION_FOLDERS ${operations} PARENT_SCOPE)

mki_kernel_library(mki_primitives common/*.cpp common/*.cu)
set(patterns "")
foreach(folder ${operations})
  if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/${folder}_operation.cpp)
    message(FATAL_ERROR "MKI_OPERATIONS names ${folder}, which is no operation's folder under kernels/")
  endif()
  add_subdirectory(${folder})
  list(APPEND patterns ${folder}/*.cpp ${folder}/*.cu)
endforeach()
# All operations are one library, since each has a namespace of its own and their small sources can be joined.
mki_kernel_library(mki_operations ${patterns})

mki_use_topics(quant) # case files and recordings hold packed weights
mki_use_topics(fusion) # programs merge their pointwise nodes
target_link_libraries(mki PRIVATE $<BUILD_INTERFACE:hwy::hwy>)
if("top_k" IN_LIST operations)
  target_link_libraries(mki PRIVATE $<BUILD_INTERFACE:hwy::hwy_contrib>) # for its sort
endif()
