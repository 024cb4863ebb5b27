from itertools import combinations, product
from math import comb

import numpy as np
import pytest

import sparsekit as sk
from planted import planted
from sparsekit.analysis.neighbours import AlphabetModel, SlabModel
from sparsekit.analysis.sampler import sample_supports


def log_evidence(problem, chosen, ratio):
    """The density of y under Σ = s²(I + ratio·AAᴴ), written out."""
    labels = np.arange(problem.n_features) if problem.groups is None else problem.groups
    volume = misfit = 0
    for X, Y in problem.bands:
        A = X[:, np.isin(labels, chosen)]
        shape = np.eye(len(X)) + ratio * A @ A.conj().T
        volume += problem.n_snapshots * np.linalg.slogdet(shape)[1]
        misfit += np.vdot(Y, np.linalg.solve(shape, Y)).real
    if problem.noise_std is None:
        misfit = problem.y.size * np.log(misfit)
    return -(volume + misfit / (problem.noise_std or 1) ** 2) / (1 if problem.is_complex else 2)


def small_problem(kind, noise_std):
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((6, 7)), 2 * rng.standard_normal((6, 9))
    if "complex" in kind:
        X, Y = X + 1j * rng.standard_normal(X.shape), Y + 1j * rng.standard_normal(Y.shape)
    known = {"noise_std": noise_std, "groups": [0, 1, 0, 2, 3, 2, 2] if "groups" in kind else None}
    if "bands" in kind:
        return sk.Problem.from_bands(np.split(X, 2), np.split(Y, 2), **known)
    return sk.Problem(X, Y if "snapshots" in kind else Y[:, 0], **known)


@pytest.mark.parametrize("noise_std", [None, 1.3])
@pytest.mark.parametrize(
    "kind", ["one", "complex", "snapshots", "groups", "complex groups snapshots", "complex bands"]
)
@pytest.mark.parametrize("state", [(), (1, 2)])
def test_the_table_equals_the_evidence_written_out(kind, noise_std, state):
    problem = small_problem(kind, noise_std)
    model = SlabModel(problem)
    model.learn([(0,)], np.ones(1))
    table = model.table(state)
    for row, entering in product(range(len(state) + 1), range(problem.n_candidates + 1)):
        kept = state[:row] + state[row + 1 :]
        if entering not in kept:
            expected = log_evidence(problem, [*kept, entering], model._ratio)
            assert table[row, entering] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("amplitudes", ["any", "ternary"])
def test_the_walk_agrees_with_enumeration(k, amplitudes):
    X, y, _ = planted(8, 6, 2, 1.5, seed=1)
    problem = sk.Problem(X, y, k=k, noise_std=1.5, amplitudes=amplitudes)
    model = SlabModel(problem) if amplitudes == "any" else AlphabetModel(problem)
    model.learn([(0, 1)], np.ones(1))
    exact, total = np.zeros(6), 0
    for size in [k] if k else range(7):
        for support in map(list, combinations(range(6), size)):
            if amplitudes == "any":
                mass = np.exp(log_evidence(problem, support, model._ratio))
            else:
                residuals = y - np.array([*product([-1, 1], repeat=size)]) @ X[:, support].T
                mass = np.exp(-(residuals**2).sum(axis=1) / 2 / 1.5**2).mean()
            mass /= (size + 1) ** 2 * comb(6, size)
            exact[support] += mass
            total += mass
    sample = sample_supports(model, problem, (0, 3), 30_000, np.random.default_rng(0))
    np.testing.assert_allclose(sample.inclusion, exact / total, atol=0.015)


@pytest.mark.parametrize("known", [{}, {"k": 3, "noise_std": 0.1}, {"amplitudes": "nonnegative"}])
def test_copies_share_a_set_and_split_their_probability(known):
    X, y, theta = planted(50, 80, 3, 0.1, seed=0, values=(1.0, 2.0))
    first, *others = theta.nonzero()[0]
    X = np.c_[X, X[:, first], 3 * X[:, first], np.zeros(50)]
    found = sk.uncertainty(sk.Problem(X, y, **known), n_steps=500)
    sets = sorted(members.tolist() for members in found.credible_sets)
    assert sets == [[first, 80, 81], *([each] for each in others)]
    np.testing.assert_allclose(found.probabilities[[first, 80, 81]], 1 / 3, atol=0.03)
    assert found.probabilities[others].min() > 0.99
    assert found.probabilities[82] == 0


@pytest.mark.parametrize("amplitudes", ["any", "ternary"])
@pytest.mark.parametrize("known", [{}, {"k": 4, "noise_std": 0}])
def test_exact_data_leave_no_doubt(amplitudes, known):
    X, y, theta = planted(40, 60, 4, 0, seed=0)
    found = sk.uncertainty(sk.Problem(X, y, amplitudes=amplitudes, **known), n_steps=200)
    np.testing.assert_allclose(found.probabilities, theta != 0, atol=0.01)


def test_pure_noise_and_zero_give_no_sets():
    X, y, _ = planted(60, 500, 0, 1.0, seed=0)
    for data in (y, 0 * y):
        found = sk.uncertainty(sk.Problem(X, data), n_steps=500)
        assert found.credible_sets == []
        assert found.probabilities.max() < 0.3
