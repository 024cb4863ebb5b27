"""Measure the manual's comparisons of recovery, and write them into its pages.

    python tests/benchmarks/standings.py [leaderboard] [search] [--jobs N]

leaderboard   The tables in docs/leaderboard.md, and the README's rows on recovery.
search        The tables of "Near the statistical limit" in docs/benchmarks/search.md.
"""

import argparse
import logging
import re
from pathlib import Path

import harness  # noqa: F401  (one thread for every library)
import search_recovery
from search_peers import best_other, peers, rates, rivals

import sparsekit as sk
from sparsekit.experiments.plan.suite import SUITE, TRIALS
from sparsekit_builtin.generators.noises import Gaussian

ROOT = Path(__file__).parents[2]
TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)
HEADLINES = {
    "alphabet": "Exact support of 30 ±1 entries in 64, from 45 rows with noise 1",
    "near-limit": "Exact support of 30 entries in 256, from 80 rows with noise 0.5",
    "snapshots": "25 sources from 20 sensors and 40 snapshots",
}
"""The README's row for each of these problems."""


class Normalized(Gaussian):
    """The same instances, with `normalize` left at its default."""

    def declared(self, level):
        return super().declared(level) | {"normalize": True}


def publish(page, heading, *tables):
    """Replace the first tables after a heading."""
    before, found, after = (ROOT / page).read_text("utf-8").partition(f"\n## {heading}\n")
    new = iter(tables)
    after, count = TABLE.subn(lambda _: next(new), after, count=len(tables))
    assert count == len(tables), f"{page} lacks a table under {heading!r}"
    (ROOT / page).write_text(before + found + after, "utf-8")


def publish_row(page, *entries):
    """Replace the line of a table that starts with the first entry."""
    old, new = rf"^\| {re.escape(entries[0])} \|.*", f"| {' | '.join(entries)} |"
    text, count = re.subn(old, new, (ROOT / page).read_text("utf-8"), flags=re.MULTILINE)
    assert count == 1, f"{page} lacks the row {entries[0]!r}"
    (ROOT / page).write_text(text, "utf-8")


def named(row, style):
    return f"{row['exact_rate']:{style}} (`{row['solver'].removesuffix(':engine=fast')}`)"


def leaderboard(jobs):
    board = sk.leaderboard(peers(), jobs=jobs)
    assert not board.failures, board.failures
    publish("docs/leaderboard.md", "Standings", *TABLE.findall(board.to_markdown() + "\n"))
    for problem, job in HEADLINES.items():
        declared = {row["solver"]: row for row in board if row["problem"] == problem}
        settings = SUITE[problem] | {"noise_kind": Normalized(), "trials": TRIALS, "jobs": jobs}
        both = declared, rates(["auto", *rivals()], **settings)
        ours = (f"{found['auto']['exact_rate']:.0%}" for found in both)
        theirs = (named(best_other(found), ".0%") for found in both)
        publish_row("README.md", job, *(" / ".join(dict.fromkeys(each)) for each in (ours, theirs)))


def search(jobs):
    variants = [{"design": "toeplitz"}, {"design": "bernoulli"}, {"hide": "k,noise"}]
    first, second = [], []
    for row in search_recovery.ROWS:
        found = search_recovery.measure(row, rivals(), jobs=jobs)
        hidden = search_recovery.measure(row, hide="noise", jobs=jobs)["auto"]
        shares = found["auto"]["exact_rate"], found["auto"]["ceiling"], hidden["exact_rate"]
        first.append(
            [*map(str, row), named(best_other(found), ".3f"), *(f"{s:.3f}" for s in shares)]
        )
        varied = (search_recovery.measure(row, trials=50, jobs=jobs, **v) for v in variants)
        second.append([*map(str, row[:3]), *(f"{v['auto']['exact_rate']:.2f}" for v in varied)])
    sizes = ["Amplitudes", "d", "n"]
    rated = ["Noise", "Best other", "`auto`", "Ceiling", "`auto`, noise hidden"]
    changed = ["Toeplitz 0.3", "Bernoulli", "Gaussian, k and noise hidden"]
    publish(
        "docs/benchmarks/search.md",
        "Near the statistical limit",
        plain([*sizes, *rated], first),
        plain([*sizes, *changed], second),
    )


def plain(headers, lines):
    return "".join(
        f"| {' | '.join(line)} |\n" for line in [headers, ["---"] * len(headers), *lines]
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (leaderboard, search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    logging.disable(logging.WARNING)  # Each solver that cannot take a problem would say so.
    for name in given.parts:
        parts[name](given.jobs)
