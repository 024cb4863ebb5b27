"""Writes docs/reference/ from the code. Run `python tests/reference.py` after changing it."""

import inspect
from pathlib import Path

import typer

import sparsekit as sk
from sparsekit.cli import app

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "Generated from the code by `python tests/reference.py`."


def table(headers, rows):
    lines = [headers, ["---"] * len(headers), *rows]
    cells = [[" ".join(str(cell).split()).replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if rows else ""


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
    for name, command in typer.main.get_command(app).commands.items():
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
