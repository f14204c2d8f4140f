"""XLA's copy insertion as a worker for `copyproof diff`. docs/xla.md is the manual."""
