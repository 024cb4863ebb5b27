"""Questions about linear dependence have one answer in any units."""

import numpy as np
import pytest

import sparsekit as sk


@pytest.mark.parametrize("kind", ["or", "and"])
def test_no_verdict_depends_on_the_units_of_rows_and_columns(kind):
    rng = np.random.default_rng(5)
    for _ in range(40):
        d = rng.integers(3, 9)
        n, k = rng.integers(2, d + 1), int(rng.integers(1, 4))
        X = rng.integers(-1, 2, (n, d))
        rescaled = X * 10 ** rng.uniform(-9, 9, d) * 10 ** rng.uniform(-9, 9, (n, 1))
        assert sk.sign_condition(rescaled, k, kind).holds == sk.sign_condition(X, k, kind).holds
        assert sk.diagnose(rescaled).rank == np.linalg.matrix_rank(X)
