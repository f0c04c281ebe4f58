# Finds or downloads dlpack.h, and sets MKI_DLPACK_INCLUDE_DIR. DLPack's own CMake package misstates its version.

function(mki_check_dlpack result folder)
  file(STRINGS ${folder}/dlpack/dlpack.h lines REGEX "dlpack_exchange_api") # new in 1.3
  if(NOT lines)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(MKI_DLPACK_INCLUDE_DIR dlpack/dlpack.h VALIDATOR mki_check_dlpack)
if(NOT MKI_DLPACK_INCLUDE_DIR)
  mki_fetch(dlpack dmlc/dlpack v1.3 f3d567f885f6c142183afc91a58873b31d0e0b36faa2e45c232b98c74596404f
            SOURCE_SUBDIR include) # a folder with nothing to build
  set(MKI_DLPACK_INCLUDE_DIR ${dlpack_SOURCE_DIR}/include CACHE PATH "" FORCE)
endif()
