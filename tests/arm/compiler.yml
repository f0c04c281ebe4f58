# The cross compiler of `./dev test --arm`. It runs on x86-64.
name: mki-arm-compiler
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-aarch64=14
  - sysroot_linux-aarch64=2.28
