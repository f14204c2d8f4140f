"""`python -m copyproof.inductor`: the worker, with the PyTorch of whichever Python runs it."""
import importlib.util
import sys

if importlib.util.find_spec("torch") is None:
    print(f"error: the worker needs PyTorch, which {sys.executable} does not have", file=sys.stderr)
    sys.exit(2)

from .command import main

sys.exit(main())
