"""The details of a sheet in an .xls file."""

from io import StringIO

import xlrd

from spatial_dtr.inputs.reading.workbooks.details import Details, style_of


def sheet_details(data: bytes, name: str) -> Details:
    """Walk the numbers of the sheet `name`. The format has no room for a very large one."""
    with xlrd.open_workbook(
        file_contents=data, logfile=StringIO(), formatting_info=True, on_demand=True
    ) as book:
        formats = {key: each.format_str or "" for key, each in book.format_map.items()}
        styles = {x.xf_index: style_of(formats.get(x.format_key, "")) for x in book.xf_list}
        sheet, details = book.sheet_by_name(name), Details()
        for row in range(sheet.nrows):
            for column, kind in enumerate(sheet.row_types(row)):
                if kind == xlrd.XL_CELL_NUMBER:
                    details.add(row, column, styles.get(sheet.cell_xf_index(row, column)))
    return details
