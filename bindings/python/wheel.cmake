# What a wheel holds: the package, libmki, and the libraries that a plain system lacks, side by side.

include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ MKI_HAS_STATIC_LIBSTDCXX)

# Installs one of our libraries in `folder`, from where `search_path` leads to the others.
function(mki_add_to_wheel target folder search_path)
  install(TARGETS ${target} LIBRARY COMPONENT python DESTINATION ${folder} NAMELINK_SKIP)
  # The process may have loaded an older C++ library already, so none of ours may need this compiler's.
  if(MKI_HAS_STATIC_LIBSTDCXX)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--as-needed)
  endif()
  # Some compilers add their own folder to the search path, whatever CMake asks for.
  set(installed "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}/$<TARGET_FILE_NAME:${target}>")
  install(CODE "file(RPATH_SET FILE \"${installed}\" NEW_RPATH [[${search_path}]])" COMPONENT python)
endfunction()

mki_add_to_wheel(mki mki $ORIGIN)
mki_add_to_wheel(mki_python mki $ORIGIN)
install(DIRECTORY mki/ COMPONENT python DESTINATION mki PATTERN __pycache__ EXCLUDE)

# So that it needs no C++ library either, an installed spdlog is used as headers alone.
if(spdlog_FOUND)
  target_compile_options(mki_core PRIVATE -USPDLOG_SHARED_LIB -USPDLOG_COMPILED_LIB -UFMT_SHARED -DFMT_HEADER_ONLY)
endif()

function(mki_bundle library name folder)
  file(REAL_PATH ${library} library)
  install(PROGRAMS ${library} RENAME ${name} COMPONENT python DESTINATION ${folder})
endfunction()

# One that was downloaded is static.
foreach(target hwy::hwy hwy::hwy_contrib)
  get_target_property(type ${target} TYPE)
  if(hwy_FOUND AND type STREQUAL SHARED_LIBRARY)
    get_target_property(library ${target} LOCATION)
    mki_bundle(${library} $<TARGET_SONAME_FILE_NAME:${target}> mki)
  endif()
endforeach()
if(OpenMP_gomp_LIBRARY)
  mki_bundle(${OpenMP_gomp_LIBRARY} libgomp.so.1 mki/openmp) # off the search path: see _openmp.py
endif()
