"""Why a solver stopped."""

from enum import StrEnum


class Status(StrEnum):
    """Why a solver stopped. No status says that the support is the true one."""

    FINISHED = "finished"
    CONVERGED = "converged"
    EXACT_FIT = "exact fit"
    OPTIMAL = "proven optimal"
    NOTHING_TO_FIT = "nothing to fit"
    STALLED = "stalled"
    ITERATION_LIMIT = "iteration limit"
    TIME_LIMIT = "time limit"
    INTERRUPTED = "interrupted"
    MISFIT = "model does not fit"
    TARGET_MISSED = "residual above target"

    @property
    def message(self) -> str:
        """What the status means, and what to try next."""
        return _MESSAGES[self]


_MESSAGES = {
    Status.FINISHED: "The method ran all of its steps.",
    Status.CONVERGED: "The method met its stopping rule.",
    Status.EXACT_FIT: "The chosen columns explain y to rounding error.",
    Status.OPTIMAL: "No other support of this size fits better.",
    Status.NOTHING_TO_FIT: "No column is needed, or none can improve the fit.",
    Status.STALLED: "The solver found fewer than k columns that improve the fit.",
    Status.ITERATION_LIMIT: "This is the best answer so far. More work may improve it.",
    Status.TIME_LIMIT: "This is the best answer so far. More time may improve it.",
    Status.TARGET_MISSED: "No support was found that meets max_residual. This is the best fit.",
    Status.INTERRUPTED: "Ctrl-C stopped the solver. This is its best answer until then.",
    Status.MISFIT: (
        "These columns fit far better without the constraint on the amplitudes, so either that or "
        "the support is wrong."
    ),
}
