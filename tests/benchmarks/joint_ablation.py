"""Take each stage and each tuned number out of cov-ml in turn, and list what changes.

python tests/benchmarks/joint_ablation.py [--trials N] [WORD ...]

A word keeps only the changes whose names hold it.
"""

import argparse
import math
from importlib import import_module
from unittest import mock

import harness  # noqa: F401  # isort: skip

from joint_cases import CASES
from joint_rates import measure, trials_for

COVARIANCE, SOURCES = "sparsekit_builtin.solvers.joint.covariance.", "sparsekit.core.sources."
STAGES = import_module(COVARIANCE + "stages")
NEEDED = ("all_powers", "support")  # Without these there is no answer.

# What stands in for each piece when it is taken out.
PIECES = {
    COVARIANCE + "shortcut._SAFETY": 1,
    COVARIANCE + "shortcut._ENOUGH_EVIDENCE": 0,
    COVARIANCE + "shortcut._NOT_WHITE": math.inf,
    COVARIANCE + "stages.noisiest": lambda point, margin: point,
    COVARIANCE + "model._NEIGHBOURS": 1,
    COVARIANCE + "choice._user_units": lambda problem: None,
    COVARIANCE + "swaps._best_swap": lambda point, prior: None,
    COVARIANCE + "swaps._shrunk": lambda fit, prior, information: fit,
    COVARIANCE + "swaps.CLEAR_GAIN": 0,
    COVARIANCE + "swaps._MOST_LEAVING": math.inf,
    COVARIANCE + "descent._CROWDED": math.inf,
    COVARIANCE + "descent._NEAR": 0,
    COVARIANCE + "likelihood.Likelihood.dispersion": 1,
    SOURCES + "search._is_needless": lambda flexible, plain: False,
    SOURCES + "search._MILD": 1,
    SOURCES + "search._MOST_HIDDEN": 0,
}


def changes():
    for stage in STAGES.STAGES:
        if stage.run.__name__ not in NEEDED:
            others = [each for each in STAGES.STAGES if each is not stage]
            yield f"stage {stage.run.__name__}", mock.patch.object(STAGES, "STAGES", others)
    for target, value in PIECES.items():
        yield target.removeprefix(COVARIANCE).removeprefix(SOURCES), mock.patch(target, value)


def reached_by(name):
    """The off-grid cases are slow, and only some changes reach them."""
    if "off_grid" in name:
        return [case for case in CASES if "grid" in case]
    if name.startswith("search."):
        return [
            c for c in CASES if any(map(c.count, ("off the", "coarse", "noise, untold", "corr")))
        ]
    return [case for case in CASES if "off the grid" not in case]


def measured(names, trials):
    return {name: measure(CASES[name], "auto", trials_for(name, trials)) for name in names}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--trials", type=int, default=60)
    arguments = parser.parse_args()
    measure(CASES["25 of 40, L=20"], "auto", 1)
    whole = measured(CASES, arguments.trials)
    print({name: rate for name, (rate, _) in whole.items()}, flush=True)
    for name, patch in changes():
        if any(word in name for word in arguments.words):
            with patch:
                rest = measured(reached_by(name), arguments.trials)
            rates = [
                f"{c} {r - whole[c][0]:+.2f}" for c, (r, _) in rest.items() if r != whole[c][0]
            ]
            ratios = {c: seconds / whole[c][1] for c, (_, seconds) in rest.items()}
            slowest = max(ratios, key=ratios.get)
            print(
                f"{name}: {'; '.join(rates)}; most time: {slowest} {ratios[slowest]:.1f}x",
                flush=True,
            )
