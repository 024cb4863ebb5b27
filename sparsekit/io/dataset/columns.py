"""What is declared about the columns of X: names, kept ones, groups and coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.tables.names import match_columns
from sparsekit.io.dataset.lookup import Lookup
from sparsekit.io.dataset.matrices import Features
from sparsekit.io.dataset.request import Request


def about_columns(request: Request, lookup: Lookup, design: Features) -> dict[str, Any]:
    """Return the keyword arguments for `Problem` that concern the columns of X."""
    known: dict[str, Any] = {"names": design.names}
    if request.keep:
        known["keep"] = _design_columns(request.keep, design, request.file)
    if request.group:
        known["groups"] = _inline_groups(request.group, design, request.file)
    elif request.groups == "factors":
        known["groups"] = np.array(design.parents)
    elif request.groups:
        _, firsts, places = np.unique(design.origins, return_index=True, return_inverse=True)
        parents = [design.parents[j] for j in firsts]
        labels = np.array(lookup.labels(request.groups, "groups", len(parents), parents))
        # With a label for each column of the table, an indicator takes that of its factor.
        known["groups"] = labels[places] if len(labels) == len(parents) else labels
    if request.coordinates:
        known["coordinates"] = lookup.by_column(request.coordinates, "coordinates", design.names)
    return known


def _design_columns(wanted: Sequence[str], design: Features, source: str) -> list[int]:
    """Return the columns of X that the user means. A factor's name means all its indicators."""
    names, parents = design.names, design.parents
    offered = list(dict.fromkeys([*names, *parents]))
    members = {offered[j] for j in match_columns(offered, wanted, source)}
    return [
        j for j, own in enumerate(zip(names, parents, strict=True)) if members.intersection(own)
    ]


def _inline_groups(lists: Sequence[str], design: Features, source: str) -> Array:
    """Return a label per column from lists of names."""
    names, labels = design.names, dict[int, str]()
    for text in lists:
        for column in _design_columns([text], design, source):
            if labels.setdefault(column, text) != text:
                raise InvalidProblem(
                    f"{names[column]} is in two groups, and groups cannot overlap."
                )
    return np.array([labels.get(column, name) for column, name in enumerate(names)])
