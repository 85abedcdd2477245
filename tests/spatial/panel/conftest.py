import numpy as np
import pandas as pd
import pytest

from spatial_dtr.spatial.panel import build_panel

IDS = list("abcdef")


@pytest.fixture
def zones():
    """Six zones in a row: a, b and c in the North, d and e in the South, and f in the East."""
    provinces = ["North"] * 3 + ["South"] * 2 + ["East"]
    people = [10_000, 30_000, 60_000, 20_000, 80_000, 50_000]
    return pd.DataFrame({"id": IDS, "province": provinces, "population": people})


@pytest.fixture
def nets():
    """The years 2018 to 2021; row 4 * zone + year."""
    years = [2018, 2019, 2020, 2021] * 6
    coverage = np.arange(10, 82, 3) / 100
    return pd.DataFrame({"zone_id": np.repeat(IDS, 4), "year": years, "coverage": coverage})


@pytest.fixture
def build(zones, nets):
    def build(table=nets, **options):
        pairs = pd.DataFrame({"zone_a": IDS[:-1], "zone_b": IDS[1:]})
        return build_panel(table, **{"zones": zones, "neighbours": pairs} | options)

    return build


@pytest.fixture
def noted():
    return lambda panel, words: any(words in note for note in panel.notes)
