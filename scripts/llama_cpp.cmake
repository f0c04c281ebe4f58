# Included in llama.cpp's build. Its command-line parser and HTTP client are never timed, and are slow to optimise.
function(mki_unoptimise_llama_cpp_helpers)
  foreach(target llama-common cpp-httplib)
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE -O0)
    endif()
  endforeach()
endfunction()

if(PROJECT_IS_TOP_LEVEL)
  cmake_language(DEFER CALL mki_unoptimise_llama_cpp_helpers)
endif()
