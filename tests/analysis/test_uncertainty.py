import tracemalloc
from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import beta, betainc, softmax

import sparsekit as sk
from planted import planted
from sparsekit.analysis.posterior.alphabet import AlphabetSampler
from sparsekit.analysis.posterior.columns import ColumnSampler
from sparsekit.analysis.posterior.gibbs import empty_odds
from sparsekit.analysis.posterior.slab import SlabSampler
from sparsekit.analysis.posterior.tempering import Ladder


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


def log_prior(k, d):
    """The integral of π^k (1 − π)^(d − k) up to ½, with the manual's weights on each size."""
    integral = betainc(k + 1, d - k + 1, 0.5) * beta(k + 1, d - k + 1)
    return np.log(integral / (k + 1) ** 2 * (1 if k else 5))


def odds(problem):
    count = problem.n_candidates
    return empty_odds(count, count) if problem.k is None else np.full(problem.k, -np.inf)


def enumerated(problem, log_mass):
    """The inclusion probabilities, summed over every support."""
    count = problem.n_candidates
    sizes = range(count + 1) if problem.k is None else [problem.k]
    supports = [list(each) for size in sizes for each in combinations(range(count), size)]
    masses = [log_mass(s) + log_prior(len(s), count) for s in supports]
    return softmax(masses) @ [np.isin(range(count), support) for support in supports]


def sampled(problem, sampler, start):
    ladder = Ladder(
        sampler,
        start,
        problem.k or problem.n_candidates,
        problem.n_candidates,
        np.random.default_rng(0),
    )
    return ladder.run(6000).inclusion


@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("noise_std", [None, 1.8])
@pytest.mark.parametrize(
    "kind", ["one", "complex", "snapshots", "groups", "complex groups snapshots", "complex bands"]
)
def test_sampling_agrees_with_enumeration(kind, noise_std, k):
    problem = small_problem(kind, noise_std).replace(k=k)
    sampler = SlabSampler(problem, odds(problem))
    start = sampler.choices(np.array([0, 1]), None)
    exact = enumerated(problem, lambda support: log_evidence(problem, support, sampler.ratio))
    np.testing.assert_allclose(sampled(problem, sampler, start), exact, atol=0.025)


@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("noise_std", [None, 1.5])
def test_one_vector_is_sampled_under_the_cost_that_chooses_k(noise_std, k):
    X, y, _ = planted(14, 7, 2, 1.5, seed=1)
    problem = sk.Problem(X, y, k=k, noise_std=noise_std)

    def log_mass(support):
        A = X[:, support]
        rss = ((y - A @ np.linalg.lstsq(A, y)[0]) ** 2).sum()
        cost = sk.support_cost(problem, np.array(support, int), rss, trust_noise=True)
        return -cost / 2 - log_prior(len(support), 7)

    found = sampled(problem, ColumnSampler(problem, odds(problem)), np.array([0, 1]))
    np.testing.assert_allclose(found, enumerated(problem, log_mass), atol=0.025)


@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("noise_std", [None, 1.5])
def test_alphabet_sampling_agrees_with_enumeration(noise_std, k):
    X, y, _ = planted(8, 6, 2, 1.5, seed=1)
    problem = sk.Problem(X, y, k=k, noise_std=noise_std, amplitudes=(-1, 2))

    def log_mass(support):
        values = np.array([*product([-1, 2], repeat=len(support))])
        rss = ((y - values @ X[:, support].T) ** 2).sum(axis=1)
        return np.log(np.mean(rss**-4 if noise_std is None else np.exp(-rss / 2 / 1.5**2)))

    found = sampled(problem, AlphabetSampler(problem, odds(problem)), np.array([0, 7]))
    np.testing.assert_allclose(found, enumerated(problem, log_mass), atol=0.025)


def test_one_wide_group_does_not_widen_the_others():
    rng = np.random.default_rng(0)
    X = np.c_[rng.standard_normal((400, 150)), np.eye(30)[rng.integers(30, size=400)]]
    y = X[:, 0] + X[:, 150:] @ rng.standard_normal(30) + rng.standard_normal(400)
    problem = sk.Problem(X, y, groups=np.minimum(np.arange(180), 150))
    sk.uncertainty(sk.Problem(X[:, :4], y, groups=[0, 0, 1, 2]), effort=0.001)  # Compiles.
    tracemalloc.start()
    found = sk.uncertainty(problem, effort=0.05)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sorted(each.tolist() for each in found.credible_sets) == [[0], [*range(150, 180)]]
    assert peak < 40e6  # With every group 30 wide, the Gram matrix alone would take 160 MB.


def test_a_column_of_the_wrong_sign_is_ruled_out():
    X, y, theta = planted(50, 20, 1, 1.0, seed=0, values=(1.0,))
    true = theta.argmax()
    X = np.c_[X, -X[:, true]]
    free, signed = (
        sk.uncertainty(sk.Problem(X, y, k=1, amplitudes=kind), effort=0.1).probabilities[[true, 20]]
        for kind in ("any", "nonnegative")
    )
    np.testing.assert_allclose([free, signed], [[0.5, 0.5], [1, 0]], atol=0.01)


@pytest.mark.parametrize("known", [{}, {"k": 3, "noise_std": 0.1}, {"amplitudes": "nonnegative"}])
def test_copies_share_a_set_and_split_their_probability(known):
    X, y, theta = planted(50, 80, 3, 0.1, seed=0, values=(1.0, 2.0))
    first, *others = theta.nonzero()[0]
    X = np.c_[X, X[:, first], 3 * X[:, first], np.zeros(50)]
    found = sk.uncertainty(sk.Problem(X, y, **known), effort=0.1)
    sets = sorted(members.tolist() for members in found.credible_sets)
    assert sets == [[first, 80, 81], *([each] for each in others)]
    np.testing.assert_allclose(found.probabilities[[first, 80, 81]], 1 / 3, atol=0.03)
    assert found.probabilities[others].min() > 0.99
    assert found.probabilities[82] == 0


@pytest.mark.parametrize("amplitudes", ["any", "ternary"])
@pytest.mark.parametrize("known", [{}, {"k": 4, "noise_std": 0}])
def test_exact_data_leave_no_doubt(amplitudes, known):
    X, y, theta = planted(40, 60, 4, 0, seed=0)
    found = sk.uncertainty(sk.Problem(X, y, amplitudes=amplitudes, **known), effort=0.1)
    np.testing.assert_allclose(found.probabilities, theta != 0, atol=0.01)


def test_pure_noise_and_zero_give_no_sets():
    X, y, _ = planted(60, 500, 0, 1.0, seed=0)
    for data in (y, 0 * y):
        found = sk.uncertainty(sk.Problem(X, data), effort=0.1)
        assert found.credible_sets == []
        assert found.probabilities.max() < 0.3


def test_rounded_data_declared_noiseless_give_no_false_sets():
    X, y, theta = planted(30, 40, 3, 0, seed=0)
    found = sk.uncertainty(sk.Problem(X, y.round(2), noise_std=0), effort=0.05)
    assert (
        sorted(members.tolist() for members in found.credible_sets) == np.argwhere(theta).tolist()
    )


def test_amplitudes_that_do_not_fit_are_named():
    X, y, _ = planted(30, 10, 2, 0.01, seed=0)
    found = sk.uncertainty(sk.Problem(X, 3 * y, k=2, amplitudes="ternary"), effort=0.01)
    assert "does not fit" in found.notes[0]


def test_one_nonnegative_column_agrees_with_integration():
    X, y, _ = planted(6, 7, 1, 2.0, seed=0)
    problem = sk.Problem(X, y, k=1, noise_std=2.0, amplitudes="nonnegative")
    sampler, start = ColumnSampler(problem, odds(problem)), np.array([0])
    values = np.linspace(-20, 20, 40_001)
    misfits = ((y[:, None, None] - X[..., None] * values) ** 2).sum(axis=0)
    densities = np.exp(-misfits / 2 / 2.0**2)
    positive = np.trapezoid(densities[:, 20_000:]) / np.trapezoid(densities)
    free = problem.replace(amplitudes="any")
    costs = [sk.support_cost(free, start, rss, trust_noise=True) for rss in misfits.min(axis=1)]
    masses = positive * softmax(-np.array(costs) / 2)
    np.testing.assert_allclose(sampled(problem, sampler, start), masses / masses.sum(), atol=1e-4)


def test_interpolated_odds_of_many_columns_are_those_of_the_cost():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 400))
    problem = sk.Problem(X, 0.15 * X[:, 7] + rng.standard_normal(200), k=1, noise_std=1)
    fits = (sk.fit_support(problem, np.array([j])) for j in range(400))
    costs = np.array([sk.support_cost(problem, fit.support, fit.rss) for fit in fits])
    odds = np.exp((costs.min() - costs) / 2)
    found = sk.uncertainty(problem, effort=0.01).probabilities
    np.testing.assert_allclose(found, odds / odds.sum(), rtol=0.005)
