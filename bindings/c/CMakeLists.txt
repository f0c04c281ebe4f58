if(NOT MKI_BUILD_C_API)
  return()
endif()

add_library(mki_c SHARED)
mki_add_sources(mki_c api.cpp boundary.cpp program.cpp)
add_library(mki::c ALIAS mki_c)
mki_configure_target(mki_c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(mki_c PROPERTIES EXPORT_NAME c LINK_DEPENDS ${exports}
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(mki_c PRIVATE $<BUILD_INTERFACE:mki_bindings>)
target_link_options(mki_c PRIVATE LINKER:--version-script=${exports})

# The header comes with DLPack's, in a folder of their own so that no other copy of that is overwritten.
set(c_include_dir ${MKI_INSTALL_INCLUDEDIR}/c)
target_include_directories(mki_c INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                           $<INSTALL_INTERFACE:${c_include_dir}>)
target_include_directories(mki_c SYSTEM INTERFACE $<BUILD_INTERFACE:${MKI_DLPACK_INCLUDE_DIR}>)
install(TARGETS mki_c EXPORT mki)
install(FILES mki.h DESTINATION ${c_include_dir})
install(FILES ${MKI_DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION ${c_include_dir}/dlpack)

# Its paths are relative to itself, so that the installation can be moved, unless the library's folder is absolute.
if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
  set(pc_prefix ${CMAKE_INSTALL_PREFIX})
else()
  file(RELATIVE_PATH up /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
  string(REGEX REPLACE "/$" "" pc_prefix "\${pcfiledir}/${up}")
endif()
set(pc_include_dir "\${prefix}")
set(pc_library_dir "\${prefix}")
cmake_path(APPEND pc_include_dir ${c_include_dir}) # an absolute folder replaces the prefix
cmake_path(APPEND pc_library_dir ${CMAKE_INSTALL_LIBDIR})
configure_file(mki.pc.in mki.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/mki.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
