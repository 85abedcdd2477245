"""Which bands of which files hold a measure, by their names or by the user's word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.labels import description_of, is_header, known, sign_in, words
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.atlas import has_atlas_bands
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.rasters.pixels import is_empty, opened

MAX_LAYERS = 2000
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d")
_UNNAMED = re.compile(r"((band|bande|b|layer|lyr) ?\d+)?")


@dataclass(frozen=True)
class Layer:
    """One `band` (from 1) of a file's `bands`, with the `label` and `units` that it states."""

    path: Path
    band: int
    bands: int
    label: str
    units: str

    @property
    def title(self) -> str:
        """What the user types to name the band."""
        return self.label or f"band {self.band}"

    def __str__(self) -> str:
        return f"{self.path} ({self.title})" if self.bands > 1 else str(self.path)


def layers_in(path: Path) -> list[Layer]:
    """The file's bands, less any mask or empty band after the first."""
    with opened(path) as file:
        if file.count > MAX_LAYERS:
            raise InputError(
                f"{path} has {file.count:,} bands, over the limit of {MAX_LAYERS:,}. Combine them "
                "into months or years."
            )
        labels = {band: _label(file, band) for band in file.indexes}
        if (file.colorinterp[0].name, file.dtypes[0], labels[1]) == ("red", "uint8", ""):
            raise InputError(f"{path} is a colour picture. Download the raster of values instead.")
        bands = [n for n, label in labels.items() if n == 1 or label or not is_empty(file, n)]
        return [Layer(path, n, len(bands), labels[n], _units(file, n)) for n in bands]


def _label(file: Any, band: int) -> str:
    """The band's description, with its date from a tag if the description has none."""
    label = (file.descriptions[band - 1] or "").strip()
    label = "" if _UNNAMED.fullmatch(words(label)) else label
    date = _tag(file.tags(band), "date")
    return label if YEAR.search(label) else f"{label} {date}".strip()


def _units(file: Any, band: int) -> str:
    return file.units[band - 1] or _tag(file.tags() | file.tags(band), "units")


def _tag(tags: dict[str, str], kind: str) -> str:
    by_name = {name.casefold(): value for name, value in tags.items()}
    return next((by_name[name] for name in known()["rasters"]["tags"][kind] if name in by_name), "")


def choose(layers: Sequence[Layer], role: str, named: str | None, log: Log) -> list[Layer]:
    """The layers that hold `role`. `named` is a band's title, or part of a name."""
    wanted = _named(layers, role, named) if named else layers
    fitting = [layer for layer in wanted if not _other_thing(layer, role)]
    if not fitting and not named:
        thing, sign = _other_thing(layers[0], role) or ("", "")
        raise InputError(
            f"{layers[0]} holds {thing}, by the {sign!r} in its name, and {role} is "
            f"{description_of(role)}. Download the raster of that."
        )
    by_file: dict[Path, list[Layer]] = {}
    for layer in fitting or wanted:
        by_file.setdefault(layer.path, []).append(layer)
    chosen = [layer for bands in by_file.values() for layer in _bands_of(bands, role)]
    unused = sorted(set(layers) - set(chosen), key=lambda layer: (layer.path, layer.band))
    log.each("other_rasters", "", (x.path.name for x in unused if x.path not in by_file), role)
    log.each("other_bands", "", (x.title for x in unused if x.path in by_file), role)
    return chosen


def _named(layers: Sequence[Layer], role: str, name: str) -> list[Layer]:
    key = loose_key(name)
    exact = [x for x in layers if key in (loose_key(x.title), f"band{x.band}")]
    part = words(name).replace(" ", "")
    found = exact or [
        x for x in layers if part in words(f"{x.path.name} {x.label}").replace(" ", "")
    ]
    if not found:
        names = dict.fromkeys(x.title if x.bands > 1 else x.path.name for x in layers)
        raise InputError(
            f"No raster of {role} has {name!r} as a band or in its name. They are {some(names)}. "
            f"Check --column {role}=."
        )
    return found


def _other_thing(layer: Layer, role: str) -> tuple[str, str] | None:
    """What the layer is known to hold in place of `role`, and the words that say so."""
    table = known()["rasters"]
    if role not in table["measures"]:
        return None
    texts = [layer.label, layer.path.stem]
    if layer.bands > 1 and sign_in(texts[0], table["measures"][role]):
        texts.pop()  # the name of a file of several measures may list them all
    for text in texts:
        things = dict(table["others"][role])
        if not sign_in(text, table["measures"][role]):
            things |= table["measures"]
        for thing, patterns in things.items():
            if sign := sign_in(text, patterns):
                return thing, sign
    return None


def named_as(layer: Layer, table: dict[str, list[str]]) -> str | None:
    """The first key of `table` whose patterns fit the layer's units, label or file name."""
    texts = layer.units, layer.label, layer.path.stem
    return next(
        (key for text in texts for key, signs in table.items() if sign_in(text, signs)), None
    )


def _bands_of(bands: list[Layer], role: str) -> list[Layer]:
    """Of one file's bands, the only one that holds `role`, or all if they may be its periods."""
    signs = known()["rasters"]["measures"].get(role) or [re.escape(words(role))]
    own = [x for x in bands if sign_in(x.label, signs)]
    plain = [x for x in bands if is_header(x.label, "neutral") or is_header(x.label, "mean")]
    bands = own or plain or bands
    if not any(x.label for x in bands) and has_atlas_bands(bands[0].path, bands[0].bands):
        return bands[:1]
    return bands
