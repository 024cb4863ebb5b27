"""A conformance suite for solvers, chosen by the capabilities that they declare."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.errors import IncompatibleSolver
from sparsekit.core.problem import Problem
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.solver import Capabilities, Solver
from sparsekit.facade import solve, solve_each
from sparsekit.registry import Registry, default_registry


@dataclass(frozen=True)
class Outcome:
    """The result of one check."""

    name: str
    fault: str | None


class _Bench:
    """An easy problem of a kind that the solver accepts: even correlation alone solves it."""

    def __init__(self, solver: Solver, *, joint: bool = False, complex_data: bool = False) -> None:
        able, rng = solver.capabilities, np.random.default_rng(20)
        self.solver = solver
        self.truth: Indices = np.array([3, 17, 26])
        self.amplitudes = {"any": "any", "nonnegative": "nonnegative", "alphabet": "binary"}[
            able.amplitudes[0]
        ]
        self.X: Array = rng.standard_normal((120, 40))
        if complex_data:
            self.X = (self.X + 1j * rng.standard_normal(self.X.shape)) / np.sqrt(2)
        self.coef = np.ones(3)
        if joint or not able.single_vector:
            self.coef = rng.standard_normal((3, 30))
            if self.amplitudes != "any":
                self.coef = np.abs(self.coef) if self.amplitudes != "binary" else self.coef**0
        self.clean = self.X[:, self.truth] @ self.coef
        self.noise = 0.01 * rng.standard_normal(self.clean.shape)
        self.y = self.clean + self.noise

    def problem(self, **changes: Any) -> Problem:
        """Return the problem, with some arguments replaced."""
        known = {"X": self.X, "y": self.y, "k": 3, "noise_std": 0.01, "amplitudes": self.amplitudes}
        arguments: dict[str, Any] = known | changes
        return Problem(**arguments)

    def solve(self, **changes: Any) -> Result:
        """Solve `problem(**changes)`."""
        return solve(self.problem(**changes), self.solver)

    def expect(self, support: Any = None, **changes: Any) -> Result:
        """Solve, and require the true support or the given one."""
        result = self.solve(**changes)
        found, wanted = result.support.tolist(), sorted(self.truth if support is None else support)
        _require(found == wanted, f"found {found}, expected {[int(each) for each in wanted]}")
        return result


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


_Check = Callable[[Solver], None]
_CHECKS: list[tuple[_Check, Callable[[Capabilities], bool]]] = []


def _check(applies: Callable[[Capabilities], bool] = lambda _: True) -> Callable[[_Check], _Check]:
    def register(check: _Check) -> _Check:
        _CHECKS.append((check, applies))
        return check

    return register


@_check()
def _recovers_an_easy_problem(solver: Solver) -> None:
    bench = _Bench(solver)
    coef = bench.expect().coef[bench.truth]
    _require(np.allclose(coef, bench.coef, atol=0.01), "the coefficients are off")


@_check()
def _works_with_no_noise_or_unknown_noise(solver: Solver) -> None:
    bench = _Bench(solver)
    bench.expect(y=bench.clean, noise_std=0)
    bench.expect(noise_std=None)


@_check()
def _repeats_itself_for_one_seed(solver: Solver) -> None:
    bench = _Bench(solver)
    noisy = {"y": bench.clean + 300 * bench.noise, "noise_std": 3.0}
    first, second = bench.solve(**noisy), bench.solve(**noisy)
    _require(np.array_equal(first.coef, second.coef), "two runs differ: draw only from `rng`")


@_check(lambda able: not able.randomized)
def _ignores_the_seed(solver: Solver) -> None:
    bench = _Bench(solver)
    noisy = bench.problem(y=bench.clean + 300 * bench.noise, noise_std=3.0)
    first, second = (solve(noisy, solver, seed=seed, refit=False) for seed in (1, 2))
    _require(np.array_equal(first.scores, second.scores), "it is random: declare `randomized`")


@_check()
def _ignores_overall_units(solver: Solver) -> None:
    bench = _Bench(solver)
    for unit in (1e-12, 1e12):
        bench.expect(X=bench.X * unit, y=bench.y * unit, noise_std=0.01 * unit)


@_check(lambda able: able.amplitudes[0] != "alphabet")
def _ignores_column_units(solver: Solver) -> None:
    bench = _Bench(solver)
    bench.expect(X=bench.X * np.logspace(-8, 8, 40))


@_check()
def _follows_permutations(solver: Solver) -> None:
    bench, rng = _Bench(solver), np.random.default_rng(1)
    rows, columns = rng.permutation(120), rng.permutation(40)
    bench.expect(columns.argsort()[bench.truth], X=bench.X[rows][:, columns], y=bench.y[rows])


@_check()
def _does_not_pad_an_exact_fit(solver: Solver) -> None:
    bench = _Bench(solver)
    bench.expect(y=bench.clean, noise_std=0, k=5)


@_check()
def _survives_extreme_shapes(solver: Solver) -> None:
    bench = _Bench(solver)
    bench.expect([0], X=bench.X[:, 3:4], y=np.multiply.outer(bench.X[:, 3], bench.coef[0]), k=1)
    bench.expect(X=np.tile(bench.X, (2, 1)), y=np.concatenate([bench.y] * 2))
    for rows in (1, 2, 20):
        found = bench.solve(X=bench.X[:rows], y=bench.y[:rows], k=1).support
        _require(len(found) <= 1, f"with {rows} rows and k=1 it chose {len(found)} columns")


@_check()
def _finds_k_when_it_is_unknown(solver: Solver) -> None:
    _Bench(solver).expect(k=None)


@_check(lambda able: able.single_vector)
def _accepts_each_declared_kind_of_amplitudes(solver: Solver) -> None:
    for kind in solver.capabilities.amplitudes:
        _Bench(solver).expect(amplitudes="binary" if kind == "alphabet" else kind)


@_check(lambda able: able.single_vector)
def _solves_each_vector_as_it_solves_one(solver: Solver) -> None:
    bench = _Bench(solver)
    vectors = np.column_stack([bench.y, 0 * bench.y, bench.X[:, :3].sum(axis=1) + bench.noise])
    batch = solve_each(bench.problem(y=vectors), solver)
    for coef, y in zip(batch.coef.T, vectors.T, strict=True):
        _require(np.allclose(coef, bench.solve(y=y).coef), "solve_each differs from solve")


@_check(lambda able: able.complex)
def _recovers_complex_data(solver: Solver) -> None:
    bench = _Bench(solver, complex_data=True)
    bench.expect()
    if bench.amplitudes == "any":  # Dropping the imaginary part would leave nothing.
        coef = bench.expect(y=1j * bench.y).coef[bench.truth]
        _require(np.allclose(coef, 1j * bench.coef, atol=0.01), "the phases are off")


@_check(lambda able: able.snapshots)
def _recovers_a_joint_support(solver: Solver) -> None:
    _Bench(solver, joint=True).expect()


@_check(lambda able: able.bands)
def _recovers_a_support_shared_by_bands(solver: Solver) -> None:
    bench = _Bench(solver, joint=True)
    problem = Problem.from_bands(np.split(bench.X, 2), np.split(bench.y, 2), k=3)
    _require(np.array_equal(solve(problem, solver).support, bench.truth), "the support is wrong")


@_check(lambda able: able.groups)
def _recovers_whole_groups(solver: Solver) -> None:
    bench = _Bench(solver)
    support = [2, 3, 16, 17, 26, 27]
    y = bench.X[:, support] @ np.concatenate([bench.coef, bench.coef[::-1]]) + bench.noise
    bench.expect(support, y=y, groups=np.arange(40) // 2)


def run_checks(solver: str | Solver, registry: Registry | None = None) -> Iterator[Outcome]:
    """Run each check that applies to a solver, and yield its outcome."""
    subject = (registry or default_registry()).solvers.create(solver)
    for check, applies in _CHECKS:
        if applies(subject.capabilities):
            fault = None
            try:
                check(subject)
            except IncompatibleSolver as error:
                if subject.label != subject.name:  # An option may narrow what the class handles.
                    continue
                fault = f"it refuses what it declares: {error}"
            except AssertionError as error:
                fault = str(error) or "an assertion failed"
            except Exception as error:
                fault = f"{type(error).__name__}: {error}"
            yield Outcome(check.__name__.strip("_").replace("_", " "), fault)


def check_solver(solver: str | Solver, registry: Registry | None = None) -> None:
    """Raise an AssertionError that lists every check that the solver fails."""
    faults = [f"{each.name}: {each.fault}" for each in run_checks(solver, registry) if each.fault]
    _require(not faults, "\n".join(faults))
