"""`sparsekit diagnose`."""

from dataclasses import asdict
from typing import Annotated

import numpy as np
import typer

import sparsekit as sk
from sparsekit.cli.console import Format, stdout, table
from sparsekit.core.result import column_name
from sparsekit.core.text import listed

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
    transpose: Annotated[
        bool, typer.Option("--transpose", help="FILE has one row per feature.")
    ] = False,
    format: Annotated[Format, typer.Option(help="What to print.")] = Format.TABLE,
) -> None:
    """Say what a design can recover: rank, coherence, duplicates and non-negative uniqueness."""
    from sparsekit.io.output import to_csv, to_json

    X, names = _design(file, exclude or [], transpose)
    verdicts = {} if x0 is None else {"unique_nonnegative": _uniqueness(X, file, x0)}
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


def _design(file: str, exclude: list[str], transpose: bool) -> tuple[sk.Array, list[str] | None]:
    from sparsekit.analysis.columns import checked_design
    from sparsekit.io.sources import read_named
    from sparsekit.io.table import match_columns

    X, names = read_named(file)
    if transpose:
        X, names = X.T, None
    X = checked_design(X)
    if exclude:
        every = [column_name(names, column) for column in range(X.shape[1])]
        kept = np.delete(np.arange(len(every)), match_columns(every, exclude, file))
        X, names = X[:, kept], [every[column] for column in kept]
    return X, names


def _uniqueness(X: sk.Array, file: str, source: str) -> "sk.Verdict":
    from sparsekit.io.dialect import Dialect
    from sparsekit.io.side import Lookup
    from sparsekit.io.sources import open_source

    lookup = Lookup([open_source(file, Dialect())[0]], Dialect())
    return sk.is_unique_nonnegative(X, np.atleast_1d(lookup.array(source, "x0").squeeze()))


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
    elif verdict.holds is None and test != "unique_nonnegative":
        sentences.append("Raise --time-limit, or lower k.")
    return title, _WORDS[verdict.holds], " ".join(filter(None, sentences))
