"""Each table is written with a slash between its rows."""

import openpyxl
import pytest

from spatial_dtr import InputError, read_table

COUNTS = "Arvo,100,10,200,30/Belun,110,12,210,31/Cotari,120,14,220,32"
SHARES = "Arvo,0.31,0.32/Belun,0.41,0.42/Cotari,0.51,0.52"
PEOPLE = "Arvo,2000,2001/Belun,5000,5100/Cotari,7000,7100"
LONG = "Arvo,2020,0.3/Belun,2020,0.4/Arvo,2021,0.5/Belun,2021,0.6"
BY_YEAR = "District,2020 Tested,2020 Positive,2021 Tested,2021 Positive"

# The rows above the data, the data, and the columns.
STACKED = [
    ("District,2020,,2021,/,Tested,Positive,Tested,Positive", COUNTS, BY_YEAR),
    (",2020,,2021,/District,Tested,Positive,Tested,Positive", COUNTS, BY_YEAR),
    ("District,2020,2020,2021,2021/,Tested,Positive,Tested,Positive", COUNTS, BY_YEAR),
    ("District,2020,2020,2021,2021/District,Tested,Positive,Tested,Positive", COUNTS, BY_YEAR),
    (
        ",Tested,,Positive,/District,2020,2021,2020,2021",
        COUNTS,
        "District,Tested 2020,Tested 2021,Positive 2020,Positive 2021",
    ),
    (
        ",Use,,Access,/District,2019,2020,2021,2022",
        COUNTS,
        "District,Use 2019,Use 2020,Access 2021,Access 2022",
    ),
    (
        "District,2020,,,/,Male,,Female,/,Tested,Positive,Tested,Positive",
        COUNTS,
        "District,2020 Male Tested,2020 Male Positive,2020 Female Tested,2020 Female Positive",
    ),
    (
        "District,Population,Households,Nets,/,,,Standard,PBO",
        COUNTS,
        "District,Population,Households,Nets Standard,Nets PBO",
    ),
    ("District,Prevalence,/,2020,2021", SHARES, "District,Prevalence 2020,Prevalence 2021"),
    (",Prevalence,/District,2020,2021", SHARES, "District,Prevalence 2020,Prevalence 2021"),
    ("District,Population,/,2020,2025", PEOPLE, "District,Population 2020,Population 2025"),
    ("District,Use,Access/,2020,2020", SHARES, "District,Use 2020,Access 2020"),
    (",2020,/District,Use,Access", SHARES, "District,2020 Use,2020 Access"),
    ("District,Year,Prevalence/,,(%)", LONG, "District,Year,Prevalence (%)"),
    (
        "No,District,Prevalence,/,,2020,2021",
        ",NORTH,,/1,Arvo,0.3,0.4/2,Belun,0.5,0.6/3,Cotari,0.5,0.6",
        "No,District,Prevalence 2020,Prevalence 2021",
    ),
    (
        "Place,,Year,Survey,/Province,District,,Tested,Positive",
        "N,Arvo,2020,100,10/N,Belun,2020,110,12/S,Cotari,2021,120,14",
        "Place Province,Place District,Year,Survey Tested,Survey Positive",
    ),
]
PLAIN = [
    ("District,2020,2021", PEOPLE),
    ("District,2020,2021", SHARES),
    ("District,2020,2025", PEOPLE),
    ("District,202001,202002,202003,202004", COUNTS),
    ("District,1,2,3,4", COUNTS),
    ("District,Use,Access", "Arvo,2020,2021/Belun,20,21/Cotari,30,31"),
    ("District,Use,Access", "Arvo,n.a.,?/" + SHARES),
    ("District,Use,Access", "Arvo,<5,pending/" + SHARES),
    ("District,Use,Access", "Arvo,<5,<5/" + SHARES),
    ("District,Use,Access", ",0.4,0.5/" + SHARES),
    ("District,Use,Access", "NORTH,,/" + SHARES),
    ("District,Note,Note", "Arvo,2020,2021/Belun,2020,2021/Cotari,2019,2020"),
    ("District,Year,Prevalence", LONG),
    ("zone_a,zone_b,kind", "Arvo,Belun,road/Belun,Cotari,road/Arvo,Cotari,river"),
]
TITLES = [
    "Yearly results",
    "Yearly results/Source:,DHIS2",
    "Year,2020",
    "#exported",
    "Ministry of Health,,Printed in 2024",
    ",Malaria by district in the north",
]


def read(folder, rows, kind="csv", merged=()):
    path = folder / f"table.{kind}"
    if kind == "csv":
        path.write_text(rows.replace("/", "\n"))
        return read_table(path)
    book = openpyxl.Workbook()
    for row in rows.split("/"):
        book.active.append([int(x) if x.isdigit() else x or None for x in row.split(",")])
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return read_table(path)


def data_of(table):
    return "/".join(map(",".join, table.to_numpy()))


@pytest.mark.parametrize(("header", "data", "names"), STACKED)
def test_the_rows_of_a_header_are_joined(tmp_path, header, data, names):
    for title in ("", *(f"{each}/" for each in TITLES)):
        table = read(tmp_path, f"{title}{header}/{data}", "csv" if title else "xlsx")
        assert (title, ",".join(table), data_of(table)) == (title, names, data)
        assert "joined into one header" in " ".join(table.attrs["notes"])


@pytest.mark.parametrize(("header", "data"), PLAIN)
def test_neither_a_title_nor_data_join_a_header(tmp_path, header, data):
    for title in ("", *(f"{each}/" for each in TITLES)):
        table = read(tmp_path, f"{title}{header}/{data}")
        assert (title, ",".join(table), data_of(table)) == (title, header, data)


def test_a_merged_cell_names_only_its_own_columns(tmp_path):
    rows = f"District,Nets,,,/,Standard,PBO,Population,Households/{COUNTS}"
    table = read(tmp_path, rows, "xlsx", ["A1:A2", "B1:C1"])
    assert ",".join(table) == "District,Nets Standard,Nets PBO,Population,Households"


@pytest.mark.parametrize("data", [SHARES, PEOPLE, COUNTS])
def test_a_header_may_leave_its_first_column_unnamed(tmp_path, data):
    names = ["a", "b", "c", "d"][: data.split("/")[0].count(",")]
    table = read(tmp_path, f",{','.join(names)}/{data}")
    assert (list(table), data_of(table)) == (["column 1", *names], data)


@pytest.mark.parametrize(
    "data",
    [
        "1,Arvo,,7/2,Belun,,9/3,Cotari,x,5/4,Dorn,y,8/5,Elm,z,3",
        "a,Arvo,North,x/b,Belun,North,y/c,Cotari,South,z",
    ],
)
def test_no_row_is_lost_under_a_header_with_a_blank(tmp_path, data):
    assert data_of(read(tmp_path, f",name,kind,value/{data}")) == data


@pytest.mark.parametrize(
    ("rows", "line"), [(SHARES, 1), (LONG, 1), (f"Title/{SHARES}", 2), (f"a,b,,,/{COUNTS}", 2)]
)
def test_data_are_not_taken_for_a_missing_header(tmp_path, rows, line):
    with pytest.raises(InputError, match=f"line {line}: .* one row of column names"):
        read(tmp_path, rows)


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("Zone,Year,Use/#adm1+name,#date +year,#indicator+value+num", 2),
        ("Zone,Year,Use/#adm1+name,,", 2),
        ("#adm1+name,#date+year,/Zone,Year,Use", 1),
        ("Title/Zone,Year,Use/#adm1,#date,#value", 3),
    ],
)
def test_hxl_tags_are_skipped(tmp_path, header, line, kind):
    table = read(tmp_path, f"{header}/{LONG}", kind)
    assert (",".join(table), data_of(table)) == ("Zone,Year,Use", LONG)
    assert table.attrs["notes"][-1] == f"table.{kind}: the HXL tags on line {line} were skipped."


@pytest.mark.parametrize("data", [LONG, PEOPLE, "Arvo,North,Z1/Belun,North,Z2", "Arvo,2020,5"])
@pytest.mark.parametrize("title", ["", "Title/"])
def test_hxl_tags_alone_are_the_header(tmp_path, title, data):
    table = read(tmp_path, f"{title}#adm1,#a+b,#c/{data}")
    assert (",".join(table), data_of(table)) == ("#adm1,#a+b,#c", data)
