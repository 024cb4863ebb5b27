"""Where the parts of a problem are to be found, in the user's words."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sparsekit.core.errors import InvalidOption
from sparsekit.io.formats.dialect import Dialect

_NEED_ROWS = (
    "y_file",
    "factor",
    "transpose",
    "transform",
    "covariance",
    "weights",
    "noise_cov",
    "names",
)


@dataclass(frozen=True, kw_only=True)
class Request:
    """Each field is the option of `sparsekit solve` that has its name."""

    file: str
    y_file: str | None = None
    target: Sequence[str] = ()
    exclude: Sequence[str] = ()
    features: Sequence[str] = ()
    factor: Sequence[str] = ()
    keep: Sequence[str] = ()
    transpose: bool = False
    by_position: bool = False
    transform: str | None = None
    covariance: str | None = None
    ld: str | None = None
    samples: int | None = None
    weights: str | None = None
    noise_cov: str | None = None
    groups: str | None = None
    group: Sequence[str] = ()
    coordinates: str | None = None
    names: str | None = None
    dialect: Dialect = field(default_factory=Dialect)

    def __post_init__(self) -> None:
        if self.covariance and (self.y_file or self.target or self.transform):
            raise InvalidOption(
                "--covariance stands in for y, so it goes without Y_FILE, --target and --transform."
            )
        if self.samples and not self.ld:
            raise InvalidOption("--samples is the size of a study, and goes with --ld.")
        for name in _NEED_ROWS if self.ld else ():
            if getattr(self, name):
                option = "Y_FILE" if name == "y_file" else f"--{name.replace('_', '-')}"
                raise InvalidOption(f"With --ld, FILE holds z-scores, so {option} does not apply.")
        if self.groups and self.group:
            raise InvalidOption("Give --groups or --group, not both.")
