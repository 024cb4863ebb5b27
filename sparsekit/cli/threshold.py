"""`sparsekit threshold`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sparsekit.cli import sweep_options as shared
from sparsekit.cli.console import note
from sparsekit.cli.interrupt import INTERRUPTED

if TYPE_CHECKING:
    from sparsekit.experiments.thresholds.results import Thresholds


class Find(StrEnum):
    """The values of `--find`."""

    MEASUREMENTS = "measurements"
    SNAPSHOTS = "snapshots"
    SPARSITY = "sparsity"
    SNR = "snr"


def threshold(
    solvers: shared.Solvers = None,
    find: Annotated[
        Find, typer.Option(help="What to search for. Its own option, if given, is the range.")
    ] = Find.MEASUREMENTS,
    rate: Annotated[float, typer.Option(help="The share of exact recoveries to reach.")] = 0.9,
    precision: Annotated[
        float, typer.Option(help="Stop when the 95% interval is within this share of the answer.")
    ] = 0.03,
    max_trials: Annotated[int, typer.Option(help="The most solves in one search.")] = 2000,
    features: shared.Features = None,
    measurements: Annotated[
        str | None, shared.problem("The rows, n.", "a wide range if searched for, else 35:60:5")
    ] = None,
    sparsity: shared.Sparsity = None,
    noise: shared.Noise = None,
    snapshots: shared.Snapshots = None,
    snr: shared.Snr = None,
    vary: shared.Vary = None,
    design: shared.Design = None,
    signal: shared.Signal = None,
    noise_kind: shared.NoiseKind = None,
    seed: shared.Seed = None,
    hide: shared.Hide = None,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    timeout: shared.Timeout = None,
    output_format: shared.OutputFormat = shared.Format.TABLE,
) -> None:
    """Find the fewest measurements or snapshots, lowest SNR or largest k for a success rate.

    Trials go where they tell the most, not on a grid. VALUES are 40, 40,50 or 40:60:5.
    """
    options: dict[str, Any] = {**locals(), "find": find.value}
    del options["output_format"]

    from sparsekit.cli.sweep_live import live_display
    from sparsekit.cli.sweep_output import rendered, show
    from sparsekit.experiments.thresholds import finding

    latest: list[Thresholds] = []

    def progress(result: "Thresholds") -> None:
        latest[:] = [result]
        draw(lambda: rendered(result.table()))

    try:
        with live_display() as draw:
            finding.threshold(**options, progress=progress)
    except KeyboardInterrupt:
        show(latest, output_format)
        note("Stopped before the searches were done.")
        raise typer.Exit(INTERRUPTED) from None
    show(latest, output_format)
