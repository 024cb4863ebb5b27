"""Ready atoms for `Problem.from_atoms`: tones, delays and sensor arrays.

Each is called with locations and returns their columns. Each also has a `grid` that covers every
location that it can tell apart, which `from_atoms` uses when it is given None.
"""

import math
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, as_numbers, check_finite, check_size
from sparsekit.core.errors import InvalidProblem

__all__ = ["Delays", "SensorArray", "Tones"]

_OVERSAMPLING = 4  # Grid points in the width of one peak.
_LARGE = 2**18  # Samples times bins. Past this, half as many points save time and memory.
_COARSEST_ANGLE = 10.0  # Degrees.


class Tones:
    """Sinusoids exp(2πi·f·t). A location is a frequency f, in cycles per unit of time.

    Args:
        times: When each sample was taken, evenly or not. A count n means 0, 1, ..., n − 1.
        real: For a real signal. Each tone then has two columns, a cosine and a sine.
    """

    label = "frequency"

    def __init__(self, times: Any, *, real: bool = False) -> None:
        self.times, self.real = _axis("times", times), real

    def __call__(self, frequencies: Any) -> Array:
        """Return the columns of these frequencies."""
        tones = _phasors(np.outer(self.times, frequencies))
        return np.asarray(tones.view(float) if self.real else tones)

    @property
    def grid(self) -> Array:
        """From minus to plus half of the sampling rate, or for a real signal the positive half."""
        grid = _one_period(self.times)
        half = len(grid) // 2
        return grid[1:half] if self.real else np.asarray(grid - grid[half])


class Delays:
    """Paths exp(−2πi·f·τ) through a channel. A location is a delay τ.

    Args:
        frequencies: Those of the pilots. Delays are in the inverse of their unit.
    """

    label = "delay"

    def __init__(self, frequencies: Any) -> None:
        self.frequencies = _axis("frequencies", frequencies)

    def __call__(self, delays: Any) -> Array:
        """Return the columns of these delays."""
        return _phasors(np.outer(-self.frequencies, delays))

    @property
    def grid(self) -> Array:
        """From 0 to the inverse of the pilots' spacing."""
        return _one_period(self.frequencies)


class SensorArray:
    """Plane waves exp(2πi·p·u/λ) at sensors p, from the direction u. Angles are in degrees.

    | Shape of `positions` | A location |
    |---|---|
    | (n,) | The angle from broadside, positive towards larger positions |
    | (n, 2) | The azimuth in their plane, from the first axis towards the second |
    | (n, 3) | That azimuth, and the elevation towards the third axis |

    Args:
        positions: Where the sensors are, in the unit of `wavelength`.
        wavelength: λ, or one for each band of a wideband recording.
    """

    def __init__(self, positions: Any, wavelength: Any = 1.0) -> None:
        places, self.wavelength = _real("positions", positions), _real("wavelength", wavelength)
        if places.ndim not in (1, 2) or places.size > 3 * len(places):
            raise InvalidProblem(
                f"positions has shape {places.shape}; it needs a row of 1 to 3 numbers per sensor."
            )
        if not places.size or not np.ptp(places, axis=0).any():
            raise InvalidProblem("positions needs sensors in at least two different places.")
        if self.wavelength.ndim > 1 or not self.wavelength.size or self.wavelength.min() <= 0:
            raise InvalidProblem("wavelength must be a positive number, or one for each band.")
        self.positions = places.reshape(len(places), -1)
        self.label = ("angle", "azimuth", "azimuth, elevation")[self.positions.shape[1] - 1]

    def __call__(self, angles: Any) -> Array:
        """Return the columns of these directions. An elevation that is left out is 0."""
        radians = np.atleast_2d(np.radians(angles).T)
        if (dims := self.positions.shape[1]) == 1:
            directions = np.sin(radians[:1])
        else:
            azimuth, elevation = radians[0], radians[1] if len(radians) > 1 else 0 * radians[0]
            level = np.cos(elevation)
            directions = np.array(
                [np.cos(azimuth) * level, np.sin(azimuth) * level, np.sin(elevation)][:dims]
            )
        paths = self.positions @ directions
        return _phasors(paths / self.wavelength[..., None, None])

    @property
    def grid(self) -> Array:
        """All directions; for sensors that lie in a horizontal plane, those above it."""
        extent = np.ptp(self.positions, axis=0)
        beamwidth = math.degrees(self.wavelength.min() / float(np.linalg.norm(extent)))
        count = math.ceil(90 / min(beamwidth / _OVERSAMPLING, _COARSEST_ANGLE))
        check_size("The grid", (len(self.positions), 4 * count * (count if len(extent) > 2 else 1)))
        # Centres of cells, since at a pole or along a line the atoms do not change with the angle.
        elevations = (np.arange(-count, count) + 0.5) * 90 / count
        azimuths = np.arange(4 * count) * 90 / count
        if len(extent) < 3:
            return elevations if len(extent) == 1 else azimuths
        mesh = np.meshgrid(azimuths, elevations if extent[2] else elevations[count:])
        return np.column_stack([each.ravel() for each in mesh])


def _phasors(cycles: Array) -> Array:
    phasors = 2j * np.pi * cycles
    return np.asarray(np.exp(phasors, out=phasors))


def _real(name: str, values: Any) -> Array:
    numbers = as_numbers(name, values)
    check_finite(name, numbers)
    if numbers.dtype.kind == "c":
        raise InvalidProblem(f"{name} must be real.")
    return numbers


def _axis(name: str, values: Any) -> Array:
    if isinstance(values, int | np.integer):
        check_size(name, (count := int(values),))
        values = np.arange(count)
    numbers = _real(name, values)
    if numbers.size != max(numbers.shape, default=0) or len(np.unique(numbers)) < 2:
        raise InvalidProblem(
            f"{name} must be a count, or a list of at least two different numbers."
        )
    return numbers.ravel()


def _one_period(samples: Array) -> Array:
    """Return a grid from 0 to the inverse of the samples' spacing.

    That is the step of their lattice if they lie on one, and otherwise their median gap.
    """
    gaps = np.diff(np.unique(samples))
    multiples = gaps / gaps.min()
    is_lattice = np.abs(multiples - multiples.round()).max() < 0.01
    spacing = gaps.sum() / multiples.round().sum() if is_lattice else np.median(gaps)
    bins = round(gaps.sum() / spacing) + 1
    count = bins * (_OVERSAMPLING if bins * len(samples) <= _LARGE else _OVERSAMPLING // 2)
    check_size("The grid", (len(samples), count))
    return np.asarray(np.arange(count) / (count * spacing))
