"""Two passes of PyTorch Inductor as workers for `copyproof diff`. See docs/inductor.md."""
