# CPack runs this on the staged installation, which afterwards needs only the C library of the machine.

cmake_minimum_required(VERSION 3.25)

set(prefix ${CPACK_TEMPORARY_DIRECTORY})
file(GLOB programs ${prefix}/${CPACK_CMAKE_INSTALL_BINDIR}/*)
file(GLOB libraries ${prefix}/${CPACK_CMAKE_INSTALL_LIBDIR}/libmki*)

# LibTorch takes a gigabyte with its own libraries, and its users have it already.
set(without_torch ${libraries})
list(FILTER without_torch EXCLUDE REGEX "/libmki_(goldens|torch)[^/]*$")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} LIBRARIES ${without_torch} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES ^libmki ^ld-linux "^lib(c|m|dl|rt|pthread)\\.so")

file(MAKE_DIRECTORY ${prefix}/${CPACK_MKI_BUNDLED_LIBDIR})
foreach(library ${needed})
  cmake_path(GET library FILENAME name)
  set(copy ${prefix}/${CPACK_MKI_BUNDLED_LIBDIR}/${name})
  execute_process(COMMAND ${CPACK_CMAKE_STRIP} --strip-debug -o ${copy} ${library} COMMAND_ERROR_IS_FATAL ANY)
endforeach()

# These drop the folders of the machine that built it. Its C++ library is among the copies.
set(config ${prefix}/${CPACK_CMAKE_INSTALL_LIBDIR}/cmake/mki/mki-config.cmake)
file(READ ${config} text)
string(REGEX REPLACE "set\\(library \"/[^\"]*\"\\)" "set(library \"\")" text "${text}")
file(WRITE ${config} "${text}")
foreach(binary ${programs} ${libraries})
  if(NOT IS_SYMLINK ${binary})
    cmake_path(GET binary PARENT_PATH folder)
    file(RELATIVE_PATH up ${folder} ${prefix})
    file(RPATH_SET FILE ${binary}
         NEW_RPATH "$ORIGIN/${up}${CPACK_CMAKE_INSTALL_LIBDIR}:$ORIGIN/${up}${CPACK_MKI_BUNDLED_LIBDIR}")
  endif()
endforeach()
