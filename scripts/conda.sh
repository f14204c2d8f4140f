# shellcheck shell=bash
# What the scripts share that keep a compiler in a conda environment of its own.

# has_packages PREFIX NAME=VERSION[=BUILD]...
has_packages() {
  local package
  for package in "${@:2}"; do
    package=${package//=/-}
    compgen -G "$1/conda-meta/${package%\*}[-_]*.json" >/dev/null || return 1
  done
  [[ -x $1/bin/python ]]
}

# install_packages TITLE PREFIX PYTHON_VERSION NAME=VERSION[=BUILD]...
install_packages() {
  local title=$1 folder=$2 python=$3 pins=("${@:4}") verb=create
  if has_packages "$folder" "${pins[@]}"; then
    echo "$title is in $folder" >&2
    return 0
  fi
  if ! command -v micromamba >/dev/null; then
    echo "error: micromamba is not on PATH; install it, and run this again" >&2
    return 2
  fi
  # `create` would wipe an environment that is there already.
  [[ -d $folder/conda-meta ]] && verb=install
  micromamba "$verb" --yes --prefix "$folder" --override-channels --channel conda-forge \
    "python=$python" "${pins[@]/=/==}" >&2
}

# exec_module PREFIX MODULE ARGUMENT...: runs a module of this checkout's package.
exec_module() {
  # -I keeps out the caller's folder and PYTHON* variables, so the package's folder goes in as an argument.
  local run='import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1))'
  exec "$1/bin/python" -B -I -c "$run" "$(dirname -- "${BASH_SOURCE[0]}")/../python" "${@:2}"
}
