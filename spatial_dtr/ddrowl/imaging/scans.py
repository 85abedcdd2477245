"""Choosing a scan's series, and its slices in the order that they have in the body."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.ddrowl.imaging.files import open_scan, reading
from spatial_dtr.ddrowl.imaging.headers import Slice, read_slices

PLANES = ("sagittal", "coronal", "axial")
SAME_PLACE = 0.01  # millimetres
SAME_DIRECTION = 0.99  # cosine


@dataclass(frozen=True)
class Scan:
    """The chosen slices, in order, of the `available` ones. `left_out` counts by reason.

    `as_stored` is as in `ScanOptions`.
    """

    path: Path
    slices: tuple[Slice, ...]
    available: int
    left_out: dict[str, int]
    as_stored: bool = False

    @property
    def plane(self) -> str:
        return PLANES[np.abs(_normal(self.slices[0])).argmax()]


def find_scan(
    path: Path,
    series: str | None = None,
    middle: int = 150,
    every: int = 5,
    as_stored: bool = False,
) -> Scan:
    """Choose every `every`th of the `middle` slices of one series, from the headers alone."""
    left_out: Counter[str] = Counter()

    def keep(slices: list[Slice], reason: str, test: Callable[[Slice], object]) -> list[Slice]:
        kept = list(filter(test, slices))
        if not kept:
            raise InputError(
                f"The scan {path} has only {reason}. Export it again, whole and with its headers."
            )
        left_out[reason] += len(slices) - len(kept)
        return kept

    slices, left_out["files that are not DICOM images"] = _all_slices(path)
    if any(_is_fit(one, series) and one.description for one in slices):
        slices = keep(slices, "slices without a series description", lambda s: s.description)
    if not as_stored and any(_is_fit(one, series) and _is_magnitude(one) for one in slices):
        slices = keep(slices, "phase, real or imaginary images", _is_magnitude)
    elif not (as_stored or series):
        slices = keep(slices, "phase images", lambda s: s.part != "phase")
    slices = keep(slices, "slices without a position or an orientation", lambda s: s.position)
    chosen = _one_series(path, slices, series)
    left_out["slices of localisers and other series"] = len(slices) - len(chosen)
    stack = keep(chosen, "slices of another size or direction than the rest", _in_stack(chosen))
    ordered = _by_position(stack)
    left_out["slices that repeat a position"] = len(stack) - len(ordered)
    return Scan(
        path, tuple(_thin(ordered, middle, every)), len(ordered), dict(+left_out), as_stored
    )


def _is_fit(one: Slice, series: str | None) -> bool:
    """Whether a slice could be of the series that is wanted."""
    return series.strip().casefold() in one.name.casefold() if series else not one.is_localiser


def _is_magnitude(one: Slice) -> bool:
    return one.part == "magnitude"


def _all_slices(path: Path) -> tuple[list[Slice], int]:
    """Return a scan's slices, and the number of its files that hold none."""
    found = []
    with open_scan(path) as files:
        for name, size in files.sizes.items():
            with reading(path, name), files.open(name) as file:
                found.append(read_slices(file, name, size))
    if not any(found):
        raise InputError(
            f"The scan {path} holds no DICOM image. Give the folder or the zip that has the DICOM "
            "files; NIfTI files and archives inside it are not read."
        )
    return [one for slices in found for one in slices], found.count([])


def _one_series(path: Path, slices: list[Slice], text: str | None) -> list[Slice]:
    groups = defaultdict(list)
    for one in slices:
        groups[one.series, one.series_number, one.name].append(one)
    everything = list(groups.values())
    matches = _matching(everything, text) if text else everything
    proper = [group for group in matches if not all(one.is_localiser for one in group)]
    candidates = proper or (matches if text else [])
    if len(candidates) == 1:
        return candidates[0]
    listed = some(sorted(map(_label, candidates or everything)), 12)
    if not candidates:
        problem = f"no series with {text!r} in its description" if text else "only localisers"
        raise InputError(
            f"The scan {path} has {problem}. It has {listed}. "
            "Set `series` to text from one description, or give another scan."
        )
    alike = len({group[0].name.casefold() for group in candidates}) == 1
    remedy = "Keep only one in the scan." if alike else "Set `series` to text that only one has."
    raise InputError(f"The scan {path} has {len(candidates)} series that fit: {listed}. {remedy}")


def _matching(groups: list[list[Slice]], text: str) -> list[list[Slice]]:
    """Return the series described as `text`, or else those whose description contains it."""
    text = text.strip().casefold()
    whole = [group for group in groups if group[0].name.casefold() == text]
    return whole or [group for group in groups if text in group[0].name.casefold()]


def _label(group: list[Slice]) -> str:
    number = f"series {group[0].series_number}, " if group[0].series_number else ""
    return f"{group[0].name or 'no description'} ({number}slices: {len(group)})"


def _normal(one: Slice) -> np.ndarray:
    """Return a slice's normal [3], towards the left, back or top however the image is flipped."""
    normal = np.cross(one.orientation[:3], one.orientation[3:])
    return normal * np.sign(normal[np.abs(normal).argmax()])


def _in_stack(slices: list[Slice]) -> Callable[[Slice], bool]:
    """Return a test for the usual size and direction. Some series hold a reference image too."""
    axes = np.reshape([one.orientation for one in slices], (-1, 2, 3))
    axes = axes / np.linalg.norm(axes, axis=2, keepdims=True)
    usual = axes[np.abs(axes - np.median(axes, axis=0)).sum(axis=(1, 2)).argmin()]
    close = (axes * usual).sum(axis=2).min(axis=1) > SAME_DIRECTION
    aligned = {one.orientation: bool(near) for one, near in zip(slices, close, strict=True)}
    shape = Counter(one.shape for one in slices if aligned[one.orientation]).most_common(1)[0][0]
    return lambda one: aligned[one.orientation] and one.shape == shape


def _by_position(slices: list[Slice]) -> list[Slice]:
    """Sort slices by depth. Of those at one position, keep the lowest instance number."""
    depth = np.array([one.position for one in slices]) @ _normal(slices[0])
    order = np.argsort(depth, kind="stable")
    places = np.split(order, np.flatnonzero(np.diff(depth[order]) > SAME_PLACE) + 1)
    return [min((slices[i] for i in at), key=lambda s: (s.instance, s.frame)) for at in places]


def _thin(slices: list[Slice], middle: int, every: int) -> list[Slice]:
    """Take every `every`th of the `middle` slices. A short scan gives its middle one."""
    count = min(len(slices), middle)
    start = (len(slices) - count) // 2
    return slices[start + (count - 1) % every // 2 : start + count : every]
