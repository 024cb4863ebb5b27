"""Random designs and signals."""

import sparsekit as sk
from sparsekit_builtin.generators import designs, file, sensing, signals

DESIGNS: list[type[sk.Design]] = [
    designs.Gaussian,
    designs.Toeplitz,
    designs.Bernoulli,
    sensing.ComplexGaussian,
    sensing.PartialDCT,
    sensing.ULA,
    file.File,
]
SIGNALS: list[type[sk.Signal]] = [
    signals.Ternary,
    signals.Binary,
    signals.Gaussian,
    signals.Uniform,
    signals.Nonnegative,
]
