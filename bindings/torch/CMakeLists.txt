if(MKI_BUILD_PYTHON AND nanobind_FOUND)
  include(python_parts.cmake)
endif()
if(NOT Torch_FOUND)
  return()
endif()

# It reaches CUDA through c10's device-generic interfaces, so one build of it serves any LibTorch of that version.
add_library(mki_torch SHARED)
mki_add_sources(mki_torch arithmetic.cpp copies.cpp layers.cpp operators.cpp run.cpp)
add_library(mki::torch ALIAS mki_torch)
mki_configure_target(mki_torch UNSANITIZED)
set_target_properties(mki_torch PROPERTIES EXPORT_NAME torch VERSION ${PROJECT_VERSION})
target_compile_definitions(mki_torch PRIVATE AT_PER_OPERATOR_HEADERS)
target_compile_options(mki_torch PRIVATE -O1) # LibTorch's headers are slow to optimise, and no loop is here
target_link_libraries(mki_torch PUBLIC mki torch PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS mki_torch EXPORT mki)
install(FILES operators.h run.h DESTINATION ${MKI_INSTALL_INCLUDEDIR}/bindings/torch)
