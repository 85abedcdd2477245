"""The NetCDF file of a fit, and the checks that it is whole.

A checksum of the file's bytes follows them, where NetCDF readers do not look. So it can be
checked before HDF5 reads anything. Format 1 has none, and is checked by its contents.
"""

import json
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from spatial_dtr.core import checksums
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.storage import FORMAT_VERSION, PathLike, require_version, result_file

_HEAP_ENTRY = struct.Struct("<H6xQ")
_ZEROS_IN_A_ROW = 4  # rounding can give one exact zero among draws, but not so many


def write_groups(
    path: PathLike, groups: Mapping[str, Any], settings: Mapping[str, Any], encoding: Any
) -> None:
    """Write xarray datasets by group, and `settings` as JSON, whole or not at all."""
    import xarray as xr

    attributes = {
        "format_version": FORMAT_VERSION,
        "settings": json.dumps(settings),
        checksums.KEY: "SHA-256, in the last line of this file",
    }
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=attributes), **groups})
    # Made in memory, because HDF5 crashes when a disk fills.
    content = tree.to_netcdf(engine="h5netcdf", encoding=encoding)
    with result_file(path) as staged, staged.open("wb") as file:
        file.writelines([content, checksums.trailer(content)])


def read_groups(file: Path) -> tuple[Any, dict[str, Any]]:
    """The xarray tree and the settings. Call it within `refusing_damage`."""
    import xarray as xr

    stored = file.read_bytes()
    is_checked = checksums.has_trailer(stored)
    if not is_checked and _has_endless_heap(stored):
        raise ValueError("A heap is broken.")
    with xr.open_datatree(BytesIO(stored), engine="h5netcdf") as tree:
        version = tree.attrs["format_version"]
        require_version(version, file)
        if checksums.KEY in tree.attrs and not is_checked:
            raise ValueError("The checksum is missing.")
        tree.load()
    settings = json.loads(tree.attrs["settings"])
    if version == 1 and not _is_plausible(tree, settings["coordinates"]):
        raise ValueError("No fit has these values.")
    return tree, settings


@contextmanager
def refusing_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # HDF5 and its wrappers raise errors of almost any type
        raise InputError(
            f"{file} is damaged, or is not a fit saved by spatial-dtr. Copy it again, or leave "
            "out --fit to fit again."
        ) from error


def _has_endless_heap(stored: bytes) -> bool:
    """Whether a global heap, where HDF5 keeps text, has an entry that it would read for ever."""
    for heap in re.finditer(rb"GCOL\x01\0\0\0(.{8})", stored, re.DOTALL):
        place, end = heap.end(), heap.start() + int.from_bytes(heap[1], "little")
        while place + _HEAP_ENTRY.size <= end:
            index, size = _HEAP_ENTRY.unpack_from(stored, place)
            if index == size == 0:
                return True
            # Entry 0 is the free space. The others are padded to 8 bytes.
            place += size if index == 0 else _HEAP_ENTRY.size + -(-size // 8) * 8
    return False


def _is_plausible(tree: Any, coordinates: Mapping[str, list]) -> bool:
    """Whether a fit of format 1 has its labels, and finite values with no stretch wiped out."""
    posterior, latest, fitted = (tree[name] for name in ("posterior", "predictions", "fitted"))
    labels = {"later_year": coordinates["year"][1:], **coordinates}
    for group in (posterior, latest, fitted):
        for name, index in group.indexes.items():
            if index.tolist() != labels.get(name, list(range(len(index)))):
                return False
        if not all(np.isfinite(each).all() for each in group.data_vars.values()):
            return False
    scalars = [each for each in posterior.data_vars.values() if each.ndim == 2]
    draws = [*posterior.data_vars.values(), *latest.to_dataset().drop_vars("shift").values()]
    return (
        all(np.any(each) for each in (*scalars, *fitted.data_vars.values()))
        and not any(_has_wiped_run(each.to_numpy(), 2) for each in draws)
        and not any(_has_wiped_run(each.to_numpy(), 1) for each in fitted.data_vars.values())
        and not _has_wiped_shift(posterior, latest["shift"].to_numpy())
    )


def _has_wiped_run(values: np.ndarray, row_axes: int) -> bool:
    """Whether zeros follow one another, in columns that are not zero throughout."""
    is_zero = (values == 0) & values.any(axis=tuple(range(row_axes)))
    return b"\1" * _ZEROS_IN_A_ROW in is_zero.tobytes()


def _has_wiped_shift(posterior: Any, shift: np.ndarray) -> bool:
    """Nets shift no zone in a draw where they would do harm, but some where they plainly help."""
    if "shift" not in posterior.data_vars or np.mean(shift == 0) > 0.5:
        return False
    spread = np.abs(posterior["shift_covariates"].to_numpy()).sum(axis=-1)
    helps = posterior["shift"].to_numpy() + spread < 0
    return bool(np.any(helps & ~shift.any(axis=-1)))
