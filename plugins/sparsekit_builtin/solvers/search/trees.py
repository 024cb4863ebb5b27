"""The tree that a beam searches, built from a Gaussian stand-in for the undecided entries."""

import math

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin._kernels import tree as kernels
from sparsekit_builtin.solvers.search.propagation import Beliefs

_LEAST_SITE = 1e-3
_SHORT = 25.0  # With k known, the cost of ending with fewer: only an exact fit can afford it.
_FINALISTS = 3


class Tree:
    """A search tree for y = Xθ + noise of variance `noise`, over the problem's alphabet.

    With Gaussian sites N(a, t) in place of the prior, θ has covariance C = (XᴴX/s² + 1/t)⁻¹.
    Factor C = FFᴴ, most certain entry first. Deciding the entries in that order, each costs its
    distance from its conditional mean, and trades its site for its true prior.

    Beyond `levels` columns, or 3k, the least likely are taken to be zero.
    """

    def __init__(self, problem: sk.Problem, beliefs: Beliefs, noise: float, levels: int) -> None:
        assert problem.alphabet is not None
        self._is_sized = problem.k is not None
        self._longest = problem.k or min(tk.largest_k(problem), int(2 * beliefs.count) + 12)
        columns = np.sort(beliefs.likeliest(max(levels, 3 * (problem.k or int(beliefs.count)))))
        self.is_complete = len(columns) == problem.n_features
        (gram, targets), d = problem.matrix.normal_equations(columns, problem.y), len(columns)
        half = 1.0 if problem.is_complex else 0.5
        values = np.append(0, problem.alphabet).astype(gram.dtype)

        sites, centres = np.maximum(beliefs.variances[columns], _LEAST_SITE), beliefs.means[columns]
        covariance = tk.gram_inverse(gram / noise + np.diag(1 / sites))
        means = covariance @ (targets / noise + centres / sites)
        variances = covariance.diagonal().real.copy()

        # Each entry's marginal with its true prior in place of its site.
        share = min(max(beliefs.count, 0.5), d - 0.5) / d
        marginal = half * np.abs(values - means[:, None]) ** 2 / variances[:, None]
        logs = half * np.abs(values - centres[:, None]) ** 2 / sites[:, None] - marginal
        logs += np.log([1 - share, *[share / (len(values) - 1)] * (len(values) - 1)])
        logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)

        order, factor = np.arange(d), np.empty((d, d), gram.dtype)
        kernels.order_by_certainty(np.ascontiguousarray(covariance), order, factor)
        lower = np.tril(factor[:, order].conj().T)
        whitening = math.sqrt(half) * np.ascontiguousarray(tk.triangular_inverse(lower))
        own = -(logs + marginal + half * np.log(variances)[:, None])[order]
        own += 2 * half * np.log(lower.diagonal().real)[:, None]
        ahead = self._count_costs((share - np.expm1(logs[order, 0])) / 2)
        self._columns = columns[order]
        self._tree = kernels.Tree(whitening, whitening @ means[order], values, own, ahead)
        self.setup_work = tk.MULTIPLY * d * d * (8 * d + len(problem.y))
        self.path_work = d * (8 * len(values) + tk.READ * self._longest)

    @property
    def widest(self) -> int:
        """The most paths that fit in about half a GiB."""
        return 2**26 // (self._longest + len(self._tree.values))

    def search(self, width: int) -> tuple[list[tuple[tk.Indices, tk.Array]], float]:
        """Return the best supports with their values, and the log-odds of the first against all
        of the paths that were dropped.
        """
        values, levels = self._tree.values, len(self._columns)
        paths = kernels.Paths(
            codes=np.zeros((2, width, self._longest), np.uint32),
            counts=np.empty((2, width), np.intp),
            costs=np.empty((2, width)),
            children=np.empty(width * len(values)),
            table=np.empty(levels * len(values), values.dtype),
            histogram=np.empty(kernels.BINS + 1, np.intp),
        )
        alive, dropped = kernels.search(self._tree, paths)
        last = levels % 2
        costs, counts = paths.costs[last, :alive], paths.counts[last, :alive]
        order = costs.argsort()
        cheapest_of_its_size = np.sort(np.unique(counts[order], return_index=True)[1])
        finalists = []
        for path in order[cheapest_of_its_size[: 1 if self._is_sized else _FINALISTS]]:
            level, value = np.divmod(paths.codes[last, path, : counts[path]], len(values))
            finalists.append((self._columns[level], values[value]))
        return finalists, float(dropped - costs.min(initial=np.inf))

    def _count_costs(self, chances: tk.Array) -> tk.Array:
        """Return, by level and non-zeros so far, −log of the chance of ending on a valid count."""
        logs = np.full((len(chances) + 1, self._longest + 2), -np.inf)
        logs[:, :-1] = 0
        if self._is_sized:
            logs[-1, :-2] = -_SHORT
            zero, other = np.log1p(-chances), np.log(chances)
            for level in reversed(range(len(chances))):
                after = logs[level + 1]
                np.logaddexp(after[:-1] + zero[level], after[1:] + other[level], logs[level, :-1])
        return -logs
