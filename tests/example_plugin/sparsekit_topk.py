"""A complete third-party plugin, with one solver and one design."""

from typing import Annotated

import numpy as np

import sparsekit as sk


class TopK(sk.Solver):
    """Keep the k columns most correlated with y."""

    name = "topk"

    def run(self, problem, rng):
        return sk.Estimate(support=np.argsort(-abs(problem.X.T @ problem.y))[: problem.k])


class Sparse(sk.Design):
    """Gaussian entries, most of which are zero."""

    name = "sparse"
    density: Annotated[float, sk.Option("Share of entries that are not zero.", gt=0, le=1)] = 0.3

    def sample(self, n_measurements, n_features, rng):
        shape = (n_measurements, n_features)
        return rng.standard_normal(shape) * (rng.random(shape) < self.density) / self.density**0.5


@sk.hookimpl
def sparsekit_solvers():
    return [TopK]


@sk.hookimpl
def sparsekit_designs():
    return [Sparse]
