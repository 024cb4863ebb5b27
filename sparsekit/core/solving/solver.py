"""The interface that every solver implements."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.options import Component
from sparsekit.core.problem import Problem, StandardProblem
from sparsekit.core.problem.amplitudes import AmplitudeKind
from sparsekit.core.solving.status import Status
from sparsekit.core.sources.locate import Sources
from sparsekit.core.subsets.fit import Fit


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a solver handles. `solve()` enforces it, and `check_solver` tests it."""

    single_vector: bool = True
    snapshots: bool = False
    """Several vectors that share a support."""
    bands: bool = False
    """Several dictionaries that share a support."""
    complex: bool = False
    amplitudes: tuple[AmplitudeKind, ...] = ("any", "nonnegative", "alphabet")
    """The kinds it accepts. It may ignore them: `solve()` refits under the constraint."""
    groups: bool = False
    """It reads `problem.groups`. Otherwise `solve()` builds groups from its columns."""
    unknown_k: bool = False
    """It runs with `problem.k` None. Otherwise `solve()` runs it at several sizes."""
    max_residual: bool = False
    """It reads `problem.max_residual`, beside which k is a limit or None. Otherwise `solve()`
    runs it at several sizes."""
    randomized: bool = False
    """It draws from `rng`, so reordering the data may change its answer."""
    raw_columns: bool = False
    """It divides by `problem.column_norms` itself, which spares a scaled copy in `problem.X`."""
    any_matrix: bool = False
    """It reads X through `problem.matrix`, in whatever form. `y` may then have fewer rows than
    `problem.n_measurements`. Otherwise X must fit in memory as a dense array."""
    learns_model: bool = False
    """`solve()` learns an undeclared intercept and noise model for it, by running it again."""
    families: tuple[str, ...] = ("gaussian",)
    """Under any other it fits `problem.outcome`, with any groups and k, and gives a `support`."""

    def __str__(self) -> str:
        handled = {
            "one vector": self.single_vector,
            "snapshots": self.snapshots,
            "bands": self.bands,
            "complex data": self.complex,
            "groups": self.groups,
        }
        kinds = ", ".join(words for words, able in handled.items() if able)
        return f"{kinds}; amplitudes: {', '.join(self.amplitudes)}"


class SizeTried(NamedTuple):
    """The best support that was seen of one size."""

    k: int
    cost: float
    """Lower is better. Differences are twice the log of posterior odds."""
    support: Indices


class Solved(NamedTuple):
    """Least-squares coefficients that are right to nearly all digits, with none near 0."""

    problem: StandardProblem
    support: Indices
    """Sorted."""
    coef: Array
    """One row for each of `support`."""


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A solver's answer, in the units of the problem that it was given.

    Give at least one of `support`, `path`, `steps`, `scores` and `coef`. `solve()` takes the
    support from the first of these that is present.
    """

    support: ArrayLike | None = None
    """The chosen columns. If there are more than k, the strongest are kept."""
    path: Sequence[ArrayLike] | None = None
    """Candidate supports of any sizes, for `solve()` to choose from."""
    steps: Iterator[ArrayLike] | None = None
    """With k unknown, ever larger supports. `solve()` draws only as many as it needs."""
    scores: Array | None = None
    """Shape (d,): larger means likelier to be in the support, and 0 means not at all."""
    coef: Array | None = None
    """Shape (d,) for one vector, (d, L) for snapshots, (B, d, L) for bands."""
    is_sparse: bool = False
    """Whether the method itself set the other entries of `coef` to zero. With k unknown,
    `refit=False` then reports all that are left."""
    solved: Solved | None = None
    """The coefficients on `support`, if the method has them anyway. Where they are what a refit
    would give, `solve()` reports them, and refits only when more is read."""
    powers: Array | None = None
    """Shape (d,): the variance of each coefficient across snapshots."""
    noise_std: float | None = None
    status: Status = Status.FINISHED
    fit: Fit | None = None
    """`fit_support` on `support` or on one of `path`, so that `solve()` need not repeat it."""
    rivals: ArrayLike | Callable[[Fit], ArrayLike] | None = None
    """The only columns that might replace one of `fit`, or else of `support`, or a function that
    finds them from that fit. None means any."""
    sizes: Sequence[SizeTried] = ()
    """From `toolkit.Incumbent.sizes`, if the solver chose `support` by the shared rule for k."""
    sources: Sources | None = None
    """From `toolkit.locate`, if the solver found where the sources of `support` are."""
    notes: Sequence[str] = ()
    """Sentences for the user."""
    stats: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class BatchEstimate:
    """The final answers for a block of L vectors, already fitted under the amplitude constraint."""

    columns: Array
    """Shape (L, width): each vector's chosen columns, padded with -1."""
    values: Array
    """Shape (L, width): their coefficients, padded with 0."""
    statuses: Sequence[Status]


class Solver(Component):
    """A method for support recovery: a frozen value whose fields are its options."""

    capabilities: ClassVar[Capabilities] = Capabilities()

    def run(self, problem: StandardProblem, rng: np.random.Generator) -> Estimate:
        """Solve a standardised problem.

        The noise is white and there is no intercept. X and y are read-only, C-ordered and of one
        dtype, and y is not zero. No column is zero or, with continuous amplitudes and no groups,
        a multiple that can stand in for another. Unless `raw_columns`, columns have norm 1: each
        of them under `normalize` with no alphabet, and otherwise in root mean square. Under an
        alphabet its largest value has size 1; otherwise the snapshots have root mean square norm
        1. k is at least 1, or None if `unknown_k`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define run().")

    def run_each(
        self, problem: StandardProblem, rng: np.random.Generator, refit: bool
    ) -> Iterator[BatchEstimate]:
        """Yield answers for the columns of `problem.y`, block by block. `run` gets any others.

        The problem is standardised as for `run`, but y may have any size: each vector needs
        its own tolerances, and some may be zero. The answers are final, so it follows `refit`.
        """
        return iter(())

    def capabilities_for(self, problem: Problem) -> Capabilities:
        """Return `capabilities`, or those of another solver to which it hands this problem."""
        return self.capabilities

    def assume(self, problem: Problem) -> Problem:
        """Return the user's problem with whatever choosing this solver declares about it."""
        return problem

    def objection(self, problem: Problem) -> str | None:
        """Say why this solver cannot take `problem`, as words to follow its name, or None."""
        able = self.capabilities_for(problem)
        if problem.n_bands > 1 and not able.bands:
            return "does not handle several dictionaries"
        if problem.is_joint and not able.snapshots:
            return "takes one vector, not snapshots"
        if not problem.is_joint and not able.single_vector:
            return "needs several snapshots"
        if (problem.family or "gaussian") not in self.capabilities.families:
            return f"does not handle family={problem.family!r}"
        if problem.is_joint and not problem.is_linear:
            return f"takes family={problem.family!r} only with one vector"
        if problem.is_joint and not problem.is_least_squares:
            return f"takes noise_model={problem.noise_model!r} only with one vector"
        if problem.is_complex and not able.complex:
            return "does not handle complex data"
        if problem.amplitude_kind not in able.amplitudes:
            return f"needs amplitudes of the kind {' or '.join(able.amplitudes)}"
        n, d = problem.n_measurements, problem.n_features
        if n * d > problem.matrix.dense_limit and not able.any_matrix:
            return (
                f"needs X as a dense array, which at {n:,} × {d:,} takes {n * d / 2**27:,.0f} GiB"
            )
        return None
