"""Refined Least Squares."""

from dataclasses import replace
from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.peeling.system import PeeledSystem, peel_all

_COUNT_EARLY_FROM = 10  # Rows of a block. Smaller ones are solved more quickly all at once.

_NEEDS_ROWS = "draws subsets of the rows, which a Gram matrix does not hold"
_NOT_AS_PUBLISHED = (
    "This is not the paper's algorithm, which subtracts each column at ±1: with no alphabet "
    "declared, columns were projected out. If the amplitudes are ±1, declare amplitudes='ternary'."
)

SubsetCount = Annotated[
    int, sk.Option("Row subsets averaged per vote; 1 turns averaging off.", ge=1, le=100_000)
]


class RLS(sk.Solver):
    """Refined Least Squares: peel the largest entry of averaged least-squares solutions.

    Each vote averages pinv(X_A)·y_A over random row subsets A of one size, and names the largest
    entry. The majority's column is peeled, and the last entry is found by correlation.

    The paper subtracts each column at ±1, so this is its algorithm only with amplitudes="ternary".
    With continuous amplitudes the column is projected out instead, which recovers far less on ±1
    signals. The result then says so.

    Lindenbaum and Steinerberger, "Refined least squares for support recovery", Algorithm 1.
    """

    name = "rls"
    capabilities = sk.Capabilities(randomized=True, unknown_k=True)

    n_subsets: SubsetCount = 100
    n_votes: Annotated[
        int, sk.Option("Subset sizes that vote at each step; 1 turns voting off.", ge=1, le=100)
    ] = 5
    min_fraction: Annotated[
        float, sk.Option("Smallest subset, as a share of min(rows, columns left).", gt=0, le=1)
    ] = 0.85
    max_fraction: Annotated[
        float, sk.Option("Largest subset, as a share of min(rows, columns left).", gt=0, le=1)
    ] = 0.9
    omp_flip: Annotated[bool, sk.Option("Find the last entry by correlation.")] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_fraction > self.max_fraction:
            raise sk.InvalidOption(
                f"rls: min_fraction ({self.min_fraction}) is above max_fraction "
                f"({self.max_fraction}). Set both."
            )

    def objection(self, problem: sk.Problem) -> str | None:
        return _NEEDS_ROWS if problem.is_gram else super().objection(problem)

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        from sparsekit_builtin.solvers.peeling.subsets import Subsets, SubsetSolver

        fractions, quorum = self._fractions(), self.n_votes // 2 + 1

        def peel_by_vote(system: PeeledSystem) -> None:
            # The offset keeps a product such as 0.6·35 = 20.999... from rounding down.
            limit = min(system.X.shape)
            sizes = [int(fraction * limit + 1e-9) or 1 for fraction in fractions]
            subsets = Subsets.draw(len(system.X), sizes, self.n_subsets, rng)
            solver = SubsetSolver(system.X, system.y, system.row_gram, subsets.drawn_are_dropped)
            later = None
            # A subset's block has the rows that are in it or in a basis, but not in both.
            block = sizes[0] + limit - 2 * sizes[0] * limit / len(system.X)
            if block >= _COUNT_EARLY_FROM and quorum < self.n_votes:
                subsets, later = subsets.split(quorum)
            means = solver.means(subsets)
            votes = system.strength(means).argmax(axis=1).tolist()
            if later is not None and len(set(votes)) > 1:  # A unanimous quorum has decided.
                means = np.concatenate([means, solver.means(later)])
                votes = system.strength(means).argmax(axis=1).tolist()
            winner = _majority(votes, rng)
            system.peel(winner, means[votes.index(winner), winner])

        estimate = peel_all(problem, peel_by_vote, last_by_correlation=self.omp_flip)
        return (
            replace(estimate, notes=[_NOT_AS_PUBLISHED]) if problem.alphabet is None else estimate
        )

    def _fractions(self) -> list[float]:
        low, high = self.min_fraction, self.max_fraction
        if self.n_votes == 1:
            return [(low + high) / 2]
        return [low + (high - low) * vote / (self.n_votes - 1) for vote in range(self.n_votes)]


def _majority(votes: list[int], rng: np.random.Generator) -> int:
    """Return the most frequent vote; a tie is broken at random."""
    if 2 * votes.count(votes[0]) > len(votes):
        return votes[0]
    counts = {vote: votes.count(vote) for vote in votes}
    most = max(counts.values())
    leaders = [vote for vote, count in counts.items() if count == most]
    return leaders[0] if len(leaders) == 1 else leaders[rng.integers(len(leaders))]
