"""Python and the pages' scripts round alike, once, and as Excel does."""

from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest

from spatial_dtr.report import numbers
from spatial_dtr.report.pages import compact


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (numbers.number(2.5), "3"),
        (numbers.number(-1234.5), "\N{MINUS SIGN}1,235"),
        (numbers.number(-0.004, 2), "0.00"),
        (numbers.short(2.675), "2.68"),
        (numbers.percent(0.125), "13%"),
        (numbers.percent(0.35 * 0.35, 1), "12.3%"),
        (numbers.prevalence(0.1234999), "12.3%"),
        (numbers.counted(1245), "1,250"),
        (numbers.counted(10.49), "10"),
        (numbers.counted(12.5), "13"),
        (numbers.counted(0.25), "0.3"),
    ],
)
def test_halves_go_away_from_zero_and_nothing_else_does(written, expected):
    assert written == expected


def test_a_compact_value_rounds_as_the_whole_one_does():
    rng = np.random.default_rng(0)
    halves = (rng.integers(100, 1000, 500) + 0.5) / 1000
    values = np.concatenate([halves + step for step in (0, 1e-9, -1e-9, -4e-6, -1e-16)])
    values *= rng.choice([-1, 1], len(values))

    def rounded(value):
        return Decimal(f"{value:.15g}").quantize(Decimal("0.001"), ROUND_HALF_UP)

    assert [*map(rounded, compact(values))] == [*map(rounded, values)]
