# Sourced by ./dev: finds or installs the environment of environment.yml, and puts it on the path.

MKI_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/mki

# For a machine with no conda tool: fetches a solver with pip, and lets it install the environment.
install_with_rattler() {
  python3 -c 'import sys, pip; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
    fail "installing the dependencies needs micromamba, mamba, conda, or Python 3.10 or later with pip"
  python3 -m pip install --quiet --upgrade --target "$MKI_CACHE/solver" 'py-rattler==0.28.*' 'PyYAML==6.*'
  PYTHONPATH=$MKI_CACHE/solver python3 "$root/scripts/install_environment.py" "$@"
}

install_environment() {
  local file=$1 prefix=$2 quiet=(--quiet)
  [[ ! -t 2 ]] || quiet=() # someone is waiting for the download
  echo "dev: installing the dependencies in $prefix, once"
  export PYTHONNOUSERSITE=1 # or pip would take what is in ~/.local for installed
  export PIP_ROOT_USER_ACTION=ignore
  rm -rf "$prefix" # what an interrupted attempt left
  if command -v micromamba >/dev/null; then
    micromamba create --yes "${quiet[@]}" --prefix "$prefix" --file "$file"
  elif command -v mamba >/dev/null; then
    mamba env create --yes "${quiet[@]}" --prefix "$prefix" --file "$file"
  elif command -v conda >/dev/null; then
    conda env create "${quiet[@]}" --prefix "$prefix" --file "$file"
  else
    install_with_rattler "$file" "$prefix"
  fi
  touch "$prefix/.complete"
}

# provide_environment VARIABLE FILE: installs an environment file unless that is done, and sets VARIABLE to its folder.
provide_environment() {
  local prefix
  prefix=$MKI_CACHE/env-$(sha256sum <"$2" | cut -c1-12)
  mkdir -p "$MKI_CACHE"
  (
    flock 9 # another checkout may be installing it
    [[ -e $prefix/.complete ]] || install_environment "$2" "$prefix" >&2
  ) 9>"$prefix.lock"
  printf -v "$1" %s "$prefix"
}

activate_environment() {
  if [[ -z ${MKI_ENV:-} ]]; then
    [[ $(uname -sm) == "Linux x86_64" ]] || fail "environment.yml is for Linux on x86-64; use plain CMake here"
    provide_environment MKI_ENV "$root/environment.yml"
  fi
  [[ -x $MKI_ENV/bin/g++ ]] || fail "MKI_ENV is \"$MKI_ENV\", which is no environment made from environment.yml"
  MKI_ENV=$(readlink -f "$MKI_ENV")

  unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CUDAFLAGS CUDACXX CUDAHOSTCXX # they would be meant for another toolchain
  export MKI_ENV CONDA_PREFIX=$MKI_ENV PATH=$root/build/release/bin:$root/build/quick/bin:$MKI_ENV/bin:$PATH
  export PYTHONPATH=$root/build/release/python${PYTHONPATH:+:$PYTHONPATH} PYTHONNOUSERSITE=1
  export CC=$MKI_ENV/bin/gcc CXX=$MKI_ENV/bin/g++ CMAKE_PREFIX_PATH=$MKI_ENV${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  export CMAKE_GENERATOR=Ninja CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
  export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
  # With paths relative to the checkout, all checkouts share one cache.
  export CCACHE_DIR=${CCACHE_DIR:-$MKI_CACHE/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
}
