"""Parquet and Stata files, whose columns come with names and types."""

from pathlib import Path

import pandas as pd

from sparsekit.core.errors import InvalidProblem
from sparsekit.core.memory import check_fits
from sparsekit.core.tables.table import Table
from sparsekit.io.limits import needs_extra


def open_parquet(path: Path) -> Table:
    """Read a Parquet file."""
    with needs_extra("parquet", f"Reading {path}"):
        from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        check_fits(str(path), (file.metadata.num_rows, file.metadata.num_columns))
        return _table(file.read(use_pandas_metadata=True).to_pandas(), path)


def open_stata(path: Path) -> Table:
    """Read a Stata file. A variable with value labels is a factor, in the order of its values."""
    return _table(pd.read_stata(path), path)


def _table(frame: pd.DataFrame, path: Path) -> Table:
    if frame.empty:
        raise InvalidProblem(f"{path} has no rows of data.")
    return Table.of_frame(frame, str(path))
