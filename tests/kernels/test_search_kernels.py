"""Steps whose faults only weaken a search, so that its answers rarely show them."""

from itertools import product

import numpy as np
import pytest

from planted import planted
from sparsekit.toolkit import tableau as swaps
from sparsekit_builtin._kernels import branch, tree


def test_the_sign_check_of_a_swap_agrees_with_a_refit():
    X, y, _ = planted(8, 40, 4, 1.0, seed=0, values=(1.0,))
    data, members = np.c_[(X + 1) / np.linalg.norm(X + 1, axis=0), y + 4], np.arange(4)
    tableau = swaps.Tableau.empty(data.T @ data, capacity=5, positive=True)
    swaps.load(tableau, members, True)
    expected, found = [], []
    for leaving, entering in product(range(-1, 4), range(4, 40)):
        columns = [*members[members != leaving], entering]
        expected.append((np.linalg.lstsq(data[:, columns], data[:, -1])[0][:-1] > 0).all())
        found.append(swaps._keeps_signs(tableau, leaving, entering))
    assert 0.1 < np.mean(expected) < 0.9
    assert found == expected


@pytest.mark.parametrize("imaginary", [0, 1j])
def test_the_tree_is_ordered_by_a_pivoted_cholesky_factor(imaginary):
    rng = np.random.default_rng(0)
    root = rng.standard_normal((6, 9)) + imaginary * rng.standard_normal((6, 9))
    covariance = root @ root.conj().T
    order, factor = np.arange(6), np.empty_like(covariance)
    tree.order_by_certainty(covariance.copy(), order, factor)
    expected = np.linalg.cholesky(covariance[np.ix_(order, order)], upper=True)
    np.testing.assert_allclose(np.triu(factor[:, order]), expected, atol=1e-10)
    for level in range(6):
        variances = (np.abs(expected[level:, level:]) ** 2).sum(axis=0)
        assert variances.argmin() == 0


@pytest.mark.parametrize("imaginary", [0, 1j])
def test_the_gershgorin_tally_stays_right_when_a_column_leaves(imaginary):
    rng = np.random.default_rng(0)
    A = rng.standard_normal((7, 13)) + imaginary * rng.standard_normal((7, 13))
    A /= np.linalg.norm(A, axis=0)
    gram = A.conj().T @ A
    stack = branch.Stack.root(gram, None, k=3)
    # With no work to spend, it takes one step.
    branch.branch_and_bound(
        stack, False, branch.Cursor(0, True, 0.05, 0), np.zeros(3, np.intp), 0.0
    )
    free = stack.free[0, : stack.n_free[0]]
    assert len(free) == 11
    assert 11 in free  # The column that left was not the last, so the rest were reordered.
    M = (gram - np.outer(gram[:, -1], gram[-1]) / 0.95)[np.ix_(free, free)]
    squares = np.abs(M) ** 2 / np.outer(M.diagonal(), M.diagonal()).real - np.eye(11)
    expected = (squares - 0.7 / 4).clip(0, 0.5).sum(axis=1)
    np.testing.assert_allclose(stack.excess[0, :11], expected, atol=1e-12)
