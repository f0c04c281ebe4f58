# The harness links neither LibTorch nor GoogleTest, so that the mki command starts quickly and builds without them.
file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp conformance/*.cpp)
file(GLOB samples CONFIGURE_DEPENDS samples/*.cpp)
add_library(mki_samples OBJECT ${samples})
mki_configure_target(mki_samples UNSANITIZED)
target_compile_options(mki_samples PRIVATE -O0) # they take longer to optimise than to run
target_link_libraries(mki_samples PRIVATE mki)
add_library(mki_test_utils SHARED ${sources} $<TARGET_OBJECTS:mki_samples>)
add_library(mki::test_utils ALIAS mki_test_utils)
mki_configure_target(mki_test_utils)
mki_join_sources(mki_test_utils ${sources})
set_target_properties(mki_test_utils PROPERTIES EXPORT_NAME test_utils
                      VERSION ${PROJECT_VERSION})
target_link_libraries(mki_test_utils PUBLIC mki PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS mki_test_utils EXPORT mki)
install(DIRECTORY ./ DESTINATION ${MKI_INSTALL_INCLUDEDIR}/test_utils FILES_MATCHING PATTERN *.h
        PATTERN goldens EXCLUDE PATTERN samples EXCLUDE)

if(Torch_FOUND)
  add_subdirectory(goldens)
endif()
if(Torch_FOUND AND GTest_FOUND)
  add_subdirectory(compat)
endif()
