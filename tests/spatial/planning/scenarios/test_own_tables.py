"""Plans as ministries save them."""

import pandas as pd
import pytest

from spatial_dtr import InputError, read_table
from spatial_dtr.spatial.planning.scenarios.own_tables import read_own_table

TYPES = ["standard", "PBO", "pbo", "chlorfenapyr"]
ZONES = {"name": ["Kérou", "Bassa", "Bassa", "Zè"], "province": ["Nord", "Nord", "Sud", "Sud"]}
MINISTRY = """Plan de campagne 2027;;;;;
N°;Département;Commune;Année;Nombre de MILDA;Type de moustiquaire
1;Nord;KEROU;2027;1 000;Standard
2;;Bassa;2027;2 000;MILDA PBO
;Sous-total Nord;;;3 000;
3;Sud;Bassa;2028;400;Interceptor G2
4;;Ze;2028;0;aucune
;Sud;;;400;
;;TOTAL;;3 400;
Source : PNLP;;;;;
"""
MARKED = """Zone,Standard,Moustiquaire PBO,IG2 nets
A,x,,
B,,x,
C,,x,
D,,,
Total,1,2,0
"""


@pytest.fixture
def read(places_of, tmp_path):
    def read(text, ids="ABCD", **columns):
        (tmp_path / "plan.csv").write_text(text, encoding="utf-8")
        places, notes = places_of(pd.DataFrame(ZONES, list(ids))), []
        result = read_own_table(read_table(tmp_path / "plan.csv"), places, TYPES, columns, notes)
        return result.to_dict("list"), " ".join(notes)

    return read


def test_a_french_plan_is_read_by_names_without_its_totals(read):
    result, notes = read(MINISTRY)
    assert result == {
        "zone": [0, 1, 2, 3],
        "year": [0, 0, 1, 1],
        "nets": [1000, 2000, 400, 0],
        "net_type": ["standard", "PBO", "chlorfenapyr", ""],
    }
    for said in (
        "the zones from 'Commune'; the provinces from 'Département'; the years from 'Année'",
        "totals were left out (line 5, 8, 9)",
        "names no zone was left out (line 10)",
        "the province of 'Bassa' was taken from the rows above",
        "nothing was read from 'N°'",
    ):
        assert said in notes


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("3 400", "3 500", "line 9.*add up to 3,400"),
        ("Nord;;;3 000", "Nord;;;3 400", "line 5.*add up to 3,000"),
        (";Sud;;;400", ";Sud;;;450", "line 8.*add up to 400"),
        ("KEROU", "Kerrou", "line 3.*Did you mean 'Kérou'"),
        ("1;Nord", "1;Sud", "is in 'Nord', and not in 'Sud'"),
        ("3;Sud", "3;Est", "could be any of 'B', 'C'"),
        ("4;;Ze;2028;0;aucune\n", "", r"lacks 'Zè \(D\)'"),
        ("4;;Ze", "4;;Ze;2028;0;\n5;;Ze", "again for the same year"),
        ("Ze;2028", "Ze;2020", "runs from 2027 to 2029"),
        ("2028;0;", "2028;;", "Write 0"),
        ("Standard", "Royal Guard", "no known type of net"),
        ("N°", "Quantité", "nets could be read from 'Quantité', 'Nombre de MILDA'"),
        ("Type de moustiquaire", "Choix", 'own_columns = {net_type = "Choix"}'),
    ],
)
def test_a_mistake_is_named(read, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(MINISTRY.replace(old, new))


def test_totals_may_be_rounded_or_over_a_zones_years(read):
    rows = "".join(f"{z},2027,10\n{z},2028,5\n{z},Total,15\n" for z in "ABCD")
    assert read(f"id,year,nets\n{rows}Total,2027,41\n,,60\n")[0]["nets"] == [10, 5] * 4
    with pytest.raises(InputError, match="add up to 40"):
        read(f"id,year,nets\n{rows}Total,2027,60\n")


def test_ticks_are_whole_campaigns(read):
    result, notes = read(MARKED)
    assert result == {
        "zone": [0, 1, 2, 3],
        "share": [1, 1, 1, 0],
        "net_type": ["standard", "PBO", "PBO", ""],
    }
    assert "no campaign, to 'Zè (D)'" in notes
    with pytest.raises(InputError, match="add up to 2"):
        read(MARKED.replace("1,2,0", "1,3,0"))
    with pytest.raises(InputError, match="both 'standard' and 'PBO'"):
        read(MARKED.replace("A,x,", "A,x,x"))


def test_a_column_for_each_type_may_count_nets(read):
    result, _ = read("Zone,Standard,PBO\nA,500,0\nB,0,70\nC,0,1\nD,0,0\n")
    assert result["nets"] == [500, 70, 1, 0] and result["net_type"][:2] == ["standard", "PBO"]


def test_names_and_ticks_that_disagree_need_a_choice(read):
    text = "Zone,Net type,Standard,PBO\nA,pbo,1,0\nB,pbo,0,1\nC,pbo,0,1\nD,pbo,0,1\n"
    with pytest.raises(InputError, match=r'net_type = \["Standard", "PBO"\]'):
        read(text)
    assert read(text, net_type="Net type")[0]["net_type"][0] == "PBO"
    assert read(text, net_type=["Standard", "PBO"])[0]["net_type"][0] == "standard"


def test_a_header_is_never_taken_for_a_word_in_it(read):
    text = "Zone,Nets in 2020,Cible\nA,9,80%\nB,9,50%\nC,9,0\nD,9,0\n"
    with pytest.raises(InputError, match="no column that is known"):
        read(text)
    assert read(text, share="cible")[0]["share"] == [0.8, 0.5, 0, 0]


def test_our_own_plan_is_read_in_nets_unless_told_otherwise(read):
    text = "zone_id,year,coverage,net_type,nets\n" + "".join(f"{z},2029,0.5,,7\n" for z in "ABCD")
    assert list(read(text)[0]) == ["zone", "year", "nets", "net_type"]
    assert read(text, coverage="coverage")[0]["coverage"] == [0.5] * 4
    assert list(read(text, nets="", year="")[0]) == ["zone", "coverage", "net_type"]


def test_row_numbers_are_not_taken_for_ids(read):
    text = "N°,Lieu,Région,nets\n1,Zè,Sud,1\n2,Bassa,Sud,2\n3,Bassa,Nord,3\n4,Kérou,Nord,4\n"
    assert read(text, ids="1234")[0]["zone"] == [3, 2, 1, 0]
    with pytest.raises(InputError, match=r'own_columns = \{zone = "N°"\}'):
        read("N°,coverage\n1,0.5\n2,0.5\n3,0.5\n4,0.5\n", ids="1234")


def test_two_columns_of_zones_must_agree(read):
    with pytest.raises(InputError, match="zone could be read from 'Lieu', 'Dépôt'"):
        read("Lieu,Dépôt,nets\nA,B,5\nB,A,5\nC,D,5\nD,C,5\n")


@pytest.mark.parametrize("spelling", ["Admin2", "Communes"])
def test_benins_plan_is_read_as_it_was_saved(shared_data, places_of, spelling):
    table = read_table(shared_data / "user_files" / "ITNtypes_distributions_2020_2023.csv")
    zones = pd.DataFrame({"name": table[spelling], "province": table["Admin1"]})
    places, notes = places_of(zones.set_axis([f"BJ{n:02}" for n in range(len(zones))])), []
    result = read_own_table(table, places, TYPES, {}, notes)
    names = {"standard": "standard", "PBO": "PBO", "IG2": "chlorfenapyr", "NA": ""}
    assert result["zone"].tolist() == list(range(77))
    assert result["net_type"].tolist() == table["ITNtype2023"].map(names).tolist()
    assert table["Communes"][result["share"] == 0].tolist() == ["Parakou"]
    assert any('own_columns = {net_type = "ITNtype2020"}' in note for note in notes)
    earlier = read_own_table(table, places, TYPES, {"net_type": "ITNtype2020"}, [])
    assert earlier["net_type"].tolist() == table["ITNtype2020"].map(names).tolist()
    unmarked = table.drop(columns=table.filter(like="Moustiquaire ").columns)
    with pytest.raises(InputError, match="from 'ITNtype2020', 'ITNtype2023'"):
        read_own_table(unmarked, places, TYPES, {}, [])


def test_zones_match_without_their_leading_zeros_or_with_codes(read):
    result, notes = read("zone_id,nets\n2,20\n1,10\n3,30\n4,40\n", ids=["01", "02", "03", "04"])
    assert dict(zip(result["zone"], result["nets"], strict=True)) == {0: 10, 1: 20, 2: 30, 3: 40}
    assert "without their leading zeros or decimals: '1 = 01'" in notes
    rows = "Nord,01 Kérou,10\nNord,02 Bassa,20\nSud,03 Bassa,30\nSud,04 Zè,40\n"
    assert read(f"province,commune,nets\n{rows}")[0]["zone"] == [0, 1, 2, 3]
