import numpy as np
import pytest

import sparsekit as sk

X = np.random.default_rng(0).standard_normal((8, 8))


@pytest.mark.parametrize("analyse", [sk.uncertainty, sk.cross_validate, sk.reconstruct])
def test_what_is_no_problem_or_no_seed_is_named(analyse):
    with pytest.raises(sk.InvalidProblem, match="not ndarray"):
        analyse(X)
    with pytest.raises(sk.InvalidOption, match="seed is -1"):
        analyse(sk.Problem(X, X[:, 0]), seed=-1)


def test_a_k_that_only_the_folds_cannot_bear_is_put_down_to_them():
    with pytest.raises(sk.InvalidProblem, match="With one fold held out: k is 8"):
        sk.cross_validate(sk.Problem(X, X[:, 0], k=8), folds=2)
