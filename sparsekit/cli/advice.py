"""The library's advice names Python's keywords. In `sparsekit solve` they are options."""

import re

_SWITCH = re.compile(r"\b(intercept|normalize|refit)=(True|False)\b")
_CHOICE = re.compile(r"\b(amplitudes|noise_model|family)='(\w+)'")
_OPTIONS = {
    "noise_std": "--noise",
    "noise_cov": "--noise-cov",
    "noise_model": "--noise-model",
    "max_residual": "--max-residual",
    "solve_each (--each)": "--each",
}
_KEYWORD = re.compile(rf"(?<![\w'/.:-])({'|'.join(map(re.escape, _OPTIONS))})(?![\w'])")


def as_options(text: str) -> str:
    """Return a note or an error with "intercept=False" as "--no-intercept", and so on."""
    text = _SWITCH.sub(lambda found: f"--{'no-' * (found[2] == 'False')}{found[1]}", text)
    text = _CHOICE.sub(lambda found: f"--{found[1].replace('_', '-')} {found[2]}", text)
    return _KEYWORD.sub(lambda found: _OPTIONS[found[1]], text)
