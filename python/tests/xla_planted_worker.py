"""The XLA worker, with a pattern replaced in each module that XLA leaves. It needs JAX."""
import re
import runpy
import sys

from copyproof.xla import compiler

pattern, replacement = sys.argv.pop(1), sys.argv.pop(1)
optimized = compiler.optimized
compiler.optimized = lambda *arguments: re.sub(pattern, replacement, optimized(*arguments))
runpy.run_module("copyproof.xla")
