# The native parts of the Python package's `mki.torch`.

nanobind_add_module(mki_torch_replay NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN mki_torch replay_module.cpp)
mki_configure_target(mki_torch_replay)
set_target_properties(mki_torch_replay PROPERTIES OUTPUT_NAME _replay LIBRARY_OUTPUT_DIRECTORY ${MKI_PYTHON_PACKAGE}/torch)
target_link_libraries(mki_torch_replay PRIVATE mki)
if(NOT MKI_WITH_PYTHON)
  set_target_properties(mki_torch_replay PROPERTIES EXCLUDE_FROM_ALL ON) # clang-tidy still takes its flags from here
endif()

# The package compiles these itself, against the user's PyTorch.
set(sources intercept.cpp replay.h)
set(folder torch/sources/bindings/torch)
file(MAKE_DIRECTORY ${MKI_PYTHON_PACKAGE}/${folder})
foreach(name ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${MKI_PYTHON_PACKAGE}/${folder}/${name} SYMBOLIC)
endforeach()
if(SKBUILD)
  mki_add_to_wheel(mki_torch_replay mki/torch $ORIGIN/..)
  install(FILES ${sources} COMPONENT python DESTINATION mki/${folder})
endif()
