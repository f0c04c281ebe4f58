# What a wheel holds: the package, libmki, and the libraries that a plain system lacks, side by side.

set(place COMPONENT python DESTINATION mki)
set(installed [[$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/mki]])

# A wheel cannot hold links, so the file itself gets the name that others load it by.
set_target_properties(mki PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS mki mki_python LIBRARY ${place} NAMELINK_SKIP)
install(DIRECTORY mki/ ${place} PATTERN __pycache__ EXCLUDE)

# The process may have loaded an older C++ library already, so none of ours may need this compiler's.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ MKI_HAS_STATIC_LIBSTDCXX)
if(MKI_HAS_STATIC_LIBSTDCXX)
  foreach(target mki mki_python)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--as-needed)
  endforeach()
endif()
# For the same reason, an installed spdlog is used as headers alone.
if(spdlog_FOUND)
  set_source_files_properties(
    ${PROJECT_SOURCE_DIR}/mki/utils/log/log.cpp TARGET_DIRECTORY mki
    PROPERTIES COMPILE_OPTIONS "-USPDLOG_SHARED_LIB;-USPDLOG_COMPILED_LIB;-UFMT_SHARED;-DFMT_HEADER_ONLY")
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

# Some compilers add their own folder to the search path, whatever CMake asks for.
foreach(file $<TARGET_FILE_NAME:mki> $<TARGET_FILE_NAME:mki_python>)
  install(CODE "file(RPATH_SET FILE \"${installed}/${file}\" NEW_RPATH [[$ORIGIN]])" COMPONENT python)
endforeach()
