"""Where the parts of a problem are to be found, in the user's words."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sparsekit.core.errors import InvalidOption
from sparsekit.io.formats.dialect import Dialect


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
        if self.groups and self.group:
            raise InvalidOption("Give --groups or --group, not both.")
