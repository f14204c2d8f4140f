"""`python -m copyproof.xla`: the worker, with the JAX of whichever Python runs it."""
import argparse
import importlib.util
import sys
from functools import partial

from copyproof.values.worker import add_confirm_command, work
from copyproof.xla.settings import REGIONS, STAGES, read_job

parser = argparse.ArgumentParser(
    prog="worker", description="XLA's copy insertion as a worker for `copyproof diff --profile values`. "
    "Where a flag is left out, graphs take its values in turn.")
parser.add_argument("--stage", choices=STAGES,
                    help="judge copy insertion alone, or the module that all passes leave")
parser.add_argument("--regions", choices=REGIONS, help="copy insertion's region analysis")
add_confirm_command(parser)
arguments = parser.parse_args()
if importlib.util.find_spec("jax") is None:
    print(f"error: the worker needs JAX, which {sys.executable} does not have", file=sys.stderr)
    sys.exit(2)

from copyproof.xla.compiler import Xla  # noqa: E402

sys.exit(work(Xla(), arguments, partial(read_job, arguments.stage, arguments.regions)))
