"""A support recovery problem: the data, and what is known about the answer."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, Self, cast

import numpy as np

from sparsekit.core.arrays import (
    LARGEST,
    Array,
    Indices,
    as_numbers,
    check_finite,
    checked_column_norms,
    energy,
    frozen,
)
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.whitening import checked_covariance, checked_weights, covariance_factor
from sparsekit.core.problem.amplitudes import (
    NAMED_ALPHABETS,
    AmplitudeKind,
    Amplitudes,
    checked_amplitudes,
)
from sparsekit.core.problem.arguments import (
    check_one_unit,
    check_same_rows,
    check_shapes,
    checked_coordinates,
    checked_names,
    checked_noise,
    numbered_groups,
)


class Problem:
    """Find which entries of θ are not zero in y = Xθ + noise.

    A problem is immutable, keeps its own copy of the data, and holds no ground truth.

    Args:
        X: The (n, d) design, real or complex: an array, lists, a DataFrame or a sparse matrix.
        y: Shape (n,), or (n, L) for snapshots that share a support.
        k: How many entries are not zero (how many groups, with `groups`). None if unknown.
        noise_std: The noise level of a row of weight 1. None if unknown.
        amplitudes: "any", "nonnegative", "ternary", "binary", or the non-zero values allowed.
        intercept: Also fit a constant offset.
        normalize: True makes the answer independent of each column's unit. False declares that
            the coefficients share one unit.
        weights: One per row, multiplying its squared residual.
        noise_cov: The (n, n) noise covariance, up to the factor `noise_std`².
        groups: One label per column. Columns with the same label enter the support together.
        names: One name per column. Taken from a DataFrame when not given.
        coordinates: The position of each column (or group) on a grid, shape (d,) or (d, dims).
            The support is then made of peaks, and not of the neighbours of one strong source.
    """

    X: Array
    y: Array
    k: int | None
    noise_std: float | None
    amplitudes: Amplitudes
    intercept: bool
    normalize: bool
    weights: Array | None
    noise_cov: Array | None
    groups: Indices | None
    """Each column's group, numbered from 0 in order of first appearance."""
    names: tuple[str, ...] | None
    coordinates: Array | None
    """Shape (d, dims)."""
    column_norms: Array
    n_snapshots: int
    """How many snapshots the data stand for: the columns of `y`, unless `is_covariance`."""
    is_covariance: bool
    """Whether `y` is only a factor of the sample covariance, y·yᴴ / y.shape[1]."""
    n_bands: int
    """How many dictionaries are stacked, as equal blocks of rows, in `X` and `y`."""

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        k: int | None = None,
        noise_std: float | None = None,
        amplitudes: str | Iterable[complex] = "any",
        intercept: bool = False,
        normalize: bool = True,
        weights: Any = None,
        noise_cov: Any = None,
        groups: Any = None,
        names: Iterable[Any] | None = None,
        coordinates: Any = None,
    ) -> None:
        if names is None:
            names = getattr(X, "columns", None)
        check_same_rows(X, y)
        X, y = as_numbers("X", X), as_numbers("y", y)
        check_shapes(X, y)
        if y.ndim == 2 and y.shape[1] == 1:
            y = y[:, 0]
        if y.ndim == 2 or not LARGEST**-2 < energy(y) < LARGEST**2:
            checked_column_norms("y", y)
        if weights is not None and noise_cov is not None:
            raise InvalidProblem("Give weights or noise_cov, not both: each describes the noise.")
        n, d = X.shape
        if groups is not None:
            groups = numbered_groups(groups, d)
        if coordinates is not None:
            coordinates = checked_coordinates(coordinates, d, groups)
        self.__dict__.update(
            X=X,
            y=y,
            column_norms=frozen(checked_column_norms("X", X)),
            noise_std=checked_noise(noise_std),
            amplitudes=checked_amplitudes(amplitudes),
            intercept=bool(intercept),
            normalize=bool(normalize),
            weights=None if weights is None else checked_weights(weights, n),
            noise_cov=None if noise_cov is None else checked_covariance("noise_cov", noise_cov, n),
            groups=groups,
            names=None if names is None else checked_names(names, d),
            coordinates=coordinates,
            n_snapshots=1 if y.ndim == 1 else y.shape[1],
            is_covariance=False,
            n_bands=1,
        )
        if not normalize:
            check_one_unit(self.column_norms)
        self.__dict__["k"] = self.check_k(k)

    @classmethod
    def from_covariance(cls, X: Any, covariance: Any, n_snapshots: int, **known: Any) -> Self:
        """Build a problem from the sample covariance Y·Yᴴ / L and the snapshot count L.

        With a list of dictionaries and a list of covariances, this is `from_bands`.
        """
        if not isinstance(n_snapshots, int | np.integer) or n_snapshots < 1:
            raise InvalidProblem(f"n_snapshots is {n_snapshots!r}; it must be a positive integer.")
        if known.get("intercept"):
            raise InvalidProblem("An intercept cannot be fitted from a covariance.")
        covariances = as_numbers("covariance", covariance)
        if covariances.ndim == 3:
            problem = cls.from_bands(X, [covariance_factor(each) for each in covariances], **known)
        else:
            problem = cls(X, covariance_factor(covariances), **known)
        # The factor's coefficients are mixtures of the true ones, with other signs and sizes. All
        # that remains of an alphabet is that the coefficients share one unit.
        return problem.replace(
            n_snapshots=int(n_snapshots),
            is_covariance=True,
            amplitudes="any",
            normalize=problem.normalize and problem.alphabet is None,
        )

    @classmethod
    def from_bands(cls, X: Any, y: Any, **known: Any) -> Self:
        """Build a problem whose B dictionaries (B, n, d) and data (B, n, L) share one support.

        The bands are, for example, the frequencies of a wideband recording. Each has its own
        coefficients, so a result's `coef` has shape (B, d, L).
        """
        X, y = as_numbers("X", X), as_numbers("y", y)
        if X.ndim != 3 or y.ndim != 3 or X.shape[:2] != y.shape[:2] or not X.size or not y.size:
            raise InvalidProblem(
                "Bands need X of shape (bands, n, d) and y of shape (bands, n, L), "
                f"but X has shape {X.shape} and y has shape {y.shape}."
            )
        for setting in ("intercept", "weights", "noise_cov"):
            if known.get(setting) is not None and known[setting] is not False:
                raise InvalidProblem(f"{setting} cannot be used with bands. Whiten each band.")
        check_finite("X", X)
        check_finite("y", y)
        stacked = cls(np.concatenate(X), np.concatenate(y), **known)
        return stacked.replace(n_bands=len(X))

    def replace(self, **changes: Any) -> Self:
        """Return a problem that shares this one's arrays, apart from `changes`.

        Nothing is checked: this is how solvers and the core derive sub-problems cheaply.
        """
        derived = object.__new__(type(self))
        derived.__dict__.update(self.__dict__, **changes)
        return derived

    @property
    def n_measurements(self) -> int:
        """The number of rows, n."""
        return len(self.X)

    @property
    def n_features(self) -> int:
        """The number of columns, d."""
        return int(self.X.shape[1])

    @property
    def n_candidates(self) -> int:
        """What k counts out of: the groups, or else the columns."""
        return self.n_features if self.groups is None else int(self.groups.max()) + 1

    @property
    def is_complex(self) -> bool:
        """Whether X, y or the alphabet is complex."""
        if self.X.dtype.kind == "c" or self.y.dtype.kind == "c":
            return True
        return isinstance(self.amplitudes[0], complex)

    @property
    def is_joint(self) -> bool:
        """Whether several vectors share the support."""
        return self.y.ndim == 2 or self.n_bands > 1

    @property
    def snapshots(self) -> Array:
        """`y` with one column per snapshot, also when there is only one."""
        return self.y[:, None] if self.y.ndim == 1 else self.y

    @property
    def bands(self) -> list[tuple[Array, Array]]:
        """The (X, snapshots) of each band; one pair for an ordinary problem."""
        blocks = np.split(self.X, self.n_bands), np.split(self.snapshots, self.n_bands)
        return list(zip(*blocks, strict=True))

    @property
    def alphabet(self) -> Array | None:
        """The non-zero values allowed, or None when amplitudes are continuous."""
        if not isinstance(self.amplitudes, str):
            return np.array(self.amplitudes)
        values = NAMED_ALPHABETS.get(self.amplitudes)
        return None if values is None else np.array(values)

    @property
    def amplitude_kind(self) -> AmplitudeKind:
        """`amplitudes`, with every finite set of values called "alphabet"."""
        if self.amplitudes == "any":
            return "any"
        return "nonnegative" if self.amplitudes == "nonnegative" else "alphabet"

    @property
    def sign(self) -> float:
        """±1 when every amplitude is real and has that sign, and otherwise 0."""
        if isinstance(self.amplitudes, str):
            return float(self.amplitudes in ("nonnegative", "binary"))
        signs = {0.0 if value.imag else float(np.sign(value.real)) for value in self.amplitudes}
        return signs.pop() if len(signs) == 1 else 0.0

    def check_k(self, k: Any) -> int | None:
        """Return `k` as an integer, or say which bound of this problem it breaks."""
        if k is None:
            return None
        if isinstance(k, bool) or not isinstance(k, Real) or k % 1:
            raise InvalidProblem(f"k is {k!r}; it must be a whole number.")
        count = int(cast(float, k))
        if count < 0:
            raise InvalidProblem(f"k is {count}; it cannot be negative.")
        if count > self.n_candidates:
            what = "columns" if self.groups is None else "groups"
            raise InvalidProblem(f"k is {count}, above the number of {what}, {self.n_candidates}.")
        if count > self.n_measurements and not self.is_joint and self.amplitudes == "any":
            raise InvalidProblem(
                f"k is {count}, above the number of rows, {self.n_measurements}: one vector with "
                "free amplitudes cannot determine that many. Declare amplitudes, or add snapshots."
            )
        return count

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Problem is immutable; build a new one to change {name}.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            self.__dict__[name] = frozen(value) if isinstance(value, np.ndarray) else value

    def __repr__(self) -> str:
        return (
            f"Problem(n_measurements={self.n_measurements}, n_features={self.n_features}, "
            f"n_snapshots={self.n_snapshots}, k={self.k}, noise_std={self.noise_std}, "
            f"amplitudes={self.amplitudes!r})"
        )
