# oneDNN, cuBLASLt, MPI and NCCL. The build needs only their headers: each is loaded when a call first has a use for it.

# Compiles `source` with MKI_<name>_FOLDER, the place of the library, if the option MKI_<name> allows and it is found.
function(mki_optional_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TITLE;HEADER;LIBRARY;SOURCE" "HINTS")
  set(MKI_${name} AUTO CACHE STRING "Add kernels that call ${arg_TITLE}: ON, OFF, or AUTO for wherever it is found")
  set_property(CACHE MKI_${name} PROPERTY STRINGS AUTO ON OFF)
  if(NOT MKI_${name})
    return()
  endif()
  find_path(MKI_${name}_INCLUDE_DIR ${arg_HEADER} HINTS ${arg_HINTS} PATH_SUFFIXES include)
  find_library(MKI_${name}_LIBRARY ${arg_LIBRARY} HINTS ${arg_HINTS} PATH_SUFFIXES lib64 lib)
  if(MKI_${name}_INCLUDE_DIR AND MKI_${name}_LIBRARY)
    cmake_path(GET MKI_${name}_LIBRARY PARENT_PATH folder)
    set_source_files_properties(${arg_SOURCE} PROPERTIES COMPILE_DEFINITIONS "MKI_${name}_FOLDER=\"${folder}\""
                                                         COMPILE_OPTIONS "-idirafter${MKI_${name}_INCLUDE_DIR}")
  elseif(MKI_${name} STREQUAL AUTO)
    message(STATUS "mki: ${arg_TITLE} was not found, so no kernel calls it")
  else()
    message(FATAL_ERROR "MKI_${name} is ${MKI_${name}}, but ${arg_HEADER} or lib${arg_LIBRARY} was not found. "
                        "Add its prefix to CMAKE_PREFIX_PATH, or set MKI_${name}=OFF.")
  endif()
endfunction()

mki_optional_library(ONEDNN TITLE oneDNN HEADER oneapi/dnnl/dnnl.h LIBRARY dnnl
                     SOURCE kernels/mat_mul/libraries/onednn.cpp)
# Of all that have an mpi.h, only MPICH 4 and its relatives have this header.
mki_optional_library(MPI TITLE MPICH HEADER mpi_proto.h LIBRARY mpi SOURCE kernels/common/collective/mpi.cpp)
if(MKI_WITH_CUDA AND NOT MKI_CUDA_HOST_RUNNER) # the libraries cannot run on an emulated GPU
  mki_optional_library(CUBLASLT TITLE cuBLASLt HEADER cublasLt.h LIBRARY cublasLt
                       SOURCE kernels/common/gemm/cublaslt.cpp HINTS ${CUDAToolkit_TARGET_DIR} /usr/local/cuda)
  mki_optional_library(NCCL TITLE NCCL HEADER nccl.h LIBRARY nccl
                       SOURCE kernels/common/collective/nccl.cpp HINTS ${CUDAToolkit_TARGET_DIR} /usr/local/cuda)
else()
  foreach(option MKI_CUBLASLT MKI_NCCL)
    if(${option} AND NOT ${option} STREQUAL AUTO)
      message(FATAL_ERROR "${option} is ${${option}}, but the build is not for a GPU")
    endif()
  endforeach()
endif()
target_link_libraries(mki PRIVATE ${CMAKE_DL_LIBS})
