"""Random designs, signals and noises."""

import sparsekit as sk
from sparsekit_builtin.generators import designs, fast, file, noises, outcomes, sensing, signals

DESIGNS: list[type[sk.Design]] = [
    designs.Gaussian,
    designs.Toeplitz,
    designs.Bernoulli,
    designs.TimeSeries,
    sensing.ComplexGaussian,
    sensing.PartialDCT,
    sensing.ULA,
    fast.PartialTransform,
    fast.Convolution,
    file.File,
]
SIGNALS: list[type[sk.Signal]] = [
    signals.Ternary,
    signals.Binary,
    signals.Gaussian,
    signals.Uniform,
    signals.Nonnegative,
]
NOISES: list[type[sk.Noise]] = [
    noises.Gaussian,
    noises.HeavyTailed,
    noises.Contaminated,
    noises.Autocorrelated,
    outcomes.Binomial,
    outcomes.Poisson,
    outcomes.OneBit,
]
