"""A layer's unit: as the user or the file declares it, or as its pixels make plain."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.labels import kind_of, known
from spatial_dtr.inputs.lookup import Refusal
from spatial_dtr.inputs.publishers.rasters.layers import Layer, named_as
from spatial_dtr.inputs.shares import PLAINLY_PERCENT
from spatial_dtr.inputs.undecided import SHARE_UNITS, UndecidedError
from spatial_dtr.inputs.units import NUMBER, PERCENT, PROPORTION, Unit, split_unit, unit_of

_ONE = 1 + 1e-4
_KINDS = {"share": ("share",), "count": ("count", "density")}


class Extremes(NamedTuple):
    """A layer's lowest and highest pixel. The highest is `lone` if all others are up to 1."""

    low: float
    high: float
    lone: bool

    @classmethod
    def of(cls, values: np.ndarray) -> "Extremes":
        high = np.nanmax(values)
        rest = values[(values > 0) & (values < high)]
        return cls(float(np.nanmin(values)), float(high), bool(rest.size and rest.max() <= _ONE))


def stated_unit(layer: Layer, role: str) -> Unit | None:
    """The unit in the layer's tags, label or file name, if any. A covariate keeps its own."""
    if not (kinds := _KINDS.get(kind_of(role))):
        return None
    unit = unit_of(layer.units) or split_unit(layer.label)[1]
    if unit and unit.kind not in kinds:
        raise InputError(
            f"{layer} gives its unit as {unit.name}, so it is not {role}. Download the raster of "
            f"{role} itself."
        )
    if unit is None and "%" in layer.path.stem:
        unit = split_unit(layer.path.stem.replace("%20", " "))[1]
    signs = known()["rasters"]["units"][kind_of(role)]
    return unit or unit_of(named_as(layer, signs) or "")


def people_unit(layer: Layer, declared: Unit | None) -> Unit:
    """People in each pixel, unless the layer is a density."""
    unit = declared or stated_unit(layer, "population")
    if unit is None and named_as(layer, {"density": known()["rasters"]["density"]}):
        raise _unit_question(layer, "population", "per-km2", "per-hectare", "number")(
            f"{layer} is named as a density, but not in what unit. Look that up where you got it, "
            "and add --unit population=per-km2 or --unit population=per-hectare, or "
            "--unit population=number if each pixel holds its number of people."
        )
    return unit or NUMBER


def share_units(
    layers: Mapping[Layer, Extremes], role: str, declared: Unit | None
) -> dict[Layer, Unit]:
    """The unit of each layer of prevalence or coverage, once its pixels are known to fit it."""
    stated = {layer: declared or stated_unit(layer, role) for layer in layers}
    for layer, (low, high, _) in layers.items():
        unit = stated[layer]
        if low < 0 or high * (unit or PERCENT).factor > _ONE:
            raise InputError(
                f"{layer} has pixels from {low:g} to {high:g}, which cannot be {role}"
                f"{f' in the unit {unit.name}' if unit else ''}. Check the file, and that it "
                "declares its value for no data."
            )
    said = {layer: each.high for layer, each in layers.items() if stated[layer] == PERCENT}
    if role == "coverage" and not declared and 0 < max(said.values(), default=0) <= _ONE:
        raise _unit_question(next(iter(said)), role, *SHARE_UNITS)(
            f"{next(iter(said))} says that it is in percent, but no pixel is above 1. If 0.5 means "
            "half of the people, add --unit coverage=proportion. If it means 0.5%, add "
            "--unit coverage=percent."
        )
    plain = _plain_unit({x: each for x, each in layers.items() if not stated[x]}, role)
    return {layer: unit or plain for layer, unit in stated.items()}


def _unit_question(layer: Layer, role: str, *choices: str) -> Refusal:
    return lambda text: UndecidedError(text, "units", role, list(choices), file=str(layer.path))


def _plain_unit(layers: Mapping[Layer, Extremes], role: str) -> Unit:
    """Proportions if no layer goes above 1, and percentages if all go well above it."""
    peaks = {layer: each.high for layer, each in layers.items() if each.high > 0}
    if max(peaks.values(), default=0) <= _ONE:
        return PROPORTION
    highest, lowest = max(peaks, key=peaks.__getitem__), min(peaks, key=peaks.__getitem__)
    remedy = f"Only if all are percentages, so that 1 means 1%, add --unit {role}=percent."
    if peaks[highest] <= PLAINLY_PERCENT or layers[highest].lone:
        raise _unit_question(highest, role, "percent")(
            f"{highest} has pixels up to {peaks[highest]:g}, which may be proportions that "
            f"overshoot or a code for no data. Correct those above 1. {remedy}"
        )
    if peaks[lowest] <= PLAINLY_PERCENT or any(each.lone for each in layers.values()):
        low = next((layer for layer in peaks if layers[layer].lone), lowest)
        raise _unit_question(highest, role, "percent")(
            f"{highest} goes well above 1 but {low} does not, so {role} may mix percentages and "
            f"proportions. Save every year alike. {remedy}"
        )
    return PERCENT
