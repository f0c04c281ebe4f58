# Installed with the CMake package, which uses it too.

# Sets `path` to the libstdc++ of the compiler in use, and `version` to its version. Both are empty if it has none.
function(mki_find_cxx_library path version)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6 OUTPUT_VARIABLE file
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  get_filename_component(file "${file}" REALPATH)
  string(REGEX MATCH "^.*/libstdc\\+\\+\\.so\\.(6\\.[0-9.]+)$" file "${file}")
  set(${path} "${file}" PARENT_SCOPE)
  set(${version} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()
