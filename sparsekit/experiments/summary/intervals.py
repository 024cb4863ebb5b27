"""95% intervals for rates, and for differences of rates on the same instances."""

import math

Z = 1.959963984540054


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Return Wilson's score interval, which stays honest at rates of 0 and 1."""
    centre = successes + Z**2 / 2
    half = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4)
    low = (centre - half) / (trials + Z**2) if successes else 0.0
    high = (centre + half) / (trials + Z**2) if successes < trials else 1.0
    return low, high


def paired(wins: int, losses: int, trials: int) -> tuple[float, float]:
    """Return Bonett and Price's interval for (wins − losses) / trials.

    It is the Wald interval after adding one win and one loss. Trials on which two solvers agree
    add no variance, so it is narrower than their separate intervals suggest.
    """
    win, loss = (wins + 1) / (trials + 2), (losses + 1) / (trials + 2)
    half = Z * math.sqrt((win + loss - (win - loss) ** 2) / (trials + 2))
    return max(-1.0, win - loss - half), min(1.0, win - loss + half)
