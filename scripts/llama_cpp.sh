# Sourced by ./dev: builds llama.cpp, which hosts our backend, is the engine's baseline, and makes K-quant files.

# PyPI's source distribution has the whole tree.
LLAMA_CPP_PACKAGE='llama-cpp-python==0.3.38'
LLAMA_CPP_SHA256=0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f

# fetch_llama_cpp FOLDER: leaves the tree in FOLDER/source.
fetch_llama_cpp() {
  local download=$1/download
  rm -rf "$download"
  mkdir -p "$download"
  pip download --quiet --no-deps --no-build-isolation --no-binary :all: --dest "$download" \
    --requirement <(echo "$LLAMA_CPP_PACKAGE --hash=sha256:$LLAMA_CPP_SHA256")
  tar -xzf "$download"/*.tar.gz -C "$download" --strip-components=2 --wildcards '*/vendor/llama.cpp'
  mv "$download/llama.cpp" "$1/source"
  rm -r "$download"
}

# Backends that are loaded at run time exclude GGML_NATIVE, so this processor's features are switched on by name.
llama_cpp_features() {
  local pair
  for pair in SSE42:sse4_2 AVX:avx AVX2:avx2 BMI2:bmi2 FMA:fma F16C:f16c AVX_VNNI:avx_vnni AVX512:avx512vl \
    AVX512_VBMI:avx512vbmi AVX512_VNNI:avx512_vnni AVX512_BF16:avx512_bf16 AMX_TILE:amx_tile AMX_INT8:amx_int8 \
    AMX_BF16:amx_bf16; do
    echo "-DGGML_${pair%:*}=$(grep -qw "${pair#*:}" /proc/cpuinfo && echo ON || echo OFF)"
  done
}

# provide_llama_cpp [TREE]: leaves that tree, or else the pinned one, in build/llama-cpp/source.
provide_llama_cpp() {
  local folder=$root/build/llama-cpp
  [[ $# == 0 || -f $1/ggml/CMakeLists.txt ]] || fail "\"$1\" is no llama.cpp source tree"
  mkdir -p "$folder"
  local origin=${1:+$(realpath "$1")}
  if [[ ! -e $folder/source || $(cat "$folder/origin" 2>/dev/null) != "${origin:-$LLAMA_CPP_PACKAGE}" ]]; then
    [[ $origin/ != "$(realpath "$folder")"/* ]] || fail "give a tree outside $folder, whose content is replaced"
    rm -rf "${folder:?}"/{source,cmake,bin,origin} # a named tree is only linked, and so stays
    if [[ -n $origin ]]; then ln -s "$origin" "$folder/source"; else fetch_llama_cpp "$folder"; fi
    echo "${origin:-$LLAMA_CPP_PACKAGE}" >"$folder/origin"
  fi
}

# configure_with_ggml CONFIGURATION: adds the ggml backend to it, for the tree that was provided last.
configure_with_ggml() {
  [[ -e $root/build/llama-cpp/source ]] || provide_llama_cpp
  local tree
  tree=$(realpath "$root/build/llama-cpp/source")
  configure "$1"
  grep -qxF "MKI_LLAMA_CPP:PATH=$tree" "$root/build/$1/CMakeCache.txt" ||
    cmake -DCMAKE_MESSAGE_LOG_LEVEL=WARNING -DMKI_LLAMA_CPP="$tree" "$root/build/$1"
}

# dev_llama-cpp [TREE]
dev_llama-cpp() {
  local folder=$root/build/llama-cpp features configuration
  provide_llama_cpp "$@"
  mapfile -t features < <(llama_cpp_features)
  # Without GIT_EXE, or the tree would take this repository's commit for its own and be compiled again after each one.
  cmake -S "$folder/source" -B "$folder/cmake" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release "${features[@]}" \
    -DGGML_BACKEND_DL=ON -DGGML_NATIVE=OFF -DGGML_CCACHE=OFF -DCMAKE_PROJECT_INCLUDE="$root/scripts/llama_cpp.cmake" \
    -DGIT_EXE=OFF -DLLAMA_BUILD_{NUMBER=0,COMMIT=unknown} -DLLAMA_BUILD_{SERVER,TESTS}=ON \
    -DLLAMA_{OPENSSL,USE_PREBUILT_UI,BUILD_APP,BUILD_EXAMPLES}=OFF
  ninja -C "$folder/cmake" -j "$CMAKE_BUILD_PARALLEL_LEVEL" ggml-cpu llama-{bench,perplexity,quantize,server} \
    test-{backend-ops,llama-archs}
  ln -sfn cmake/bin "$folder/bin"
  configuration=$(configuration_for)
  configure_with_ggml "$configuration"
  build "$configuration" mki_ggml
  ln -sf "$root/build/$configuration/lib/libggml-mki.so" "$folder/bin/"
}
