# mypy: disable-error-code=import-not-found
"""All use of JAX. From the first import on, this is also the head of each reproducer."""
from typing import Any

import jax
import jax.extend
import numpy


def compiled(stablehlo: str, flags: dict[str, Any]) -> Any:
    backend = jax.extend.backend.get_backend("cpu")
    options = jax.extend.backend.get_compile_options(1, 1, env_options_overrides=flags)
    return backend.compile_and_load(stablehlo, backend.devices()[:1], options)


def executed(executable: Any, arguments: list[Any]) -> list[Any]:
    """The results, and then what each argument holds, or None if it was donated."""
    arrays = [jax.numpy.array(numpy.int32(each), device=executable.local_devices()[0]) for each in arguments]
    results = jax.block_until_ready(executable.execute(arrays))
    return [None if each.is_deleted() else each.tolist() for each in results + arrays]
