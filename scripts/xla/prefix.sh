# shellcheck shell=bash
# Sets `prefix` to the folder that holds the pinned JAX.
# shellcheck disable=SC2034
prefix=${COPYPROOF_JAX:-${XDG_CACHE_HOME:-$HOME/.cache}/copyproof/jax}
