# shellcheck shell=bash
# Says whether a build uses the system's tools and libraries, or conda-forge's. Sourced by the scripts beside it.
# shellcheck disable=SC2034
root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

default_preset=release
[[ ${COPYPROOF_CONDA:-0} == 0 ]] || default_preset=conda

# An environment cannot be moved, so it is kept outside the checkout, under a name that changes with its packages.
conda_prefix=${XDG_CACHE_HOME:-${HOME:-$root/build}/.cache}/copyproof/conda-$(
  sed '/^ *#/d' "$root/environment.yml" | cksum | cut -d ' ' -f 1)

# scripts/setup leaves this file when the system cannot build `release`.
falls_back=$root/build/release-uses-conda

# enter_toolchain PRESET: puts its tools on the PATH. scripts/cmake/toolchain.cmake reads the variable.
enter_toolchain() {
  export COPYPROOF_CONDA_PREFIX=
  if [[ $1 == conda || ($1 == release && -f $falls_back) ]]; then
    COPYPROOF_CONDA_PREFIX=$conda_prefix
    PATH=$conda_prefix/bin:$PATH
  fi
}
