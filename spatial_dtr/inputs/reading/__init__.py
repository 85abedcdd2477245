"""The parts of `read_table`: each format gives a `Grid` of cells, in which the header is found."""
