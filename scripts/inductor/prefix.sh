# shellcheck shell=bash
# Sets `prefix` to the folder that holds the pinned PyTorch.
# shellcheck disable=SC2034
prefix=${COPYPROOF_TORCH:-${XDG_CACHE_HOME:-$HOME/.cache}/copyproof/torch}
