# Sourced by ./dev: the configurations, each in its own folder under build/.

# Prints the flags of the best instruction set that kernels are written for and this processor has.
flags_of_this_processor() {
  if grep -qw avx512vl /proc/cpuinfo; then
    echo -march=skylake-avx512 -mtune=generic
  elif grep -qw avx2 /proc/cpuinfo; then
    echo -march=haswell -maes -mtune=generic
  fi
}

# Prints the CMake options of a configuration, one a line.
options_of() {
  echo -DMKI_WERROR=ON
  case $1 in
    release) printf '%s\n' -DMKI_CUDA=ON -DMKI_ONEDNN=ON -DCMAKE_REQUIRE_FIND_PACKAGE_{Torch,GTest}=ON ;;
    quick) # for this machine alone, so without the instruction sets below its own
      printf '%s\n' -DMKI_ONEDNN=ON -DMKI_{CUDA,BUILD_TESTS,BUILD_C_API,BUILD_PYTHON}=OFF
      echo "-DMKI_INSTRUCTION_SET_FLAGS=$(flags_of_this_processor)"
      ;;
    cpu) printf '%s\n' -DMKI_CUDA=OFF -DMKI_ONEDNN=OFF -DMKI_MPI=OFF ;;
    sanitized)
      printf '%s\n' -DMKI_CUDA_HOST_RUNNER=ON -DMKI_SANITIZE=address,undefined -DMKI_ONE_INSTRUCTION_SET=ON
      if grep -qw avx2 /proc/cpuinfo; then
        echo "-DMKI_INSTRUCTION_SET_FLAGS=-march=haswell -maes"
      fi
      ;;
    races)
      printf '%s\n' -DMKI_SANITIZE=thread -DMKI_ONE_INSTRUCTION_SET=ON -DMKI_{CUDA,ONEDNN,MPI}=OFF
      echo '-DMKI_OPERATIONS=gather;mat_mul;reduce;softmax' # those that race_test calls
      ;;
    system)
      printf '%s\n' -DCMAKE_CXX_COMPILER=/usr/bin/g++ -DMKI_CUDA=OFF -DCMAKE_DISABLE_FIND_PACKAGE_Torch=ON
      # The environment's libraries use its newer libstdc++, which the run-time path finds.
      echo -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined
      ;;
    arm) arm_options ;;
    fuzz) # a project of its own, and the last -S counts
      printf '%s\n' "-S$root/tests/fuzz" "-DCMAKE_CXX_COMPILER=$MKI_ENV/bin/clang++-22"
      echo "-DMKI_LIBRARY=$root/build/release/lib/libmki.so"
      ;;
    one-operation) printf '%s\n' -DMKI_OPERATIONS=gather -DMKI_CUDA=OFF -DMKI_BUILD_TESTS=OFF ;;
  esac
}

# configuration_for [ARGUMENT...]: the one for a program with that command line. The CUDA kernels take minutes to
# compile, so they wait until something asks for a GPU or for the release build.
configuration_for() {
  if [[ -e $root/build/release/recipe || " $* " =~ \ --(target|device[\ =]cuda) ]]; then
    echo release
  else
    echo quick
  fi
}

# Configures afresh whenever the environment or the options have changed.
configure() {
  local folder=$root/build/$1 options
  mapfile -t options < <(options_of "$1")
  local recipe="$root $MKI_ENV ${options[*]}"
  if [[ $(cat "$folder/recipe" 2>/dev/null) == "$recipe" ]]; then
    ninja -C "$folder" --quiet build.ninja # notices new files
  else
    cmake --fresh -DCMAKE_MESSAGE_LOG_LEVEL=WARNING -S "$root" -B "$folder" "${options[@]}"
    echo "$recipe" >"$folder/recipe"
  fi
}

# build CONFIGURATION [TARGET...]
build() {
  configure "$1"
  ninja -C "$root/build/$1" -j "$CMAKE_BUILD_PARALLEL_LEVEL" "${@:2}"
}

build_and_test() {
  configure_with_ggml "$1"
  build "$1"
  local selection=(--label-exclude full)
  [[ -z ${MKI_TEST_FULL:-} ]] || selection=()
  # Tests run side by side, so idle OpenMP threads must not spin.
  OMP_WAIT_POLICY=passive ctest --test-dir "$root/build/$1" --parallel "$CMAKE_BUILD_PARALLEL_LEVEL" \
    --output-on-failure --no-tests=error "${selection[@]}"
}

check_races() {
  build races race_test
  ctest --test-dir "$root/build/races" --tests-regex '^race_test' --output-on-failure --no-tests=error
}

check_huge_tensors() {
  build release huge_test
  "$root/build/release/bin/huge_test"
  build sanitized huge_test
  MKI_HOST_RUNNER=forward "$root/build/sanitized/bin/huge_test" --gtest_filter='ManyRows.*'
}

# Without LibTorch there are no goldens, so the examples only have to run.
check_system_compiler() {
  if [[ ! -x /usr/bin/g++ ]] || (($(/usr/bin/g++ -dumpversion | cut -d. -f1) < 12)); then
    echo "SKIPPED: the build with the system's compiler needs /usr/bin/g++, version 12 or later"
    return
  fi
  COMPILER_PATH=/usr/bin build system # or it would take the linker of the environment
  "$root/build/system/bin/mki" run --no-check "$root/examples/cases"
}

# The Python module under the sanitizers, where its CUDA calls have a device. The interpreter never frees its own state.
check_python_on_host_runner() {
  build sanitized mki_python
  LD_PRELOAD="$($CXX -print-file-name=libasan.so) $MKI_ENV/lib/libstdc++.so.6" MKI_HOST_RUNNER=forward \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONPATH=$root/build/sanitized/python \
    pytest -q "$root/tests/python/package" --ignore "$root/tests/python/package/test_process.py"
}

# auto-round brings large packages with it, so it is kept out of the environment.
check_gptq_reference() {
  local folder=$root/build/gptq-reference
  python -m venv --system-site-packages "$folder"
  "$folder/bin/pip" install --quiet 'auto-round==0.16.*'
  "$folder/bin/python" -c 'import auto_round_extension.torch.qlinear_torch_zp' # or the test would be skipped
  "$folder/bin/python" -m pytest -q "$root/tests/python/package/test_import_weight.py" -k gptq
}

# So is xgrammar.
check_grammar_example() {
  local folder=$root/build/grammar-example
  python -m venv --system-site-packages "$folder"
  "$folder/bin/pip" install --quiet 'xgrammar==0.2.*'
  "$folder/bin/python" "$root/examples/grammar/schema.py" | grep '"continent": '
}

check_one_operation() {
  build one-operation tools/all
  local names
  names=$("$root/build/one-operation/bin/mki" ops --json |
    python -c 'import json, sys; print(*(operation["name"] for operation in json.load(sys.stdin)))')
  [[ $names == GatherOperation ]] || fail "a build with MKI_OPERATIONS=gather has the operations \"$names\""
}
