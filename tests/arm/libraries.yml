# What libmki links on Arm. `./dev test --arm` installs these for the platform linux-aarch64.
name: mki-arm-libraries
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libhwy=1.3
  - spdlog=1.17
  - nlohmann_json=3.12
