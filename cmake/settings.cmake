# How every target of this project is compiled and linked.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# A later package asks for this too. Left to that one, a second run of CMake would change every compiler command.
set(THREADS_PREFER_PTHREAD_FLAG ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# `kernels/` is too generic a name for a shared include folder.
set(MKI_INSTALL_INCLUDEDIR ${CMAKE_INSTALL_INCLUDEDIR}/mki)
# Where an archive keeps its copies of other projects' libraries, out of every other program's way.
set(MKI_BUNDLED_LIBDIR ${CMAKE_INSTALL_LIBDIR}/mki)

# Installed files find each other and their dependencies with no environment activated.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()
list(PREPEND CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}" "$ORIGIN/../${MKI_BUNDLED_LIBDIR}")

# UNSANITIZED is for sources that are slow to compile and only call the code under test. They get the same flags in
# every build, so that ccache compiles them once.
function(mki_configure_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg UNSANITIZED "" "")
  # A contracted multiply and add would round differently from the same two operations called one by one.
  set(flags -Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno -fno-semantic-interposition)
  # Assertions name their files, and a package must not hold the builder's folders.
  cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST folders)
  if(NOT hwy_FOUND)
    list(APPEND folders ${FETCHCONTENT_BASE_DIR})
  endif()
  foreach(folder ${PROJECT_SOURCE_DIR} ${CMAKE_PREFIX_PATH} ${folders})
    list(APPEND flags -fmacro-prefix-map=${folder}/=)
  endforeach()
  # The host compiler sees nvcc's rewriting of a source, so its warnings are left to the host runner's build.
  set(cuda_flags --fmad=false --expt-relaxed-constexpr -Xptxas=--warn-on-spills -Xcompiler=-ffp-contract=off)
  # False alarms: on a lambda such as `[]<class T>()`, and on any assignment to a Status.
  list(APPEND cuda_flags --diag-suppress=445,2810)
  list(APPEND cuda_flags -Xfatbin=-compress-all) # to a fifth
  if(MKI_WERROR)
    list(APPEND flags -Werror)
    list(APPEND cuda_flags --Werror=all-warnings -Xptxas=--warning-as-error)
  endif()
  if(MKI_SANITIZE)
    target_link_options(${target} PRIVATE -fsanitize=${MKI_SANITIZE})
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
      target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/sanitizer_defaults.cpp)
    endif()
  endif()
  if(MKI_SANITIZE AND NOT arg_UNSANITIZED)
    # Instrumented code is slow to optimise, and a report needs no more than line numbers.
    list(APPEND flags -fsanitize=${MKI_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -Og -g1)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
endfunction()

# For a target with no hot loop, which takes longer to optimise than to run. Sanitizers choose their own level.
function(mki_optimise_less target level)
  if(NOT CMAKE_BUILD_TYPE STREQUAL Debug AND NOT MKI_SANITIZE)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O${level}>)
  endif()
endfunction()

# Links Highway, with the same instruction sets in every target.
function(mki_use_highway target)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:hwy::hwy>)
  separate_arguments(flags NATIVE_COMMAND "${MKI_INSTRUCTION_SET_FLAGS}")
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  if(MKI_ONE_INSTRUCTION_SET)
    target_compile_definitions(${target} PRIVATE HWY_COMPILE_ONLY_STATIC)
  else()
    # Each target costs compile time. This leaves AVX-512, AVX2 and the baseline on x86, and NEON on Arm.
    set(unused HWY_AVX10_2 HWY_AVX3_SPR HWY_AVX3_ZEN4 HWY_AVX3_DL HWY_SSE4 HWY_SSSE3
               HWY_SVE HWY_SVE2 HWY_SVE_256 HWY_SVE2_128 HWY_NEON_BF16 HWY_NEON HWY_RVV)
    list(JOIN unused "|" unused)
    target_compile_definitions(${target} PRIVATE "HWY_DISABLED_TARGETS=(${unused})")
  endif()
endfunction()
