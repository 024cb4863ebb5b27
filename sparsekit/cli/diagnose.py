"""`sparsekit diagnose`."""

from dataclasses import asdict
from typing import Annotated

import numpy as np
import typer

import sparsekit as sk
from sparsekit.cli.console import Format, stdout, table
from sparsekit.cli.options import (
    OutputFormat,
    Transpose,
    from_options,
    with_dialect,
)
from sparsekit.core.text import column_name, listed
from sparsekit.io.formats.dialect import Dialect

_WORDS = {True: "holds", False: "fails", None: "undecided"}
_TESTS = {
    "condition_or": (
        "condition I at k = {k}",
        "All {k}-sparse non-negative signals give different measurements.",
        "Two {k}-sparse non-negative signals give the same measurements.",
    ),
    "condition_and": (
        "condition II at k = {k}",
        "Without noise, NNLS recovers every {k}-sparse non-negative signal.",
        "NNLS can miss some {k}-sparse non-negative signal.",
    ),
    "unique_nonnegative": ("uniqueness of x0", "", ""),
}


@with_dialect
def diagnose(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="A table or arrays that hold X. FILE:NAME picks a variable or sheet.",
        ),
    ],
    k: Annotated[
        int | None,
        typer.Option(
            "-k", "--sparsity", min=0, help="Also test both non-negative uniqueness conditions."
        ),
    ] = None,
    x0: Annotated[
        str | None,
        typer.Option(
            "--x0",
            metavar="SOURCE",
            help="A file, or :NAME in FILE, with a non-negative solution. Test if it is unique.",
        ),
    ] = None,
    time_limit: Annotated[float, typer.Option(min=0, help="Seconds for each condition.")] = 10.0,
    exclude: Annotated[
        list[str] | None,
        typer.Option("--exclude", "--target", metavar="COLUMN", help="Columns to leave out."),
    ] = None,
    transpose: Transpose = False,
    format: OutputFormat = Format.TABLE,
    *,
    dialect: Dialect,
) -> None:
    """Say what a design can recover: rank, coherence, duplicates and non-negative uniqueness."""
    from sparsekit.analysis.columns import checked_design
    from sparsekit.cli.activity import activity
    from sparsekit.core.tables.names import match_columns
    from sparsekit.io.dataset.load import load_design
    from sparsekit.io.dataset.request import Request
    from sparsekit.io.output import to_csv, to_json

    request = from_options(Request, locals())
    with activity("Reading"):
        design, lookup = load_design(request)
    # Of an array, the columns left out are still there, as zeros.
    zeroed = [] if design.coding else match_columns(design.names, request.exclude, file)
    used = np.delete(np.arange(len(design.names)), zeroed)
    X, names = checked_design(design.matrix)[:, used], [design.names[j] for j in used]
    verdicts = {}
    with activity("Diagnosing"):
        if x0 is not None:
            solution = np.atleast_1d(lookup.array(x0, "x0").squeeze())
            verdicts["unique_nonnegative"] = sk.is_unique_nonnegative(X, solution)
        diagnosis = sk.diagnose(X, names=names)
        if k is not None:
            verdicts["condition_or"] = sk.sign_condition(X, k, "or", time_limit=time_limit)
            verdicts["condition_and"] = sk.sign_condition(X, k, "and", time_limit=time_limit)

    if format is Format.JSON:
        facts = asdict(diagnosis) | {"guaranteed_k": diagnosis.guaranteed_k, "k": k}
        print(to_json(facts | {test: asdict(each) for test, each in verdicts.items()}))
        return
    rows = [("shape", "{} by {}".format(*X.shape), "Measurements by features.")]
    rows += diagnosis.findings
    rows += [_finding(test, verdict, k, names) for test, verdict in verdicts.items()]
    headers = ["property", "value", "meaning"]
    if format is Format.CSV:
        print(to_csv(headers, rows), end="")
    else:
        stdout().print(table(headers, rows, text_columns=3))


def _finding(
    test: str, verdict: "sk.Verdict", k: int | None, names: list[str] | None
) -> tuple[str, str, str]:
    title, if_true, if_false = (text.format(k=k) for text in _TESTS[test])
    sentences = [{True: if_true, False: if_false, None: ""}[verdict.holds], verdict.reason]
    if verdict.witness is not None:
        entries = [
            f"{column_name(names, column)} = {verdict.witness[column]:.4g}"
            for column in verdict.witness.nonzero()[0].tolist()
        ]
        sentences.append(f"Witness: {listed(entries, 8) or 'all zero'}.")
    elif verdict.timed_out:
        sentences.append("Raise --time-limit, or lower k.")
    return title, _WORDS[verdict.holds], " ".join(filter(None, sentences))
