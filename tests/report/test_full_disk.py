"""Each kind of single file, on a disk that fills at its middle and at its end."""

from contextlib import contextmanager
from functools import partial
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
from shapely import box

import spatial_dtr
from spatial_dtr.report.csv_files import write_csv
from spatial_dtr.spatial.model.learned import shipped_priors

resource = pytest.importorskip("resource", reason="Windows cannot limit the size of a file")

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
TABLE = pd.DataFrame({"zone_id": ["a", "b"], "p": [0.1, 0.2]})
ZONES = gpd.GeoDataFrame({"id": ["a", "b"]}, geometry=[box(0, 0, 1, 1), box(1, 0, 2, 1)], crs=4326)
WRITERS = {
    "fit.nc": lambda: spatial_dtr.load_fit(FIXTURES / "fit.nc").save,
    "policy.json": lambda: spatial_dtr.load_policy(FIXTURES / "recall-score.json").save,
    "priors.json": lambda: shipped_priors().save,
    "next.csv": lambda: partial(write_csv, TABLE),
} | dict.fromkeys(
    ["map.html", "map.png", "map.svg", "map.pdf"],
    lambda: partial(spatial_dtr.draw_map, TABLE, ZONES, "p"),
)


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_gives_one_message_and_leaves_nothing(tmp_path, name):
    write, earlier = WRITERS[name](), tmp_path / name
    write(earlier)
    content = earlier.read_bytes()
    for size, file in {
        len(content) // 2: earlier,
        len(content) - 9: tmp_path / "a/b" / name,
    }.items():
        message = f"{name} cannot be written: File too large. Free some space"
        with pytest.raises(spatial_dtr.WriteError, match=message), room_for(size):
            write(file)
    assert list(tmp_path.iterdir()) == [earlier] and earlier.read_bytes() == content
