# Headers that let tests written for other operator libraries compile unchanged.
add_library(mki_compat INTERFACE)
add_library(mki::compat ALIAS mki_compat)
set_target_properties(mki_compat PROPERTIES EXPORT_NAME compat)
target_include_directories(mki_compat INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
  $<INSTALL_INTERFACE:${MKI_INSTALL_INCLUDEDIR}/test_utils/compat>)
target_link_libraries(mki_compat INTERFACE mki_test_utils mki_torch GTest::gtest)
install(TARGETS mki_compat EXPORT mki)
install(DIRECTORY ./ DESTINATION ${MKI_INSTALL_INCLUDEDIR}/test_utils/compat FILES_MATCHING PATTERN *.h)
