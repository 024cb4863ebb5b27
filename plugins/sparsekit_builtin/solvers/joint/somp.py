"""Simultaneous orthogonal matching pursuit."""

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.shared import EVERY_KIND, condensed, per_column, source_bases


class SOMP(sk.Solver):
    """Simultaneous OMP: add the column that correlates most with all the residuals, and refit.

    The score of column x is ‖xᴴ·residuals‖₂ / ‖x‖, summed in squares over any bands. A group is
    scored by the residuals' energy within its span. It cannot choose more columns than rows.

    Cotter, Rao, Engan and Kreutz-Delgado, Sparse Solutions to Linear Inverse Problems with
    Multiple Measurement Vectors (2005), where it is called M-OMP.
    """

    name = "somp"
    capabilities = EVERY_KIND

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        bands = [_Pursuit(X, Y, problem.groups) for X, Y in problem.bands]
        chosen, path = np.zeros(problem.n_candidates, bool), []
        rounding = sk.EXACT**2 * sk.energy(problem.y)
        for _ in range(problem.k or problem.n_candidates):
            scores = np.where(chosen, 0, sum(band.scores() for band in bands))
            best = int(scores.argmax())
            if scores[best] <= rounding:
                break
            for band in bands:
                band.remove(best)
            chosen[best] = True
            path.append(per_column(problem, chosen).nonzero()[0])
        return sk.Estimate(path=path[-1:] if problem.k else path)


class _Pursuit:
    """One band's correlations with the residuals, kept up to date by rank-one changes."""

    def __init__(self, X: sk.Array, Y: sk.Array, groups: sk.Indices | None) -> None:
        batches = source_bases(X, groups)
        self._owners = np.concatenate([sources.repeat(each.shape[1]) for sources, each in batches])
        self._atoms = np.concatenate([each.reshape(-1, len(X)) for _, each in batches])
        self._data = condensed(Y)
        self._correlations = self._atoms @ self._data.conj()
        self._span = np.empty((0, len(X)), X.dtype)

    def scores(self) -> sk.Array:
        return np.bincount(self._owners, sk.column_norms(self._correlations.T) ** 2)

    def remove(self, source: int) -> None:
        """Project the source's span out of the residuals."""
        for atom in self._atoms[self._owners == source]:
            for _ in range(2):  # Gram–Schmidt needs a second pass to stay orthogonal.
                atom = atom - (self._span @ atom.conj()).conj() @ self._span
            length = np.sqrt(sk.energy(atom))
            if length > sk.EXACT:
                atom = atom / length
                self._span = np.vstack([self._span, atom])
                self._correlations -= np.outer(self._atoms @ atom.conj(), atom @ self._data.conj())
