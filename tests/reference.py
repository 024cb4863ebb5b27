"""Writes docs/reference/ from the code. Run `python tests/reference.py` after changing it."""

import inspect
from importlib import import_module
from pathlib import Path

import typer

import sparsekit as sk
from docstrings import entry, summary, table
from sparsekit import toolkit
from sparsekit.cli import make_app

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "Generated from the code by `python tests/reference.py`."

TOPICS = {
    "Solving": "Problem solve Result Status solve_each BatchResult prepare Prepared reconstruct "
    "lasso_path read_array plot_spectrum",
    "Judging an answer or a matrix": "uncertainty Uncertainty cross_validate HeldOut diagnose "
    "Diagnosis is_unique_nonnegative sign_condition Verdict",
    "Comparing solvers": "compare Comparison threshold leaderboard load_runs",
    "Writing a plugin": "Solver Capabilities StandardProblem Estimate BatchEstimate Option Design "
    "Signal Noise Metric Instance Registry default_registry fit_support possible_rivals "
    "support_cost kernel",
    "Errors": "SparsekitError InvalidProblem IncompatibleSolver InvalidOption SolverError "
    "PluginWarning",
}
MODULES = ("atoms", "sklearn", "sindy", "testing")
FOR_THE_CORE = (
    "Problem.derive",
    "Problem.row_filter",
    "Problem.check_k",
    "Prepared.__init__",
    "Prepared.shape",
)


def components(catalog, level):
    for name, component in catalog.items():
        yield f"{level} `{name}`"
        yield inspect.getdoc(component)
        if issubclass(component, sk.Solver):
            yield f"Handles: {component.capabilities}."
        rows = [
            (f"`{field.name}`", field.default_text, field.allowed, field.option.help)
            for field in component.options().values()
        ]
        yield table(["Option", "Default", "Takes", "Meaning"], rows)


def flags(option):
    return ", ".join(option.opts + option.secondary_opts)


def commands():
    for name, command in typer.main.get_command(make_app()).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield f"## `sparsekit {' '.join([name, *(each.name.upper() for each in arguments)])}`"
        yield inspect.cleandoc(command.help)
        rows = [
            (
                f"`{each.name.upper() if each in arguments else flags(each)}`",
                "" if each.default in (None, False) else each.default,
                each.help or "",
            )
            for each in command.params
        ]
        yield table(["Argument", "Default", "Meaning"], rows)


def library():
    topics = {topic: names.split() for topic, names in TOPICS.items()}
    placed = {"atoms", "hookimpl"}.union(*topics.values())
    if others := sorted(set(sk.__all__) - placed):
        topics["Other names"] = others
    rows = [
        (topic, ", ".join(f"[`{name}`](#{name.lower()})" for name in names))
        for topic, names in topics.items()
    ]
    yield table(["For", "Names in `sparsekit`"], [row for row in rows if row[0] != "Errors"])
    for topic, names in topics.items():
        yield f"## {topic}"
        for name in names:
            yield from entry(name, getattr(sk, name), FOR_THE_CORE)
            if name == "Comparison":
                yield "See also [its tables and exports](../comparing.md#from-python)."
            if name == "Status":
                yield table(["Value", "Meaning"], [(f"`{s}`", s.message) for s in sk.Status])
    for module in (import_module(f"sparsekit.{name}") for name in MODULES):
        yield from (f"## `{module.__name__}`", inspect.getdoc(module))
        for name, thing in vars(module).items():
            if getattr(thing, "__module__", "") == module.__name__ and not name.startswith("_"):
                yield from entry(name, thing)


def helpers():
    things = {name: getattr(toolkit, name) for name in toolkit.__all__}
    rows = [
        (f"`{name}`", summary(thing))
        for name, thing in things.items()
        if getattr(thing, "__module__", "").startswith("sparsekit")
    ]
    yield table(["Name", "What it does"], rows)
    for name in ("Matrix", "Fit", "Incumbent"):
        yield from entry(name, things[name])


def pages():
    registry = sk.default_registry()
    usage = "Options follow the name: `rls:n_subsets=50:omp_flip=false`."
    parts = {
        "solvers.md": ["# Solvers", NOTICE, usage, *components(registry.solvers, "##")],
        "generators.md": [
            "# Designs, signals and noises",
            NOTICE,
            "## Designs",
            *components(registry.designs, "###"),
            "## Signals",
            *components(registry.signals, "###"),
            "## Noises",
            *components(registry.noises, "###"),
        ],
        "python.md": [
            "# Python reference",
            f"{NOTICE} [The guide](../python.md) shows how the parts fit together.",
            *library(),
        ],
        "toolkit.md": [
            "# `sparsekit.toolkit`",
            f"{NOTICE} These are numerics for [solver authors](../guides/plugins.md).",
            *helpers(),
        ],
        "cli.md": [
            "# Commands",
            NOTICE,
            "Results go to stdout; progress and notes go to stderr. The exit code is 0 on success, "
            "2 on bad usage or input, and 1 on a failure. `--debug` shows tracebacks.",
            *commands(),
        ],
    }
    return {name: "\n\n".join(filter(None, page)) + "\n" for name, page in parts.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
