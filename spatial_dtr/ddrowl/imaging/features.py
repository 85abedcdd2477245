"""A fixed number of ResNet34 features for each person's scan."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.ddrowl.device import device
from spatial_dtr.ddrowl.imaging import cache
from spatial_dtr.ddrowl.imaging.files import stamps
from spatial_dtr.ddrowl.imaging.notes import describe, facts_about
from spatial_dtr.ddrowl.imaging.pixels import prepare, require_decodable
from spatial_dtr.ddrowl.imaging.resnet import OUTPUTS, ResNet34
from spatial_dtr.ddrowl.imaging.scans import Scan, find_scan
from spatial_dtr.ddrowl.imaging.weights import digest, find_weights, load_network

SLABS = 3
FEATURES = SLABS * OUTPUTS
SIZES = (64, 96, 128, 160, 224)  # few, so that folds agree and share the cache
BATCH_PIXELS = 8 * 224**2


@dataclass(frozen=True)
class ScanOptions:
    """How scans are turned into features. Pass it to `learn_rule` as `scans=`.

    Attributes:
        weights: The pretrained network: a hub model's name, a .safetensors file, or a folder that
            holds model.safetensors. Pickles are refused.
        series: Text in the description of the series to read, or else in its protocol's name. Case
            does not matter, and a whole description beats a part of one.
        middle: How many middle slices to choose from. A shorter scan offers all that it has.
        every: Take one in so many of those slices, centred, and at least one.
        size: Pixels a side, from 32 to 1,024. By default it is the smallest of 64, 96, 128 and 160
            that shrinks no training scan, or else 224.
        as_stored: Count padding as tissue, and phase images as any others. Rules that were saved by
            release 0.3.0 have this, since they learned from such images.
    """

    weights: str = "timm/resnet34.tv_in1k"
    series: str | None = None
    middle: int = 150
    every: int = 5
    size: int | None = None
    as_stored: bool = False

    def __post_init__(self) -> None:
        for name in ("middle", "every"):
            if not isinstance(value := getattr(self, name), int) or value < 1:
                raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
        if self.size is not None and not (isinstance(self.size, int) and 32 <= self.size <= 1024):
            raise InputError(f"size must be a whole number from 32 to 1024, not {self.size!r}.")


def with_size(options: ScanOptions, paths: Sequence[Path]) -> ScanOptions:
    """Return `options` with a `size`: the smallest that shrinks no scan, up to ResNet's 224."""
    if options.size is not None:
        return options
    side = 0
    for path in map(Path, paths):
        side = max(side, *_checked(path, options).slices[0].shape)
        if side > SIZES[-2]:
            break
    return replace(options, size=next((size for size in SIZES if size >= side), SIZES[-1]))


def scan_features(
    paths: Sequence[Path], options: ScanOptions, notes: list[str], progress: Progress = silent
) -> np.ndarray:
    """Return features [people, FEATURES]: the network's mean outputs in each third of a scan.

    Pass the options that `with_size` gave in training, or `size` is chosen from these scans.
    """
    if not len(paths):
        return np.empty((0, FEATURES), np.float32)
    stamped = {path: stamps(path) for path in map(Path, paths)}
    options = with_size(options, paths)
    weights = find_weights(options.weights)
    settings = astuple(replace(options, weights=digest(weights)))
    keys = {path: cache.key(path.resolve(), stamp, settings) for path, stamp in stamped.items()}
    entries = {path: entry for path, key in keys.items() if (entry := cache.load(key))}
    scans = _check_all([path for path in keys if path not in entries], options, progress)
    saved = True
    for scan, entry in _entries(scans, weights, options, progress):
        entries[scan.path] = entry
        saved &= cache.save(keys[scan.path], entry)
    found = list(describe([entry.facts for entry in entries.values()], options.middle))
    if not saved:
        found.append(
            "Scan features could not be cached. Set SPATIAL_DTR_CACHE to a folder of yours."
        )
    notes.extend([note for note in found if note not in notes])
    return np.stack([entries[Path(path)].features for path in paths])


def _checked(path: Path, options: ScanOptions) -> Scan:
    return _remembered(path, path.resolve(), hash(stamps(path)), replace(options, size=None))


@lru_cache(maxsize=4096)
def _remembered(path: Path, target: Path, state: int, options: ScanOptions) -> Scan:
    """Find and check a scan once. `target` and `state` only make a changed scan be read again."""
    scan = find_scan(path, options.series, options.middle, options.every, options.as_stored)
    require_decodable(scan)
    return scan


def _check_all(paths: list[Path], options: ScanOptions, progress: Progress) -> list[Scan]:
    scans = []
    for done, path in enumerate(paths, 1):
        scans.append(_checked(path, options))
        progress("Checking scans", done, len(paths))
    return scans


def _entries(
    scans: list[Scan], weights: Path, options: ScanOptions, progress: Progress
) -> Iterator[tuple[Scan, cache.CacheEntry]]:
    if not scans:
        return
    network, size, done = load_network(weights), options.size or SIZES[-1], 0
    batch = max(1, BATCH_PIXELS // size**2)
    for group in _groups(scans, batch):
        outputs = _outputs(network, [prepare(scan, size) for scan in group], batch)
        for scan, slices in zip(group, outputs, strict=True):
            slabs = functional.adaptive_avg_pool1d(slices.T, SLABS).T
            yield scan, cache.CacheEntry(slabs.flatten().numpy(), facts_about(scan))
        done += len(group)
        progress("Reading scans", done, len(scans))


def _groups(scans: Iterable[Scan], batch: int) -> Iterator[list[Scan]]:
    """Yield runs of scans that together fill a batch of slices."""
    group: list[Scan] = []
    for scan in scans:
        group.append(scan)
        if sum(len(member.slices) for member in group) >= batch:
            yield group
            group = []
    if group:
        yield group


def _outputs(network: ResNet34, stacks: list[torch.Tensor], batch: int) -> Sequence[torch.Tensor]:
    """Return the outputs [slices, 1000] for each of `stacks` [slices, size, size]."""
    images = torch.cat(stacks)[:, None].to(device())
    parts = images.chunk(max(1, round(len(images) / batch)))
    return torch.cat([network(part) for part in parts]).cpu().split([len(s) for s in stacks])
