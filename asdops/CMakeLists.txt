# kernels/masked_fill/ defines MaskedFillOperation().
set(declarations "")
set(calls "")
foreach(folder ${MKI_OPERATION_FOLDERS})
  string(REPLACE "_" ";" words ${folder})
  set(name "")
  foreach(word ${words})
    string(SUBSTRING ${word} 0 1 initial)
    string(SUBSTRING ${word} 1 -1 rest)
    string(TOUPPER ${initial} initial)
    string(APPEND name ${initial}${rest})
  endforeach()
  string(APPEND declarations "Mki::OperationSpec ${name}Operation();\n")
  string(APPEND calls "    specs.push_back(${name}Operation());\n")
endforeach()
configure_file(internal/operation_list.cpp.in operation_list.cpp @ONLY)

set_source_files_properties(plugin.cpp TARGET_DIRECTORY mki
                            PROPERTIES COMPILE_DEFINITIONS MKI_VERSION="${PROJECT_VERSION}")
target_link_libraries(mki PRIVATE ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp internal/*.cpp program/*.cpp)
target_sources(mki PRIVATE ${sources} ${CMAKE_CURRENT_BINARY_DIR}/operation_list.cpp)
mki_join_sources(mki ${sources})
