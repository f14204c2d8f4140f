"""MLIR's One-Shot Bufferize as a worker for `copyproof diff`. docs/mlir.md is the manual."""
