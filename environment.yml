# Everything that ./dev builds, tests and lints with.
name: mki
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx=14
  - sysroot_linux-64=2.28
  - cmake=4
  - ninja=1
  - ccache=4
  - cuda-nvcc=13.0
  - cuda-cuobjdump=13.0
  # The library and the command
  - libhwy=1.4
  - onednn=3.13
  - spdlog=1.17
  - nlohmann_json=3.12
  - utfcpp=4
  - cli11=2.7
  - mpich=4.3
  # Bindings
  - dlpack=1.3
  - nanobind=2.12
  - scikit-build-core=0.12
  - pip
  - pkg-config
  # Goldens, benchmarks and tests
  - libtorch 2.13.* cpu*
  - gtest=1.18
  - benchmark=1.9
  - libboost-devel=1
  - cutlass=4 # CuTe, as a reference for the lanes of tensor cores
  - python=3.11
  - numpy=2
  - safetensors=0
  - pytest=9
  - pytorch 2.13.* cpu_mkl*
  - transformers=5
  - jinja2=3
  - ml_dtypes=0
  - onnx=1
  # Lint and fuzzing
  - clang=22
  - clang-tools=22
  - clang-format=22
  - compiler-rt=22
  - ruff=0.16
  - mypy=2
  # Not on conda-forge
  - pip:
      - compressed-tensors==0.21.*
      - expecttest==0.3.*
      - gguf==0.19.*
