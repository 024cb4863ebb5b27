"""Random designs and signals."""

import sparsekit as sk
from sparsekit_builtin.generators import designs, signals

DESIGNS: list[type[sk.Design]] = [
    designs.Gaussian,
    designs.Toeplitz,
    designs.Bernoulli,
]
SIGNALS: list[type[sk.Signal]] = [
    signals.Ternary,
    signals.Binary,
    signals.Gaussian,
    signals.Uniform,
    signals.Nonnegative,
]
