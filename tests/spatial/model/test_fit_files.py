"""Damaged fits. All are made from the one that release 0.3.0 saved."""

from pathlib import Path

import pytest
import xarray as xr

from spatial_dtr import InputError, load_fit

RELEASED = Path(__file__).parents[2] / "fixtures" / "format-1" / "fit.nc"
BLOCK = 4096


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    file = tmp_path_factory.mktemp("fit") / "fit.nc"
    load_fit(RELEASED).save(file)
    return file


def zeroed(content, start):
    return (content[:start] + bytes(BLOCK) + content[start + BLOCK :])[: len(content)]


def require_refused(content, folder):
    (folder / "fit.nc").write_bytes(content)
    with pytest.raises(InputError, match=r"fit\.nc is damaged"):
        load_fit(folder)


def test_a_fit_with_any_block_zeroed_or_any_bit_changed_is_refused(saved, tmp_path):
    content = saved.read_bytes()
    for start in range(0, len(content), BLOCK):
        require_refused(zeroed(content, start), tmp_path)
        require_refused(
            content[:start] + bytes([content[start] ^ 1]) + content[start + 1 :], tmp_path
        )


@pytest.mark.parametrize("length", [0, 100, BLOCK, -100, -84, -1])
def test_a_fit_that_was_cut_short_is_refused(saved, tmp_path, length):
    require_refused(saved.read_bytes()[:length], tmp_path)


# The header, the text, a coefficient, labels, and then the zones' levels, shifts and fitted values.
@pytest.mark.parametrize("block", [0, 1, 2, 13, 31, 33, 39, 58, 66])
def test_a_released_fit_with_a_block_zeroed_is_refused(tmp_path, block):
    require_refused(zeroed(RELEASED.read_bytes(), block * BLOCK), tmp_path)


def test_a_released_fit_of_zones_without_nets_is_not_taken_for_damaged(tmp_path):
    tree = xr.load_datatree(RELEASED, engine="h5netcdf")
    for name in ("coverage", "shift"):
        tree["predictions"][name].values[..., :5] = 0
    tree.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    assert load_fit(tmp_path).draws == 500
