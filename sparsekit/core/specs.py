"""The text form of a solver, design or signal: "rls:n_subsets=50:vote=false"."""

import re

from sparsekit.core.errors import InvalidOption

# A separator counts only before "option=", so a value may hold a colon: path=data.mat:A
_BEFORE_OPTION = re.compile(r"[:,]\s*(?=[\w-]+\s*=)")


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split a spec into its name and its options, which are still text."""
    name, *assignments = _BEFORE_OPTION.split(spec.strip())
    if ":" in name or "=" in name:
        raise InvalidOption(f"Cannot read {spec!r}. Write options as name:option=value.")
    settings: dict[str, str] = {}
    for assignment in assignments:
        option, _, value = assignment.partition("=")
        option = option.strip().replace("-", "_")
        if option in settings:
            raise InvalidOption(f"{spec!r} sets {option} twice.")
        settings[option] = value.strip()
    return name.strip(), settings


def split_specs(text: str) -> list[str]:
    """Split "rls:n_subsets=50,vote=false,omp" at the commas that start a new name."""
    specs = re.split(r",(?!\s*[\w-]+\s*=)", text)
    return [spec.strip() for spec in specs if spec.strip()]
