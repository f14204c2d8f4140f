"""The worker for reinplace_inplaceable_ops, which lets a writer overwrite its operand."""
