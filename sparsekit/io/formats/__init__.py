"""One reader for each kind of file. Each gives an `Archive` of arrays, or a `Table`."""
