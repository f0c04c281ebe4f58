# The installed package. Other folders install their own targets into the same export set.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mki)
install(TARGETS mki EXPORT mki)
install(DIRECTORY mki kernels asdops op_desc params/include/ DESTINATION ${MKI_INSTALL_INCLUDEDIR}
        FILES_MATCHING PATTERN *.h PATTERN *.cuh)
install(EXPORT mki NAMESPACE mki:: FILE mki-targets.cmake DESTINATION ${package_dir})

configure_package_config_file(cmake/mki-config.cmake.in mki-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(mki-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/mki-config.cmake ${PROJECT_BINARY_DIR}/mki-config-version.cmake
        DESTINATION ${package_dir})
