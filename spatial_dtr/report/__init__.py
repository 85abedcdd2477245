"""Maps, charts, pages and workbooks."""
