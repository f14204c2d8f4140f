"""The PyTorch front end: from FX graphs to the notation, and from the command's answers back."""
