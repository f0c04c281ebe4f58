# The installed package. Other folders install their own targets into the same export set.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mki)
install(TARGETS mki EXPORT mki FILE_SET HEADERS DESTINATION ${MKI_INSTALL_INCLUDEDIR}
        FILE_SET params DESTINATION ${MKI_INSTALL_INCLUDEDIR})
install(EXPORT mki NAMESPACE mki:: FILE mki-targets.cmake DESTINATION ${package_dir})
if(PROJECT_IS_TOP_LEVEL)
  install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/mki PATTERN __pycache__ EXCLUDE)
  install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/mki)
endif()

include(cmake/cxx_library.cmake)
mki_find_cxx_library(cxx_library cxx_library_version)
configure_package_config_file(cmake/mki-config.cmake.in mki-config.cmake INSTALL_DESTINATION ${package_dir}
                              PATH_VARS MKI_BUNDLED_LIBDIR)
write_basic_package_version_file(mki-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/mki-config.cmake ${PROJECT_BINARY_DIR}/mki-config-version.cmake
              cmake/cxx_library.cmake
        DESTINATION ${package_dir})
