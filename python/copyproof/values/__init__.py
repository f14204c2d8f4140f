"""What the workers for `copyproof diff --profile values` share. It needs only the standard library."""
