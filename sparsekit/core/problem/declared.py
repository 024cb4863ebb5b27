"""A support recovery problem: the data, and what is known about the answer."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sparsekit.core.arrays import (
    Array,
    Indices,
    as_numbers,
    check_finite,
    energy,
    frozen,
    has_text,
    is_frame,
)
from sparsekit.core.errors import InvalidProblem, did_you_mean
from sparsekit.core.matrix.base import Matrix
from sparsekit.core.matrix.forms import Prepared, UnusableShape, checked_matrix
from sparsekit.core.matrix.rows import RowTransform
from sparsekit.core.problem.amplitudes import (
    NAMED_ALPHABETS,
    AmplitudeKind,
    Amplitudes,
    checked_amplitudes,
    sign_of,
)
from sparsekit.core.problem.arguments import (
    NoiseModel,
    check_one_unit,
    check_same_rows,
    check_shapes,
    checked_choice,
    checked_coordinates,
    checked_count,
    checked_keep,
    checked_names,
    checked_size,
    checked_y,
    numbered_groups,
)
from sparsekit.core.problem.atoms import Atoms, checked_atoms
from sparsekit.core.problem.clashes import check_form, check_target, checked_k
from sparsekit.core.problem.covariances import checked_covariance, checked_weights
from sparsekit.core.problem.moments import covariance_factor, rows_for_gram
from sparsekit.core.problem.outcomes import FamilyName, outcome_fields
from sparsekit.core.problem.summary import checked_summary, rows_for_summary, summary_names

if TYPE_CHECKING:
    from sparsekit.core.tables.coding import Coding

NO_COLUMNS: Indices = frozen(np.empty(0, np.intp))


class Problem:
    """Find which entries of θ are not zero in y = Xθ + noise.

    A problem is immutable and holds no ground truth. It copies the data, except for a large X that
    is memory-mapped, of a narrow type or in compressed columns, an operator and a Dask array.

    Args:
        X: The (n, d) design, real or complex: an array, lists, a DataFrame, a sparse matrix, a
            linear operator, a Dask array, or the result of `prepare`. A DataFrame with text is read
            as `sparsekit solve` reads a table: factors become indicators, and labels and incomplete
            rows are left out.
        y: Shape (n,), or (n, L) for snapshots that share a support. Two words become 0 and 1.
        k: How many entries are not zero (how many groups, with `groups`). None if unknown.
        noise_std: The noise level of a row of weight 1. None if unknown.
        amplitudes: "any", "nonnegative", "ternary", "binary", or the non-zero values allowed.
        intercept: Whether to fit a constant offset. None leaves it to `auto`, and is False for
            other solvers.
        normalize: True makes the answer independent of each column's unit. False declares that
            the coefficients share one unit.
        weights: One per row, multiplying its squared residual.
        noise_cov: The (n, n) noise covariance, up to the factor `noise_std`².
        groups: One label per column. Columns with the same label enter the support together.
        names: One name per column. Taken from a DataFrame when not given.
        coordinates: The position of each column (or group) on a grid, shape (d,) or (d, dims).
            The support is then made of peaks, and not of the neighbours of one strong source.
        keep: Columns, by index or name, that are always fitted. They are in a result's `coef`, but
            not in its `support` or in k.
        noise_model: "gaussian", "robust" (outliers, heavy tails or uneven variance) or
            "autocorrelated". None leaves it to `auto`, and is "gaussian" for other solvers.
        family: "gaussian", "binomial" (two values, or proportions with the trials as weights) or
            "poisson" (counts). None is "gaussian", except that `auto` takes a y with exactly two
            values as binomial.
        max_residual: Use as few columns as bring the norm of each vector's (weighted) residual to
            this or below. `k` is then only an upper limit.
    """

    design: Prepared
    matrix: Matrix
    y: Array
    y_energy: float
    k: int | None
    noise_std: float | None
    amplitudes: Amplitudes
    intercept: bool | None
    normalize: bool
    weights: Array | None
    noise_cov: Array | None
    groups: Indices | None
    """Each column's group, numbered from 0 in order of first appearance."""
    names: tuple[str, ...] | None
    coordinates: Array | None
    """Shape (d, dims)."""
    atoms: Atoms | None = None
    """From `from_atoms`: gives the columns of any location."""
    keep: Indices
    noise_model: NoiseModel | None
    family: FamilyName | None = None
    row_filter: RowTransform | None = None
    """Whitens the weighted rows. The core sets it while it fits autocorrelated noise."""
    is_provisional: bool = False
    """The core sets it for a search that only starts the fit of a noise model, and may be brief."""
    max_residual: float | None
    n_measurements: int
    """How many rows the data stand for, n: those of `y`, unless `is_gram`."""
    is_gram: bool
    """Whether the rows are only a factor of the Gram matrix of [X y]."""
    n_snapshots: int
    """How many snapshots the data stand for: the columns of `y`, unless `is_covariance`."""
    is_covariance: bool
    """Whether `y` is only a factor of the sample covariance, y·yᴴ / y.shape[1]."""
    n_bands: int
    """How many dictionaries are stacked, as equal blocks of rows, in `X` and `y`."""
    remarks: tuple[str, ...] = ()
    """What building the problem showed about the data. Results repeat it."""
    coding: "Coding | None" = None
    """How X was built from a DataFrame with text."""
    rows: Indices | None = None
    """With `coding`, the positions in the DataFrame of the rows that were complete."""
    target_levels: tuple[str, ...]
    """If y held two words, or two other numbers, the one that is 0 and the one that is 1."""

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        k: int | None = None,
        noise_std: float | None = None,
        amplitudes: str | Iterable[complex] = "any",
        intercept: bool | None = None,
        normalize: bool = True,
        weights: Any = None,
        noise_cov: Any = None,
        groups: Any = None,
        names: Iterable[Any] | None = None,
        coordinates: Any = None,
        keep: Any = None,
        noise_model: str | None = None,
        family: str | None = None,
        max_residual: float | None = None,
    ) -> None:
        levels: tuple[str, ...] = ()
        if is_frame(X) and has_text(X):
            given = locals()
            from sparsekit.core.problem.frames import coded_arguments

            known = {name: given[name] for name in _SETTINGS if name != "y"}
            arguments, origin = coded_arguments(X, y, known)
            Problem.__init__(self, **arguments)
            levels = origin.pop("target_levels") or self.target_levels
            self.__dict__.update(origin, target_levels=levels)
            return
        try:
            design = checked_matrix(X)
        except UnusableShape as error:
            check_shapes(error.shape, as_numbers("y", y).shape)
            raise
        check_same_rows(design.labels, y=y, weights=weights)
        if has_text(y):
            from sparsekit.core.problem.frames import coded_target

            y, levels = coded_target(y)
        (y, y_energy), (n, d) = checked_y(y, design.shape), design.shape
        if weights is not None and noise_cov is not None:
            raise InvalidProblem("Give weights or noise_cov, not both: each describes the noise.")
        noise_model = checked_choice("noise_model", noise_model, NoiseModel)
        if noise_cov is not None and noise_model not in (None, "gaussian"):
            raise InvalidProblem(f"Give noise_cov or noise_model={noise_model!r}, not both.")
        names = design.names if names is None else names
        if names is not None:
            names = checked_names(names, d)
        if groups is not None:
            groups = numbered_groups(groups, d)
        if coordinates is not None:
            coordinates = checked_coordinates(coordinates, d, groups)
        self.__dict__.update(
            design=design,
            matrix=design.matrix,
            y=y,
            y_energy=y_energy,
            noise_std=checked_size("noise_std", noise_std),
            max_residual=checked_size("max_residual", max_residual),
            amplitudes=checked_amplitudes(amplitudes),
            intercept=None if intercept is None else bool(intercept),
            normalize=bool(normalize),
            weights=None if weights is None else checked_weights(weights, n),
            noise_cov=None if noise_cov is None else checked_covariance("noise_cov", noise_cov, n),
            groups=groups,
            names=names,
            coordinates=coordinates,
            keep=NO_COLUMNS if keep is None else checked_keep(keep, names, d),
            noise_model=noise_model,
            n_measurements=n,
            is_gram=False,
            n_snapshots=1 if y.ndim == 1 else y.shape[1],
            is_covariance=False,
            n_bands=1,
            coding=design.coding,
            target_levels=levels,
            family=checked_choice("family", family, FamilyName),
        )
        if max_residual is not None:
            check_target(self)
        if not self.is_linear:
            self.__dict__.update(outcome_fields(self))
        if not normalize:
            check_one_unit(self.column_norms)
        self.__dict__["k"] = self.check_k(k)

    @classmethod
    def from_gram(cls, XtX: Any, Xty: Any, yty: Any, n: int, **known: Any) -> Self:
        """Build a problem from XᴴX, Xᴴy, yᴴy and the number of rows, with the rows' answers.

        For L snapshots, Xᴴy is (d, L) and yᴴy is (L, L). For an intercept, form the three from
        centred data and pass n − 1, or include a column of ones and `keep` it.
        """
        n = checked_count("n", n)
        matrix = rows_for_gram(XtX, Xty, yty, n)
        design, k = Prepared(matrix, getattr(XtX, "columns", None)), known.pop("k", None)
        problem = cls(design, matrix.y, **known).derive(n_measurements=n, is_gram=True)
        return problem._with_form_checked(k)

    @classmethod
    def from_summary(cls, z: Any, R: Any, n: int, **known: Any) -> Self:
        """Build a problem from each column's marginal z-score, their correlations, and n.

        R may be rounded, singular or from other samples: how well it matches z is estimated, and
        z-scores that contradict it, as a flipped allele does, are named and left out. Coefficients
        are for a y and columns of variance 1.
        """
        n, (scores, correlations) = checked_count("n", n), checked_summary(z, R)
        k, names = known.pop("k", None), known.pop("names", None)
        names = summary_names(z, R) if names is None else names
        names = None if names is None else checked_names(names, len(scores))
        rows = rows_for_summary(scores, correlations, n, names)
        if known.get("noise_std") is None:
            known["noise_std"] = rows.noise_std
        problem = cls(rows.X, rows.y, names=names, **known)
        form = {"n_measurements": max(n - 1, len(rows.y)), "is_gram": True, "remarks": rows.notes}
        return problem.derive(**form)._with_form_checked(k)

    @classmethod
    def from_covariance(cls, X: Any, covariance: Any, n_snapshots: int, **known: Any) -> Self:
        """Build a problem from the sample covariance Y·Yᴴ / L and the snapshot count L.

        With a list of dictionaries and a list of covariances, this is `from_bands`.
        """
        n_snapshots = checked_count("n_snapshots", n_snapshots)
        covariances = as_numbers("covariance", covariance)
        if covariances.ndim == 3:
            problem = cls.from_bands(X, [covariance_factor(each) for each in covariances], **known)
        else:
            problem = cls(X, covariance_factor(covariances), **known)
        problem = problem.derive(n_snapshots=n_snapshots, is_covariance=True)
        return problem._with_form_checked(problem.k)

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
        check_finite("X", X)
        check_finite("y", y)
        stacked = cls(np.concatenate(X), np.concatenate(y), **known)
        return stacked.derive(n_bands=len(X))._with_form_checked(stacked.k)

    @classmethod
    def from_atoms(
        cls, atoms: Any, grid: Any, y: Any, *, n_snapshots: int | None = None, **known: Any
    ) -> Self:
        """Build a problem whose sources may lie anywhere. A result has their `locations`.

        Args:
            atoms: A smooth function from m locations to their columns, (n, m), or (B, n, m) for
                bands. A location may also have several adjacent columns, as a dipole does.
                `sparsekit.atoms` has ready ones.
            grid: Where the search starts, (d,) or (d, dims): a few points in the width of a peak.
                None takes `atoms.grid`.
            y: One vector, snapshots, or for bands (B, n, L).
            n_snapshots: If given, `y` is the sample covariance of that many snapshots.
            known: As for `Problem`. `k` counts sources.
        """
        checked, X = checked_atoms(atoms, grid)
        if clashes := known.keys() & {"coordinates", "groups"}:
            raise InvalidProblem(f"from_atoms sets {clashes.pop()} itself, from the grid.")
        known["coordinates"] = checked.grid
        if checked.width > 1:
            known["groups"] = np.arange(X.shape[-1]) // checked.width
        if n_snapshots is not None:
            problem = cls.from_covariance(X, y, n_snapshots, **known)
        elif X.ndim == 3:
            problem = cls.from_bands(X, np.atleast_3d(as_numbers("y", y)), **known)
        else:
            problem = cls(X, y, **known)
        return problem.derive(atoms=checked)._with_form_checked(problem.k)

    def _with_form_checked(self, k: Any) -> Self:
        """Check the declarations against this form of the data, and set k."""
        check_form(self)
        if not self.is_covariance:
            return self.derive(k=self.check_k(k))
        # The factor's coefficients are mixtures of the true ones, with other signs and sizes. All
        # that remains of an alphabet is that the coefficients share one unit.
        normalize = self.normalize and self.alphabet is None
        return self.derive(k=self.check_k(k), amplitudes="any", normalize=normalize)

    def replace(self, **changes: Any) -> Self:
        """Return a problem with some of the constructor's arguments changed, and checked again."""
        arguments: dict[str, Any] = {name: getattr(self, name) for name in _SETTINGS}
        arguments["X"] = self.design
        check_setting_names(changes, arguments)
        arguments |= changes
        k = arguments.pop("k")
        form = {name: getattr(self, name) for name in ("n_bands", "is_gram", "is_covariance")}
        form |= {"n_measurements": self.n_measurements} if self.is_gram else {}
        form |= {"n_snapshots": self.n_snapshots} if self.is_covariance else {}
        if not changes.keys() & {"X", "y"}:
            form |= {name: getattr(self, name) for name in ("coding", "rows", "target_levels")}
            form["remarks"] = self.remarks
        form |= {} if changes.keys() & {"X", "coordinates", "groups"} else {"atoms": self.atoms}
        return type(self)(**arguments).derive(**form)._with_form_checked(k)

    def derive(self, **fields: Any) -> Self:
        """Return a problem that shares all but `fields`, unchecked. Only the core calls this."""
        derived = object.__new__(type(self))
        derived.__dict__.update(self.__dict__, **fields)
        if "y" in fields:
            derived.__dict__["y_energy"] = energy(fields["y"])
        return derived

    @property
    def X(self) -> Any:
        """The design: a read-only array or, if it was given so, a sparse matrix."""
        return self.matrix.source

    @property
    def column_norms(self) -> Array:
        """The Euclidean norm of each column."""
        return self.matrix.norms

    @property
    def n_features(self) -> int:
        """The number of columns, d."""
        return self.matrix.shape[1]

    @property
    def n_candidates(self) -> int:
        """What k counts out of: the groups, or else the columns, apart from those kept."""
        if self.groups is None:
            return self.n_features - len(self.keep)
        if len(self.keep):
            return len(np.unique(np.delete(self.groups, self.keep)))
        return int(self.groups.max(initial=-1)) + 1

    @property
    def is_complex(self) -> bool:
        """Whether X, y or the alphabet is complex."""
        if self.matrix.dtype.kind == "c" or self.y.dtype.kind == "c":
            return True
        return isinstance(self.amplitudes[0], complex)

    @property
    def is_joint(self) -> bool:
        """Whether several vectors share the support."""
        return self.y.ndim == 2 or self.n_bands > 1

    @property
    def has_own_rows(self) -> bool:
        """Whether each row is one measurement, and not a factor's or one of several bands'."""
        return not (self.is_gram or self.is_covariance or self.n_bands > 1)

    @property
    def is_least_squares(self) -> bool:
        """Whether nothing that is declared rules out Gaussian noise."""
        return self.is_linear and self.noise_model in (None, "gaussian")

    @property
    def is_linear(self) -> bool:
        """Whether y is Xθ plus noise, and not a binomial or Poisson outcome."""
        return self.family in (None, "gaussian")

    @property
    def snapshots(self) -> Array:
        """`y` with one column per snapshot, also when there is only one."""
        return self.y[:, None] if self.y.ndim == 1 else self.y

    @property
    def bands(self) -> list[tuple[Array, Array]]:
        """The (X, snapshots) of each band; one pair for an ordinary problem."""
        blocks = np.split(self.matrix.dense(), self.n_bands), np.split(self.snapshots, self.n_bands)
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
        return sign_of(self.amplitudes)

    def check_k(self, k: Any) -> int | None:
        """Return `k` as an integer, or say which bound of this problem it breaks."""
        return checked_k(self, k)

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


_SETTINGS = ("y", *Problem.__init__.__kwdefaults__)  # type: ignore[misc]


def check_setting_names(changes: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a misspelt name."""
    for name in set(changes) - set(known):
        raise InvalidProblem(f"A problem has no setting {name!r}.{did_you_mean(name, known)}")


def checked_problem(problem: object) -> Problem:
    """Return a `Problem`, and refuse anything else."""
    if not isinstance(problem, Problem):
        raise InvalidProblem(f"Expected sparsekit.Problem(X, y), not {type(problem).__name__}.")
    return problem
