# The archive that `cpack` writes: an installation that also holds the libraries that it loads.

set(CPACK_GENERATOR TGZ)
string(TOLOWER mki-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} CPACK_PACKAGE_FILE_NAME)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_IGNORE_FILES /build/ /\\.git)

# CPack passes on only the variables with its prefix.
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/bundle_libraries.cmake)
foreach(name CMAKE_INSTALL_BINDIR CMAKE_INSTALL_LIBDIR CMAKE_STRIP MKI_BUNDLED_LIBDIR)
  set(CPACK_${name} ${${name}})
endforeach()
include(CPack)
