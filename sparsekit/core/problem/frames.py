"""A DataFrame with text in it, and a y of two words, read as the command reads a file."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, as_numbers, has_text
from sparsekit.core.problem.arguments import check_same_rows, check_shapes, checked_names
from sparsekit.core.tables.dataframes import code_frame
from sparsekit.core.tables.design import code_targets
from sparsekit.core.tables.gaps import rows_with
from sparsekit.core.tables.table import DATAFRAME, TARGET, Table


def coded_target(y: Any) -> tuple[Array, tuple[str, ...]]:
    """Return y as 0 and 1, and the words that they stand for."""
    import pandas as pd

    frame = y if isinstance(y, pd.DataFrame) else pd.DataFrame(y).rename(columns={0: "y"})
    table = Table.of_frame(frame.reset_index(drop=True), TARGET)
    coded = code_targets(table, range(len(table.names)))
    return coded.matrix, coded.levels


def coded_arguments(X: Any, y: Any, known: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the arguments of a problem in numbers alone, and the fields that say how they came.

    Rows that lack a value are left out of y, the weights and the noise covariance too.
    """
    check_same_rows(X.index, y=y, weights=known["weights"])
    y, levels = coded_target(y) if has_text(y) else (as_numbers("y", y), ())
    check_shapes(X.shape, y.shape)
    if known["names"] is not None:
        X = X.set_axis(checked_names(known["names"], X.shape[1]), axis=1)
    keep = known["keep"]
    keep = [keep] if isinstance(keep, str) or not isinstance(keep, Iterable) else list(keep)

    kept = rows_with(y.reshape(len(y), -1), "y", np.ones(len(y), bool), DATAFRAME)
    coded, complete = code_frame(X, kept, [entry for entry in keep if isinstance(entry, str)])
    kept[kept] = complete
    coding, rows = coded.coding, np.flatnonzero(kept)
    arguments = known | {"X": coded.matrix, "y": y[rows], "names": coding.names}
    for name, axes in (("weights", 1), ("noise_cov", 2)):
        if np.shape(known[name]) == (len(y),) * axes:
            arguments[name] = np.asarray(known[name])[np.ix_(*[rows] * axes)]
    if np.shape(known["groups"]) == X.shape[1:]:
        arguments["groups"] = np.asarray(known["groups"])[coded.places][coding.origins]
    if known["keep"] is not None:  # A factor's name means all its indicators.
        indicators = {each.name: each.design_names for each in coding.columns if each.levels}
        arguments["keep"] = [name for entry in keep for name in indicators.get(entry, [entry])]
    return arguments, {"coding": coding, "rows": rows, "target_levels": levels}
