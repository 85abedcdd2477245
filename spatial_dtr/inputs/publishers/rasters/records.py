"""Each role's rasters as records: one value for each zone and period."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from geopandas import GeoDataFrame

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.progress import Progress
from spatial_dtr.inputs.labels import kind_of
from spatial_dtr.inputs.lookup import source
from spatial_dtr.inputs.publishers.atlas import is_atlas_raster
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.periods import Span, describe
from spatial_dtr.inputs.publishers.rasters.dating import dated
from spatial_dtr.inputs.publishers.rasters.layers import Layer, choose, layers_in
from spatial_dtr.inputs.publishers.rasters.scales import people_unit, share_units
from spatial_dtr.inputs.publishers.rasters.zonal import ZonalStatistics
from spatial_dtr.inputs.units import PERCENT, Unit

STAGE = "Reading the rasters"


def raster_records(
    files: Mapping[str, Sequence[Path]],
    zones: GeoDataFrame,
    *,
    weights: str,
    units: Mapping[str, Unit],
    columns: Mapping[str, str],
    log: Log,
    progress: Progress,
) -> dict[str, pd.DataFrame]:
    """The records of each role that has `files`, without the zones where a layer has no data.

    Args:
        files: GeoTIFFs by role: prevalence, coverage, population or a covariate's name.
        zones: With shapes and a column `name`.
        weights: "population" weights means by the population rasters, if any; "area" never.
        units: What the user declared, by role.
        columns: By role, a band's name, or part of a file's name, that the user vouches for.
        log: Takes what was read, assumed and left out.
        progress: Called as each role is read.

    Returns:
        Frames of `measure`, `zone` (its position), `year`, `start`, `end`, `value`, `file` and
        `modelled`. A value is a proportion, a number of people or a covariate's mean.
    """
    given = {
        role: [x for p in paths for x in layers_in(p)] for role, paths in files.items() if paths
    }
    if given and getattr(zones, "crs", None) is None:
        raise InputError(
            f"{source(zones)} has no shapes with a coordinate system, so rasters cannot be laid "
            "over it. Give boundaries that have one; a shapefile needs its .prj file."
        )
    series = {
        role: dated(choose(layers, role, columns.get(role), log), role)
        for role, layers in given.items()
    }
    people = series.get("population", {})
    counted = {layer: people_unit(layer, units.get("population")) for layer in people.values()}
    statistics, records = ZonalStatistics(zones, counted, log), {}
    weighting = people if weights == "population" else {}
    for done, (role, layers) in enumerate(series.items()):
        progress(STAGE, done, len(series))
        if role == "population":
            values, read_as = [statistics.total(layer) for layer in layers.values()], counted
        else:
            values, read_as = _means(statistics, layers, role, weighting, units.get(role))
        records[role] = _frame(layers, values, role)
        kind = "summed" if role == "population" else "by_people" if weighting else "by_area"
        log.each(kind, "", (_dated_name(*each) for each in layers.items()), role)
        _log_reading(list(layers.values()), len(given[role]), read_as, role, log)
        progress(STAGE, done + 1, len(series))
    return records


def _means(
    statistics: ZonalStatistics,
    layers: Mapping[Span, Layer],
    role: str,
    people: Mapping[Span, Layer],
    declared: Unit | None,
) -> tuple[list[np.ndarray], dict[Layer, Unit]]:
    """Each layer's means [zones], with shares as proportions, and the units of those shares."""
    means, extremes = {}, {}
    for span, layer in layers.items():
        means[layer], extremes[layer] = statistics.mean(layer, role, _nearest(people, span.year))
    if kind_of(role) != "share":
        return list(means.values()), {}
    units = share_units(extremes, role, declared)
    return [(means[x] / (1 / unit.factor)).clip(0, 1) for x, unit in units.items()], units


def _nearest(people: Mapping[Span, Layer], year: int) -> Layer | None:
    """The layer of people nearest to `year`, or the latest if there is no year."""
    nearest = min(people, key=lambda x: abs(x.year - year) if year else -x.year, default=None)
    return nearest and people[nearest]


def _frame(layers: Mapping[Span, Layer], values: list[np.ndarray], role: str) -> pd.DataFrame:
    parts = [
        pd.DataFrame({"zone": range(len(each)), **span._asdict(), "value": each}).assign(
            file=layer.path.name, modelled=is_atlas_raster(layer.path)
        )
        for (span, layer), each in zip(layers.items(), values, strict=True)
    ]
    return pd.concat(parts, ignore_index=True).dropna().assign(measure=role)


def _dated_name(span: Span, layer: Layer) -> str:
    return layer.path.name + (f" ({describe(span.start, span.end)})" if span.year else "")


def _log_reading(
    layers: list[Layer], given: int, units: Mapping[Layer, Unit], role: str, log: Log
) -> None:
    names = list(dict.fromkeys(layer.path.name for layer in layers))
    bands = list(dict.fromkeys(x.title for x in layers if x.label or x.bands > 1))
    log.each("percent_rasters", "", (x.path.name for x in units if units[x] == PERCENT), role)
    log.read(
        file=f"{len(names):,} rasters, {names[0]} to {names[-1]}" if names[1:] else names[0],
        measure=role,
        label=f"{bands[0]} to {bands[-1]}" if bands[1:] else "".join(bands),
        unit=", ".join(dict.fromkeys(unit.name for unit in units.values())),
        kept=len(layers),
        left_out=given - len(layers),
    )
