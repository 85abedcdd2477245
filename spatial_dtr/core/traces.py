"""Keep traced programs between runs.

JAX finds a compiled program by its trace, so by itself it traces the function again in every run.
"""

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, TypeVar

import jax
from jax import export

from spatial_dtr.core.compute import compiled
from spatial_dtr.core.kept import kept, kept_folder

R = TypeVar("R")

# JAX promises nothing of this routine between versions, but a trace serves only its own version.
_SPARSE_PRODUCT = export.DisabledSafetyCheck.custom_call("cpu_csr_sparse_dense_ffi")


def compiled_and_kept(function: Callable[..., R], static_argnums: Any = ()) -> Callable[..., R]:
    """As `compute.compiled`, for a function that is slow to trace and reads only its arguments."""

    @cache
    def program() -> Callable[..., R]:
        if kept_folder() is None:
            return compiled(function, static_argnums=static_argnums)
        # A kept program's results are tied to a device. Given back, they would compile it again.
        device = jax.sharding.SingleDeviceSharding(jax.local_devices()[0])
        traced = wraps(function)(partial(_call, function))
        return compiled(traced, static_argnums=static_argnums, in_shardings=device)

    @wraps(function)
    def run(*args: Any) -> R:
        return program()(*args)

    if "<" in function.__qualname__:
        raise TypeError("A lambda or an inner function is not known by its name.")
    return run


def _call(function: Callable[..., R], *args: Any) -> R:
    leaves, layout = jax.tree.flatten(args)
    arrays = [leaf for leaf in leaves if isinstance(leaf, jax.Array)]
    kinds = [repr(jax.typeof(leaf)) if isinstance(leaf, jax.Array) else leaf for leaf in leaves]
    inputs = function.__module__, function.__qualname__, layout, kinds
    program, result = kept("trace", inputs, partial(_exported, function, layout, leaves, arrays))
    return jax.tree.unflatten(result, export.deserialize(program).call(*arrays))


def _exported(function: Callable, layout: Any, leaves: list, arrays: list) -> tuple[bytearray, Any]:
    """The program from the `arrays` among `leaves` to a flat result, and the layout of that."""
    layouts = []

    def flat(*given: jax.Array) -> list[jax.Array]:
        rest = iter(given)
        args = [next(rest) if isinstance(leaf, jax.Array) else leaf for leaf in leaves]
        values, result = jax.tree.flatten(function(*jax.tree.unflatten(layout, args)))
        layouts.append(result)
        return values

    program = export.export(jax.jit(flat), disabled_checks=[_SPARSE_PRODUCT])(*arrays)
    return program.serialize(), layouts[0]
