import numpy as np
import pandas as pd
import pytest

from spatial_dtr import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.periods import span_in
from spatial_dtr.inputs.publishers.routine import summarise_routine

NAMES = np.array([f"Z{n}" for n in range(40)])
SEASON = np.array([1, 1, 1, 1, 1, 1, 1, 1, 2, 5, 5, 4]) / 2  # from September, 16 of 24


def months(first=2020, years=3):
    return [f"{first + n // 12}{n % 12 + 1:02}" for n in range(12 * years)]


def series(values, periods=None, **columns):
    """Records of one unit. NaN is no report."""
    periods = periods or months(years=10)[: len(values)]
    spans = {text: span_in(text)[0] for text in periods}
    usual = {"measure": "cases", "zone": 0, "unit": "", "part": "", "file": "a.csv", "line": 2}
    table = pd.DataFrame([spans[text] for text in periods])
    return table.assign(value=values, **usual | {"zeros_omitted": False} | columns).dropna()


def facilities(values, **columns):
    """Records of [units, months] from January 2020."""
    one = series(np.zeros(values.shape[1]), **columns)
    units = np.repeat([f"F{n}" for n in range(len(values))], len(one))
    return pd.concat([one] * len(values)).assign(unit=units, value=values.ravel()).dropna()


def summarise(*tables, log=None, **options):
    records = pd.concat(tables, ignore_index=True).astype({"value": float})
    records = records.astype(dict.fromkeys(("measure", "unit", "part", "file"), "category"))
    return summarise_routine(records, NAMES, log or Log(), **options)


def column(name, *tables, **options):
    return summarise(*tables, **options).yearly[name].tolist()


def simulate(seed, units=12, years=3, size=100, noise=0.2):
    random = np.random.default_rng(seed)
    mean = size * random.lognormal(0, 0.7, (units, 1)) * np.tile(SEASON, years)
    mean *= random.lognormal(0, noise, 12 * years) * random.lognormal(0, noise, mean.shape)
    return random.poisson(mean).astype(float)


def yearly(values):
    return np.nansum(np.atleast_2d(values), axis=0).reshape(-1, 12).sum(axis=1).tolist()


def test_omitted_zeros_are_zeros_only_in_an_export():
    def year(omitted):
        tests = series([100] * 12, measure="tests", zeros_omitted=omitted)
        cases = series([np.nan] * 6 + [1] * 6, zeros_omitted=omitted)
        return summarise(tests, cases).yearly.iloc[0].tolist()

    assert year(True) == [6, 1200, 1, 12]
    assert year(False) == [6, 600, 0.5, 6]
    zones = [series([50] * 12, zone=zone, zeros_omitted=True) for zone in (0, 1)]
    assert column("presumed", *zones, zones[0].assign(measure="presumed")) == [600, 0]


def test_years_that_the_file_of_cases_does_not_cover_are_not_zeros():
    tests = series([100] * 24, measure="tests", zeros_omitted=True)
    cases = series([10] * 12, file="b.csv", zeros_omitted=True)
    assert column("cases", tests, cases) == pytest.approx([120, np.nan], nan_ok=True)


def test_rare_cases_are_not_scaled_up_for_the_zeros_left_out():
    values = simulate(0, units=30, size=0.3)
    table = facilities(np.where(values > 0, values, np.nan), zeros_omitted=True)
    assert min(column("reporting_rate", table)) > 0.97


def test_cases_without_tests_are_kept_and_never_exceed_the_tests():
    tests = series([60] * 12 + [np.nan] * 6 + [60] * 6, measure="tests")
    found = summarise(tests, series([50] * 24)).yearly
    assert found["cases"].tolist() == [600, 600]
    assert found["tests"].tolist() == pytest.approx([720, np.nan], nan_ok=True)


def test_tests_by_zone_go_with_cases_by_facility():
    values = simulate(0, years=1)
    tests = series([10**6], ["2020"], measure="tests", zeros_omitted=True)
    found = summarise(tests, facilities(values, zeros_omitted=True)).yearly
    assert found.iloc[0].tolist() == [values.sum(), 10**6, 1, 12]


@pytest.mark.parametrize("unit", ["", "Office"])
@pytest.mark.parametrize("units", [2, 3, 40])
def test_a_total_is_counted_once(unit, units):
    values = simulate(units, units)
    total = values.sum(axis=0)
    assert column("cases", facilities(values), series(total, unit=unit)) == yearly(total)
    by_year = series(yearly(total), ["2020", "2021", "2022"], unit=unit)
    assert column("cases", facilities(values), by_year) == yearly(total)


def test_a_zone_s_own_rows_may_repeat_its_total_or_be_one_more_unit():
    values = simulate(5)
    total, small = values.sum(axis=0), simulate(6, units=1, size=10)[0]
    twice = series(total, unit="Office"), series(total)
    for both in twice, twice[::-1]:
        assert column("cases", *both, facilities(values)) == yearly(total)
    assert column("cases", facilities(values), series(small)) == yearly(total + small)


def test_a_total_that_differs_a_little_or_outlasts_its_facilities_is_a_total():
    values = simulate(1)
    total = (values.sum(axis=0) * np.random.default_rng(0).uniform(1, 1.04, 36)).round()
    values[:, 20:] = values[:, 5] = values[:4, 9] = np.nan
    found = summarise(facilities(values), series(total, unit="Office")).yearly
    assert found["cases"].tolist() == yearly(total)
    assert found["reporting_rate"].min() > 0.99


def test_totals_of_rare_cases_are_found():
    zones = [simulate(zone, 2 + zone, size=0.5) for zone in range(8)]
    zones = [np.vstack([values, values.sum(axis=0)]) for values in zones]
    tables = [
        facilities(np.where(values > 0, values, np.nan), zone=zone, zeros_omitted=True)
        for zone, values in enumerate(zones)
    ]
    assert column("cases", *tables) == [each for values in zones for each in yearly(values[-1])]


def test_nested_totals_and_a_hospital_outside_them():
    values = simulate(2, units=21)
    sums = {"North": values[:8], "South": values[8:20], "District": values[:20]}
    totals = [series(rows.sum(axis=0), unit=name) for name, rows in sums.items()]
    for given in totals, totals[:2], totals[2:]:
        assert column("cases", facilities(values), *given) == yearly(values)


@pytest.mark.parametrize(("size", "noise"), [(0.5, 0), (5, 0.2), (100, 0), (100, 0.2)])
def test_facilities_are_not_taken_for_totals(size, noise):
    zones = [simulate(zone, 2 + zone % 7, size=size, noise=noise) for zone in range(40)]
    tables = [facilities(values, zone=zone) for zone, values in enumerate(zones)]
    assert column("cases", *tables) == [each for values in zones for each in yearly(values)]


def test_equal_or_proportional_facilities_add_up():
    for sizes in (1, 1), (1, 1, 1, 1), (1, 2, 3, 4):
        values = np.outer(sizes, np.arange(100.0, 136))
        assert column("cases", facilities(values)) == yearly(values)


def test_a_lone_facility_has_a_total_where_other_zones_have():
    zones = [simulate(zone, units) for zone, units in enumerate((5, 5, 1))]
    tables = [facilities(np.vstack([v, v.sum(axis=0)]), zone=z) for z, v in enumerate(zones)]
    assert column("cases", *tables) == [each for values in zones for each in yearly(values)]


def test_a_merged_zone_goes_on_from_its_former_areas():
    former = [series([50] * 9, unit=name) for name in ("East", "West")]
    found = summarise(*former, series([np.nan] * 9 + [100] * 3)).yearly
    assert found.iloc[0].tolist() == [1200, 1, 12]


def test_doubtful_totals_are_refused():
    units = [series([value], ["2020"], unit=str(value)) for value in (100, 200, 300)]
    with pytest.raises(InputError, match=r"300 \(Z0\) are about the sum.*\(leave out\)"):
        summarise(*units)
    with pytest.raises(InputError, match="counts of its own beside those of '100'"):
        summarise(units[0], series([300], ["2020"]))


def test_parts_add_up_but_not_with_their_totals():
    values = simulate(3, units=4)
    parts = [series(row, part=f"P{n}") for n, row in enumerate(values)]
    totals = series(values.sum(axis=0), part="All"), series(values[:2].sum(axis=0), part="RDT")
    for given in (), totals[:1], totals[1:], totals:
        assert column("cases", *parts, *given) == yearly(values)
    assert column("cases", parts[0], series(values[0], part="Twin")) == yearly(2 * values[0])
    assert column("cases", *(series([n] * 12, part=str(n)) for n in (20, 30, 50))) == [1200]


def test_periods_within_longer_ones_are_counted_once():
    year, quarter = series([120], ["2020"]), series([30], ["2020Q2"])
    for shorter in series([10] * 12), series([10] * 5):
        assert summarise(year, quarter, shorter).yearly.iloc[0].tolist() == [120, 1, 12]
    for other in series([11] * 12), series([3], ["2020W1"]):
        with pytest.raises(InputError, match="not a mix"):
            summarise(year, other)
    with pytest.raises(InputError, match="cover 18 months"):
        summarise(series([60, 120], ["2020S1", "2020July"]))


def test_two_files_of_the_same_counts_are_counted_once():
    one, other = simulate(4, units=2)
    first = series(one[:24], part="Confirmed")

    def second(values):
        return series(values[12:], months()[12:], part="Confirmés", file="b.csv")

    assert column("cases", first, second(one)) == yearly(one)
    assert column("cases", first, second(other))[1] == (one + other)[12:24].sum()
    zones = simulate(4, units=3)
    by_month = [series(row, zone=zone, part="Confirmed") for zone, row in enumerate(zones)]
    by_year = [
        series(yearly(row), ["2020", "2021", "2022"], zone=zone, file="b.csv")
        for zone, row in enumerate(zones)
    ]
    assert column("cases", *by_year, *by_month) == [n for row in zones for n in yearly(row)]
    with pytest.raises(InputError, match=r"mostly repeats a\.csv"):
        summarise(first, second(one + (np.arange(36) == 20)))


@pytest.mark.parametrize(
    "periods",
    [
        [f"2021W{n}" for n in range(1, 53)],
        [f"2020SunW{n}" for n in range(1, 54)],
        [f"2020BiW{n}" for n in range(1, 28)],
        [f"2020{n:02}B" for n in range(1, 7)],
        ["2020July"],
        ["2020AprilS1", "2020AprilS2"],
    ],
)
def test_a_full_year_of_any_periods_is_complete(periods):
    found = summarise(series([10] * len(periods), periods)).yearly
    assert found.to_numpy().tolist() == [[10 * len(periods), 1, 12]]


def test_a_register_of_days_is_read_by_month():
    days = series([2] * 24, months(years=1) * 2)
    days["start"] += np.repeat([3, 20], 12)
    assert summarise(days.assign(end=days["start"] + 1)).yearly.iloc[0].tolist() == [48, 1, 12]


def test_cases_over_the_rate_estimate_the_year():
    """Large facilities miss their reports in the high season. The data stop in November."""
    errors = []
    for seed in range(10):
        values = simulate(seed, units=20, years=4, noise=0.1)
        large = values.mean(axis=1, keepdims=True) > np.median(values.mean(axis=1))
        lost = np.random.default_rng(seed).random(values.shape) < 0.1 + 0.3 * large * np.tile(
            SEASON > 1, 4
        )
        found = summarise(facilities(np.where(lost, np.nan, values)[:, :-1])).yearly
        errors.append(found["cases"] / found["reporting_rate"] / yearly(values) - 1)
    assert np.abs(np.mean(errors, axis=0)).max() < 0.03


def test_facilities_are_expected_only_while_open():
    values = np.outer([100.0, 130, 170, 190], np.ones(36))
    values[0, :14] = values[1, 25:] = np.nan
    assert column("reporting_rate", facilities(values)) == [1, 1, 1]
    values[2, -3:] = np.nan
    assert column("reporting_rate", facilities(values))[2] == pytest.approx(
        1 - 170 / 460 / 4, abs=0.002
    )


def test_a_facility_may_be_spelt_in_two_ways():
    one = series([100, np.nan] * 6, unit="St. Mary")
    in_turn = series([np.nan, 100] * 6, unit="ST MARY")
    assert summarise(one, in_turn).yearly.iloc[0].tolist() == [1200, 1, 12]
    assert column("cases", one, series([70] * 12, unit="ST MARY")) == [1440]


def test_a_year_before_most_facilities_reported_is_left_empty():
    values, log = np.full((10, 36), 100.0), Log()
    values[1:, :12] = np.nan
    assert column("cases", facilities(values), log=log) == pytest.approx(
        [np.nan, 12000, 12000], nan_ok=True
    )
    assert [f.items for f in log.findings if f.kind == "thin_years"] == [("Z0 2020",)]


def test_the_rates_of_an_export_win():
    cases = series([100] * 12)
    received, expected = (
        series([n] * 12, measure=f"reports_{name}")
        for n, name in ((6, "received"), (8, "expected"))
    )
    assert column("reporting_rate", cases, received, expected) == [0.75]
    rate = series([0.75], ["2020"], measure="reporting_rate")
    assert column("reporting_rate", cases, rate) == [0.75]
    assert column("reporting_rate", cases[:9], rate) == [0.75]
    assert column("reporting_rate", cases[:6], rate) == [0.5]
    by_unit = series([1, 0] * 6, measure="reporting_rate", unit="F0")
    values = np.array([[100, np.nan] * 6, [100] * 12])
    assert column("reporting_rate", facilities(values), by_unit) == [0.75]
    assert column("reporting_rate", cases, by_unit) == [0.5]
    never = series([0] * 12, measure="reporting_rate", unit="Silent")
    assert column("reporting_rate", facilities(values), by_unit, never) == [0.5]


def test_seasonal_wraps_round_the_year_and_ignores_missing_reports():
    values = np.outer([200.0, 300, 400, 600], np.tile(np.roll(SEASON, 2), 3))
    values[3, 12:14] = values[0, :17] = np.nan
    found = summarise(facilities(values[:, :-5]), series([9000], ["2020"], zone=1)).seasonal
    assert found[0] == pytest.approx(2 / 3, abs=0.002)
    assert found[1:].isna().all()


def test_noise_and_months_of_five_weeks_are_no_season():
    counts = np.random.default_rng(0).poisson(10, (40, 12))
    found = summarise(*(series(row, zone=zone) for zone, row in enumerate(counts))).seasonal
    plain = np.max([np.roll(counts, n, 1)[:, :4].sum(1) / counts.sum(1) for n in range(12)], 0)
    assert found.mean() - 1 / 3 < (plain.mean() - 1 / 3) / 2
    weeks = series([1000] * 52, [f"2021W{n}" for n in range(1, 53)])
    assert summarise(weeks).seasonal[0] == pytest.approx(1 / 3)


@pytest.mark.parametrize("units", [1, 12])
def test_typing_slips_are_found_and_seasons_and_outbreaks_spared(units):
    tables, planted = [], set()
    for zone in range(40):
        values = simulate(zone, units, years=5)
        values[0, 40:43] *= 6
        values[-1, zone % 36] *= 10
        planted.add((f"Z{zone}", f"F{units - 1}", f"{2020 + zone % 36 // 12}-{zone % 12 + 1:02}"))
        tables.append(facilities(values, zone=zone))
    found = summarise(*tables).outliers
    flagged = set(found[["zone", "unit", "period"]].itertuples(index=False, name=None))
    assert len(flagged & planted) >= 34
    assert len(flagged - planted) <= 2


def test_outliers_stay_unless_replaced():
    slip = series([100] * 5 + [1000] + [100] * 6)
    assert column("cases", slip) == [2100]
    replaced = summarise(slip, outliers="replace")
    assert replaced.yearly["cases"].tolist() == [1200]
    assert replaced.outliers.iloc[0].tolist() == ["Z0", "", "cases", "2020-06", 1000, 100]
