import itertools

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import sparsekit as sk
from sparsekit.experiments.plan.axes import Cell
from sparsekit.experiments.plan.settings import make_scenario


class Exhaustive(sk.Solver):
    """Maximum likelihood by brute force."""

    name = "exhaustive"

    def run(self, problem, rng):
        fits = []
        for support in map(list, itertools.combinations(range(problem.n_features), problem.k)):
            A = problem.X[:, support]
            options = itertools.product([-1.0, 1.0], repeat=problem.k)
            for values in (
                options if problem.alphabet is not None else [np.linalg.pinv(A) @ problem.y]
            ):
                fits.append((np.linalg.norm(problem.y - A @ values), support, tuple(values)))
        _, support, values = min(fits)
        coef = np.zeros(problem.n_features)
        coef[support] = values
        return sk.Estimate(support=support, coef=coef)


class First(sk.Solver):
    name = "first"
    capabilities = sk.Capabilities(snapshots=True, unknown_k=True)
    size: int = 3

    def run(self, problem, rng):
        return sk.Estimate(support=np.arange(self.size))


@pytest.mark.parametrize("signal", ["ternary", "gaussian"])
def test_the_ceiling_is_the_rate_of_exhaustive_search(compare, signal):
    settings = {"features": 6, "measurements": 5, "noise": 1, "trials": 60, "signal": signal}
    best, other = compare([Exhaustive, "topk"], **settings)
    assert 0.1 < best["exact_rate"] == best["ceiling"] == other["ceiling"] < 0.95
    assert compare("topk", **settings).rows[0]["ceiling"] > best["ceiling"]


def test_snapshots_are_judged_by_gaussian_likelihood_also_when_k_exceeds_n(compare):
    sizes = {"features": 5, "measurements": 2, "sparsity": 3, "snapshots": 4}
    records = compare(First(), signal="gaussian", trials=40, **sizes).records
    world = make_scenario({"signal": "gaussian"}, sk.default_registry())
    expected = []
    for trial in range(40):
        problem, support, coef, noise = world.instance(Cell(2, 5, 3, 0.3, 4), trial)
        power = np.mean(coef[support] ** 2)
        ours, truth = (
            multivariate_normal(cov=power * A @ A.T + noise**2 * np.eye(2))
            .logpdf(problem.y.T)
            .sum()
            for A in (problem.X[:, :3], problem.X[:, support])
        )
        expected.append(ours > truth)
    assert [record["beats_truth"] for record in records] == expected
    assert any(expected)
    assert compare(First(), signal="gaussian", hide="k", **sizes).rows[0]["ceiling"] is None


def test_with_k_hidden_a_larger_support_does_not_beat_the_truth_just_by_fitting_more(compare):
    (row,) = compare(First(size=12), signal="uniform", hide="k", measurements=20, noise=0.1)
    assert (row["exact_rate"], row["support_found"], row["ceiling"]) == (0, 1, 1)
