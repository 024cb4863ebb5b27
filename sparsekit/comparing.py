"""`compare` and `load_runs`: experiments joined to their plots."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sparsekit.core.errors import InvalidOption
from sparsekit.core.generators import Design, Noise, Signal
from sparsekit.experiments.plan.axes import Values
from sparsekit.experiments.plan.metrics import Metrics
from sparsekit.experiments.plan.settings import Solvers, gather, make_plan
from sparsekit.experiments.plan.varying import Vary
from sparsekit.experiments.run.runner import open_pool
from sparsekit.experiments.runs import sum_runs
from sparsekit.experiments.summary.totals import Totals
from sparsekit.experiments.sweep import run_plan
from sparsekit.registry import Registry, default_registry

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Totals):
    """How each solver did in each cell of a sweep. Iterating over it gives `rows`."""

    def plot(
        self,
        path: str | Path | None = None,
        *,
        metric: str | None = None,
        curves: bool = False,
        force: bool = False,
    ) -> "Figure":
        """Draw a metric, and save it to `path`. Two swept axes give heat maps, or `curves`."""
        from sparsekit.plotting.style import save
        from sparsekit.plotting.sweep import sweep_figure

        figure = sweep_figure([self.sheet(metric)], curves=curves)
        if path is not None:
            save(figure, path, force=force)
        return figure


def compare(
    solvers: Solvers | None = None,
    *,
    features: Values | None = None,
    measurements: Values | None = None,
    sparsity: Values | None = None,
    noise: Values | None = None,
    snapshots: Values | None = None,
    snr: Values | None = None,
    delta: Values | None = None,
    rho: Values | None = None,
    vary: Vary | None = None,
    design: str | Design | None = None,
    signal: str | Signal | None = None,
    noise_kind: str | Noise | None = None,
    trials: int | None = None,
    seed: int | None = None,
    hide: str | Iterable[str] | None = None,
    refit: bool | None = None,
    metric: Metrics | None = None,
    timeout: float | None = None,
    plan: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    plot: str | Path | None = None,
    curves: bool = False,
    force: bool = False,
    registry: Registry | None = None,
    progress: Callable[[Comparison], object] | None = None,
) -> Comparison:
    """Measure how often each solver finds the exact support of the same planted problems.

    Each axis takes a number, a sequence, or text such as "40:60:5" or "16:256:x2". The numbers
    depend on the seed alone: not on the workers, nor on which other solvers and cells run.

    Args:
        solvers: Names with options, as in "rls:n_subsets=50,omp", or a list of names and `Solver`s.
        features: The columns, d. By default 64.
        measurements: The rows, n. By default 35 to 60 in steps of 5.
        sparsity: The true columns, k. By default 30.
        noise: The standard deviation of the noise. By default 0.5.
        snapshots: The vectors that share a support, L. By default 1.
        snr: In place of `noise`: the mean square of Xθ over the squared noise level, in dB.
        delta: In place of `measurements`: n/d.
        rho: In place of `sparsity`: k/n.
        vary: Axes over options, as in {"design.rho": [0, 0.5], "rls.n_subsets": "1:64:x2"}.
        design: By default "gaussian".
        signal: By default "ternary".
        noise_kind: By default "gaussian".
        trials: Instances per cell. By default 200.
        seed: By default 0.
        hide: What solvers are not told: "k", "noise" or both.
        refit: By default errors are those of a refit on the support. False keeps the solvers'
            own coefficients.
        metric: What plots and tables show: names such as "error-db" or "stats.iterations",
            `Metric`s, or functions of the `Result` and the true `Instance`.
        timeout: The seconds after which a solve is ended and counts as a failure.
        plan: A TOML file with any of the settings above. Arguments override it.
        jobs: The most worker processes to use; by default, one per core. 0 solves in this process.
        scheduler: The address of a Dask scheduler, to use instead of local workers.
        out: A run file that records every trial. What it already holds is not computed again.
        plot: An image file to draw the result in.
        curves: Plot curves, also when two swept axes would give heat maps.
        force: Allow `plot` to replace a file.
        registry: Where names are looked up; by default, among the installed plugins.
        progress: Called with the unfinished comparison a few times a second.
    """
    checked = make_plan(gather(locals()), registry or default_registry())
    if plot is not None:
        from sparsekit.plotting.sweep import check_plot

        check_plot(plot, checked, curves=curves, force=force)
    with open_pool(jobs, scheduler) as pool:
        comparison = run_plan(checked, pool, Comparison, out=out, progress=progress)
    if plot is not None:
        try:
            comparison.plot(plot, curves=curves, force=force)
        except InvalidOption as error:  # Such as a stat that none reported: keep the result.
            warnings.warn(f"{plot} was not drawn. {error}", stacklevel=2)
    return comparison


def load_runs(*paths: str | Path, solvers: Sequence[str] | None = None) -> list[Comparison]:
    """Sum up run files. No plugin is needed, and a file may still be growing.

    Files of one experiment make one comparison, in which a trial that several of them hold counts
    once. `solvers` keeps only those labels.
    """
    return sum_runs(Comparison, paths, solvers)
