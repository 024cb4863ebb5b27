"""Time and memory of reading a CSV file into X and y, against pandas.read_csv alone.

python tests/benchmarks/files_csv.py [tall|wide|messy ...]
"""

import harness  # isort: skip

import logging
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from sparsekit.io.dataset.load import load_dataset
from sparsekit.io.dataset.request import Request

# The columns of each kind of file, how it is written, and what pandas must be told to read it.
KINDS = {
    "tall": (100, {}, {}),
    "wide": (20_000, {}, {}),
    "messy": (100, *[{"sep": ";", "decimal": ",", "encoding": "cp1252"}] * 2),
}


def write(path, kind, megabytes):
    """Write about this much text. A messy file has labels, a factor and missing targets."""
    width, style, _ = KINDS[kind]
    rng = np.random.default_rng(0)
    block = pd.DataFrame(rng.standard_normal((200_000 // width, width)).round(7)).add_prefix("f")
    block["price"] = block["f3"] - block["f7"]
    if kind == "messy":
        block["größe"] = rng.choice(["groß", "klein", "mittel"], len(block))
        block.loc[::50, "price"] = np.nan
    text = block.to_csv(index=False, **style).splitlines()
    rows = text[1:] * round(megabytes * 1e6 / sum(map(len, text[1:])))
    if kind == "messy":
        text[0], rows = f"name;{text[0]}", [f"n{j};{row}" for j, row in enumerate(rows)]
    path.write_text("\n".join([text[0], *rows, ""]), style.get("encoding", "utf-8"))


def peak_megabytes(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(path, kind):
    contenders = {
        "sparsekit": lambda: load_dataset(Request(file=str(path), target=["price"])),
        "pandas": lambda: pd.read_csv(path, **KINDS[kind][2]),
    }
    times, _ = harness.race(contenders, rounds=5, seconds=5)
    peaks = " and ".join(f"{peak_megabytes(run):.0f}" for run in contenders.values())
    ratio = times["sparsekit"] / times["pandas"]
    note = f"{ratio:.2f} of pandas' time; peaks {peaks} MB"
    harness.report(f"{kind}, {path.stat().st_size / 1e6:.0f} MB", times, note=note)


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        for kind in sys.argv[1:] or KINDS:
            for megabytes in (10, 100):
                write(Path(folder, "table.csv"), kind, megabytes)
                measure(Path(folder, "table.csv"), kind)
