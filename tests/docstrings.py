"""Turns the signatures and docstrings of public names into Markdown, for tests/reference.py."""

import ast
import inspect
import re
import sys
from functools import cache
from itertools import pairwise

SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?: {4}.*\n?)+)", re.MULTILINE)
ENTRY = re.compile(r"^ {4}([\w*, ]+): (.*(?:\n {8}.*)*)", re.MULTILINE)
HEADERS = {"Args": "Argument", "Attributes": "Attribute", "Raises": "Error"}
WIDTH = 100


def table(headers, rows):
    lines = [headers, ["---"] * len(headers), *rows]
    cells = [[" ".join(str(cell).split()).replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if rows else ""


@cache
def definitions(module):
    body = ast.parse(inspect.getsource(sys.modules[module])).body
    return {node.name: node for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef)}


def source_of(thing):
    """The syntax tree keeps attributes' docstrings, and defaults as they were written."""
    return definitions(thing.__module__)[thing.__name__]


def prose(docstring):
    """A docstring, with its Args and Attributes as tables."""

    def section(match):
        title, body = match.groups()
        if title not in HEADERS:
            return f"{title}: {' '.join(body.split())}\n"
        rows = [(f"`{name}`", meaning) for name, meaning in ENTRY.findall(body)]
        return table([HEADERS[title], "Meaning"], rows) + "\n"

    return SECTION.sub(section, docstring or "").strip()


def signature(name, function):
    arguments = ast.parse(f"def _({ast.unparse(function.args)}): ...").body[0].args
    for each in ast.walk(arguments):
        if isinstance(each, ast.arg):
            each.annotation = None
    inside = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(arguments))
    returned = function.returns and ast.unparse(function.returns).strip("'")
    returned = returned and returned.removeprefix("tk.")
    arrow = "" if returned in (None, "None", "Self", "Any") else f" -> {returned}"
    lines = [""]
    for word in re.split(r"(?<=,) ", f"{name}({inside}){arrow}"):
        if lines[-1] and len(lines[-1]) + len(word) >= WIDTH:
            lines.append("   ")
        lines[-1] += " " * bool(lines[-1]) + word
    return "```text\n" + "\n".join(lines) + "\n```"


def is_property(node):
    return any("property" in ast.unparse(each) for each in node.decorator_list)


def attributes(node):
    """Yield the name, type and docstring of a class's fields and properties."""
    has_init = any(getattr(each, "name", "") == "__init__" for each in node.body)
    for each, after in pairwise([*node.body, None]):
        if isinstance(each, ast.AnnAssign):
            docstring = after.value.value if isinstance(after, ast.Expr) else ""
            if docstring or not has_init:  # Otherwise it repeats one of the arguments.
                yield each.target.id, each.annotation, docstring
        elif isinstance(each, ast.FunctionDef) and is_property(each):
            yield each.name, each.returns, ast.get_docstring(each) or ""


def entry(name, thing, hidden=()):
    """Yield the paragraphs on one function or class."""
    node = source_of(thing)
    yield f"### `{name}`"
    if isinstance(node, ast.FunctionDef):
        yield from (signature(name, node), prose(ast.get_docstring(node)))
        return

    def is_shown(member):
        return not member.startswith("_") and f"{name}.{member}" not in hidden

    methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    if "__init__" in methods and f"{name}.__init__" not in hidden:
        yield signature(name, methods["__init__"])
    yield prose(ast.get_docstring(node))
    rows = [
        (f"`{member}`", f"`{ast.unparse(kind).strip(chr(39))}`", meaning)
        for member, kind, meaning in attributes(node)
        if is_shown(member)
    ]
    yield table(["Attribute", "Type", "Meaning"], rows)
    for member, method in methods.items():
        if is_shown(member) and not is_property(method) and ast.get_docstring(method):
            yield f"#### `{name}.{member}`"
            yield from (signature(member, method), prose(ast.get_docstring(method)))


def summary(thing):
    """The first paragraph of a docstring."""
    return (ast.get_docstring(source_of(thing)) or "").split("\n\n")[0]
