# Sourced by ./dev: cross-builds libmki and the command for 64-bit Arm, and runs cases on them under QEMU.

install_arm_environments() {
  provide_environment arm_compiler "$root/tests/arm/compiler.yml"
  CONDA_SUBDIR=linux-aarch64 provide_environment arm_libraries "$root/tests/arm/libraries.yml"
  # CLI11 and utfcpp are only headers. Their folder also has those of the x86 libraries, which must not be found.
  mkdir -p "$arm_libraries/share/cmake"
  cp -ru "$MKI_ENV/include/CLI" "$MKI_ENV"/include/utf8* "$arm_libraries/include"
  cp -ru "$MKI_ENV/share/cmake/CLI11" "$arm_libraries/share/cmake"
}

arm_options() {
  printf '%s\n' -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    "-DCMAKE_CXX_COMPILER=$arm_compiler/bin/aarch64-conda-linux-gnu-g++" \
    "-DCMAKE_FIND_ROOT_PATH=$arm_libraries" "-DCMAKE_PREFIX_PATH=$arm_libraries" \
    -DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,LIBRARY,INCLUDE}=ONLY \
    "-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,$arm_libraries/lib" \
    -DMKI_{CUDA,ONEDNN,MPI,BUILD_C_API,BUILD_PYTHON,BUILD_TESTS}=OFF
}

# check_arm [OPERATION...]
check_arm() {
  command -v qemu-aarch64 >/dev/null || fail "test --arm needs qemu-aarch64, which Debian has in the package qemu-user"
  install_arm_environments
  build arm mki_command
  build release mki_golden_cases
  QEMU_LD_PREFIX=$arm_compiler/aarch64-conda-linux-gnu/sysroot QEMU_SET_ENV=LD_LIBRARY_PATH=$arm_libraries/lib \
    OMP_WAIT_POLICY=passive python -u "$root/tests/arm/run_cases.py" "$@"
}
