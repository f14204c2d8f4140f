"""PyTorch Inductor's remove_noop_ops as a worker for `copyproof diff`. See docs/inductor.md."""
