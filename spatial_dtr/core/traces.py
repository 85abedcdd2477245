"""Keep traced programs between runs, in the folder where JAX keeps compiled ones.

JAX finds a compiled program by its trace, so by itself it traces the function again in every run.
"""

import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

import jax
from jax import export

from spatial_dtr.core.compute import compiled
from spatial_dtr.core.storage import result_file

R = TypeVar("R")

TRACED_LIBRARIES = "blackjax", "jax", "jaxlib", "numpy", "numpyro", "scipy"
# JAX promises nothing of this routine between versions, but a trace serves only its own version.
_SPARSE_PRODUCT = export.DisabledSafetyCheck.custom_call("cpu_csr_sparse_dense_ffi")


def compiled_and_kept(function: Callable[..., R], static_argnums: Any = ()) -> Callable[..., R]:
    """As `compute.compiled`, for a function that is slow to trace and reads only its arguments."""
    if "<" in function.__qualname__:
        raise TypeError("A lambda or an inner function is not known by its name.")
    plain = compiled(function, static_argnums=static_argnums)

    @cache
    def kept_in(folder: str | None) -> Callable[..., R]:
        if not folder or not Path(folder).is_dir():
            return plain
        # A kept program's results are tied to a device. Given back, they would compile it again.
        device = jax.sharding.SingleDeviceSharding(jax.local_devices()[0])
        traced = wraps(function)(partial(_call, function, Path(folder)))
        return compiled(traced, static_argnums=static_argnums, in_shardings=device)

    @wraps(function)
    def run(*args: Any) -> R:
        return kept_in(cast(Any, jax.config).jax_compilation_cache_dir)(*args)

    return run


def _call(function: Callable[..., R], folder: Path, *args: Any) -> R:
    leaves, layout = jax.tree.flatten(args)
    arrays = [leaf for leaf in leaves if isinstance(leaf, jax.Array)]
    file = folder / f"trace-{_key(function, layout, leaves)}"
    try:
        program, result = pickle.loads(zlib.decompress(file.read_bytes()))
    except (OSError, zlib.error):  # it is new, or was cut short
        program, result = _exported(function, layout, leaves, arrays)
        with suppress(OSError), result_file(file) as staged:
            staged.write_bytes(zlib.compress(pickle.dumps((program, result)), 1))
    return jax.tree.unflatten(result, export.deserialize(program).call(*arrays))


def _exported(function: Callable, layout: Any, leaves: list, arrays: list) -> tuple[bytearray, Any]:
    """The program from the arrays among `leaves` to a flat result, and the layout of that."""
    layouts = []

    def flat(*given: jax.Array) -> list[jax.Array]:
        rest = iter(given)
        args = [next(rest) if isinstance(leaf, jax.Array) else leaf for leaf in leaves]
        values, result = jax.tree.flatten(function(*jax.tree.unflatten(layout, args)))
        layouts.append(result)
        return values

    program = export.export(jax.jit(flat), disabled_checks=[_SPARSE_PRODUCT])(*arrays)
    return program.serialize(), layouts[0]


def _key(function: Callable, layout: Any, leaves: list) -> str:
    """Of all that a trace depends on: the code, the settings, and the arguments but for values."""
    kinds = [repr(jax.typeof(leaf)) if isinstance(leaf, jax.Array) else leaf for leaf in leaves]
    settings = repr(sorted(jax.config.values.items())), jax.default_backend()
    parts = _code(), function.__module__, function.__qualname__, settings, layout, kinds
    return hashlib.sha256(pickle.dumps(parts)).hexdigest()


@cache
def _code() -> str:
    """A digest of this package's source, and of the libraries' versions."""
    digest = hashlib.sha256(repr([version(name) for name in TRACED_LIBRARIES]).encode())
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()
