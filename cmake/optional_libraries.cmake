# oneDNN, cuBLASLt, MPI and NCCL. The build needs only their headers: each is loaded when a call first has a use for it.

# Compiles a part of libmki with MKI_WITH_<name>, if the option MKI_<name> allows and the library is found. Its folder joins the
# run-time search path, which a package drops, so that no path of the builder's machine is compiled in.
function(mki_optional_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TITLE;HEADER;PART" "LIBRARY;HINTS")
  set(MKI_${name} AUTO CACHE STRING "Add kernels that call ${arg_TITLE}: ON, OFF, or AUTO for wherever it is found")
  set_property(CACHE MKI_${name} PROPERTY STRINGS AUTO ON OFF)
  if(NOT MKI_${name} OR NOT TARGET ${arg_PART})
    return()
  endif()
  find_path(MKI_${name}_INCLUDE_DIR ${arg_HEADER} HINTS ${arg_HINTS} PATH_SUFFIXES include mpich)
  find_library(MKI_${name}_LIBRARY NAMES ${arg_LIBRARY} NAMES_PER_DIR HINTS ${arg_HINTS} PATH_SUFFIXES lib64 lib)
  if(MKI_${name}_INCLUDE_DIR AND MKI_${name}_LIBRARY)
    cmake_path(GET MKI_${name}_LIBRARY PARENT_PATH folder)
    if(NOT folder MATCHES "^(/usr)?/lib")
      set_property(TARGET mki APPEND PROPERTY BUILD_RPATH ${folder})
      set_property(TARGET mki APPEND PROPERTY INSTALL_RPATH ${folder})
    endif()
    target_compile_definitions(${arg_PART} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:MKI_WITH_${name}>)
    target_compile_options(${arg_PART} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-idirafter${MKI_${name}_INCLUDE_DIR}>)
  elseif(MKI_${name} STREQUAL AUTO)
    message(STATUS "mki: ${arg_TITLE} was not found, so no kernel calls it")
  else()
    message(FATAL_ERROR "MKI_${name} is ${MKI_${name}}, but ${arg_HEADER} or its library was not found. "
                        "Add its prefix to CMAKE_PREFIX_PATH, or set MKI_${name}=OFF.")
  endif()
endfunction()

mki_optional_library(ONEDNN TITLE oneDNN HEADER oneapi/dnnl/dnnl.h LIBRARY dnnl PART mki_topic_gemm)
# Of all that have an mpi.h, only MPICH 4 and its relatives have this header.
mki_optional_library(MPI TITLE MPICH HEADER mpi_proto.h LIBRARY mpich mpi PART mki_comm)
if(MKI_WITH_CUDA AND NOT MKI_CUDA_HOST_RUNNER) # the libraries cannot run on an emulated GPU
  mki_optional_library(CUBLASLT TITLE cuBLASLt HEADER cublasLt.h LIBRARY cublasLt
                       PART mki_topic_gemm HINTS ${CUDAToolkit_TARGET_DIR} /usr/local/cuda)
  mki_optional_library(NCCL TITLE NCCL HEADER nccl.h LIBRARY nccl
                       PART mki_comm HINTS ${CUDAToolkit_TARGET_DIR} /usr/local/cuda)
else()
  foreach(option MKI_CUBLASLT MKI_NCCL)
    if(${option} AND NOT ${option} STREQUAL AUTO)
      message(FATAL_ERROR "${option} is ${${option}}, but the build is not for a GPU")
    endif()
  endforeach()
endif()
