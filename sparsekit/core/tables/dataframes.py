"""Code a DataFrame as the columns of a file would be."""

from collections.abc import Collection
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.tables.columns import informative
from sparsekit.core.tables.design import Coded, code_features, described
from sparsekit.core.tables.gaps import complete_cases
from sparsekit.core.tables.table import DATAFRAME, Table


def code_frame(frame: Any, rows: Array, keep: Collection[str] = ()) -> tuple[Coded, Array]:
    """Code the rows of a DataFrame that a mask marks. Return a mask of those that are complete.

    The columns named in `keep` are never taken for labels.
    """
    table = Table.of_frame(frame.reset_index(drop=True)).take(rows)
    wanted = [j for j, name in enumerate(table.names) if name in keep]
    wanted += [j for j, dtype in enumerate(table.frame.dtypes) if dtype.name == "category"]
    columns = informative(table, range(len(table.names)), keep=wanted)
    coded, complete = complete_cases(table, code_features(table, columns))
    return described(table, coded), complete


def code_whole_frame(frame: Any) -> Coded:
    """Code a DataFrame that has no y beside it, and so can spare no row."""
    coded, complete = code_frame(frame, np.ones(len(frame), bool))
    if not complete.all():
        raise InvalidProblem(f"{DATAFRAME} has missing values. Drop those rows first: X.dropna().")
    return coded
