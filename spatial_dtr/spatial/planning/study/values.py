"""The kinds of value that a study's keys take."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from spatial_dtr.core.phrases import phrase, reworded
from spatial_dtr.core.schema import advised


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | dict) else value


def _percent(value: Any) -> Any:
    is_percent = isinstance(value, str) and value.strip().endswith("%")
    return float(value.strip()[:-1]) / 100 if is_percent else value


def _ends(value: Any) -> Any:
    ends = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return ends * 2 if len(ends) == 1 else ends


def _three(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value] * 3


def _ordered(interval: tuple[float, float, float]) -> tuple[float, float, float]:
    if not interval[1] <= interval[0] <= interval[2] < 1:
        raise ValueError
    return interval


Share = Annotated[
    float,
    Field(ge=0, le=1),
    BeforeValidator(_percent),
    advised("Give a share from 0 to 1, such as 0.5 for 50%"),
]
Amount = Annotated[float, Field(ge=0, le=1e15)]
Factor = Annotated[float, Field(ge=0, le=100), BeforeValidator(_percent)]
Growth = Annotated[float, BeforeValidator(_percent)]
Column = Annotated[str, Field(strict=True)]  # of the zones
ONE_OR_MORE = BeforeValidator(_listed)
Interval = Annotated[
    tuple[Share, Share, Share],
    BeforeValidator(_three),
    AfterValidator(_ordered),
    advised(
        reworded(
            "Give a share under 1, or one with its 95% interval, as in [0.3, 0.2, 0.4]",
            phrase("Give an effect under 100%, or one with its 95% interval, as in 30; 20; 40."),
        )
    ),
]
Names = Annotated[list[str], ONE_OR_MORE, Field(min_length=1)]
Years = Annotated[list[int], ONE_OR_MORE, Field(min_length=1)]
Change = float | Annotated[str, Field(pattern=r"^[-+]?\d+(\.\d+)? ?%$")]
_Smoothing = Annotated[float, Field(ge=-100, le=100)]
Range = Annotated[
    tuple[_Smoothing, _Smoothing],
    BeforeValidator(_ends),
    AfterValidator(lambda ends: (min(ends), max(ends))),
    advised(
        reworded(
            "Give one number from -100 to 100, or the two ends of a range",
            phrase("Give one number, or the two ends of a range, as in 0; 1."),
        )
    ),
]
