import numpy as np
import pytest
import shapely
from geopandas import GeoDataFrame
from shapely import box

from spatial_dtr.inputs.neighbours import graph_from_shapes
from spatial_dtr.inputs.zones import tidy_zones
from spatial_dtr.report.maps.outlines import outlines

WEST, EAST = box(178, -17, 179, -16), box(-179, -17, -178, -16)
HALVES = shapely.MultiPolygon([box(179, -17, 180, -16), box(-180, -17, -179, -16)])


def strip(*shapes):
    return GeoDataFrame({"id": list("abc")[: len(shapes)]}, geometry=list(shapes), crs=4326)


@pytest.mark.parametrize(
    "zones",
    [
        strip(WEST, shapely.Polygon([(179, -17), (-179, -17), (-179, -16), (179, -16)]), EAST),
        strip(WEST, box(179, -17, 181, -16), box(181, -17, 182, -16)),
        strip(box(-182, -17, -181, -16), box(-181, -17, -179, -16), EAST),
        strip(WEST, HALVES, EAST),
        strip(WEST, box(179, -17, 181, -16), EAST).to_crs(3460),
    ],
    ids=["jump", "past 180", "before -180", "split", "projected"],
)
def test_every_way_to_cross_the_line_gives_the_same_zones(zones):
    tidy, notes = tidy_zones(zones)
    assert notes == []
    assert tidy.is_valid.all()
    wrong = shapely.symmetric_difference(tidy.geometry.to_numpy(), [WEST, HALVES, EAST])
    assert shapely.area(wrong).max() < 1e-5
    assert graph_from_shapes(tidy)[0].pairs.tolist() == [[0, 1], [1, 2]]
    drawn = outlines(tidy.geometry)
    assert drawn["cell"] == pytest.approx(4 / 20_000)
    assert [len(rings) for rings in drawn["zones"]] == [1, 1, 1]


def test_zones_that_meet_on_the_line_are_neighbours():
    tidy, _ = tidy_zones(strip(*HALVES.geoms))
    assert graph_from_shapes(tidy)[0].pairs.tolist() == [[0, 1]]


def test_a_hole_across_the_line_is_kept():
    shell, hole = box(178, 0, 182, 4), box(179, 1, 181, 2)
    jumping = shapely.transform(shell - hole, lambda xy: (xy + [180, 0]) % 360 - [180, 0])  # noqa: RUF005
    assert tidy_zones(strip(jumping))[0].geometry["a"].area == pytest.approx(14)


def test_zones_across_greenwich_stay_where_they_are():
    zones = strip(box(-100, 0, -1, 1), box(-1, 0, 1, 1), box(1, 0, 100, 1))
    tidy, _ = tidy_zones(zones)
    assert np.array_equal(tidy.bounds, zones.bounds)
    assert graph_from_shapes(tidy)[0].pairs.tolist() == [[0, 1], [1, 2]]
    assert outlines(tidy.geometry)["corner"] == [-100, 0]
