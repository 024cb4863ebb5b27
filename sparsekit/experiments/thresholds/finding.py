"""`threshold`: the measurements, snapshots or SNR that a solver needs, or the k it manages."""

from collections.abc import Callable, Iterable
from numbers import Real

from sparsekit.core.errors import InvalidOption
from sparsekit.core.generators import Design, Noise, Signal
from sparsekit.experiments.plan.axes import (
    MEASUREMENTS,
    SNAPSHOTS,
    SNR,
    SPARSITY,
    Values,
)
from sparsekit.experiments.plan.settings import Solvers, gather, make_plan, whole_number
from sparsekit.experiments.plan.varying import Vary
from sparsekit.experiments.run.runner import open_pool, run_tasks
from sparsekit.experiments.thresholds.ranges import plan_searches
from sparsekit.experiments.thresholds.results import Thresholds
from sparsekit.experiments.thresholds.search import SMALLEST_ROUND
from sparsekit.registry import Registry, default_registry

_SEARCHABLE = {axis.option: axis for axis in (MEASUREMENTS, SNAPSHOTS, SPARSITY, SNR)}


def threshold(
    solvers: Solvers | None = None,
    *,
    find: str = "measurements",
    rate: float = 0.9,
    precision: float = 0.03,
    max_trials: int = 2000,
    features: Values | None = None,
    measurements: Values | None = None,
    sparsity: Values | None = None,
    noise: Values | None = None,
    snapshots: Values | None = None,
    snr: Values | None = None,
    vary: Vary | None = None,
    design: str | Design | None = None,
    signal: str | Signal | None = None,
    noise_kind: str | Noise | None = None,
    seed: int | None = None,
    hide: str | Iterable[str] | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    registry: Registry | None = None,
    progress: Callable[[Thresholds], object] | None = None,
) -> Thresholds:
    """Find the fewest measurements or snapshots, lowest SNR or largest k for a success rate.

    The values of the axis named by `find` are the range to search; a wide one is chosen if there
    are none. Several values on another axis give one search each. The rate must rise along the
    range (fall, for k). Arguments not listed here are those of `compare`.

    Args:
        find: "measurements", "snapshots", "sparsity" or "snr".
        rate: The share of exact recoveries to reach.
        precision: Stop when the 95% interval is within this share of the answer on either side,
            or is down to two neighbouring values. Of an SNR it is a share of the amplitude ratio.
        max_trials: The most solves in one search.
    """
    given = gather(locals())
    if find not in _SEARCHABLE:
        raise InvalidOption(f"find takes {', '.join(_SEARCHABLE)}, not {find!r}.")
    for name, share in (("rate", rate), ("precision", precision)):
        if not isinstance(share, Real) or not 0.001 <= float(share) <= 0.999:
            raise InvalidOption(f"{name} must be between 0.001 and 0.999, not {share!r}.")
    whole_number("max_trials", max_trials, least=SMALLEST_ROUND)
    plan = make_plan(given | {find: 1, "trials": 1}, registry or default_registry())
    searches, skips = plan_searches(plan, _SEARCHABLE[find], given.get(find), rate)
    result = Thresholds(plan, searches, skips)
    with open_pool(jobs, scheduler) as pool:
        while any((rounds := {each: each.next_tasks(max_trials) for each in searches}).values()):
            tasks = [task for each in rounds.values() for task in each]
            batches = run_tasks(plan, tasks, len(tasks), pool, n_later=3 * len(tasks))
            records = {record[:3]: record for batch in batches for record in batch}
            for record in records.values():
                result.trials.add(record)
            for search, own in rounds.items():
                if learnt := [records[t.cell, t.trial, search.entrant.label] for t in own]:
                    search.learn(learnt, precision)
            if progress is not None:
                progress(result)
    return result
