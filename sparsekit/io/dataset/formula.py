"""Arithmetic typed on the command line, such as 1/(y+0.05)^2. It is parsed, never executed."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidOption

_LONGEST = 300

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
# By name and number of arguments. Summaries run down the rows, so each target has its own.
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    **{(name, 1): getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "log2", "log10")},
    ("max", 1): lambda values: np.max(values, axis=0),
    ("min", 1): lambda values: np.min(values, axis=0),
    ("mean", 1): lambda values: np.mean(values, axis=0),
    ("max", 2): np.maximum,
    ("min", 2): np.minimum,
    ("where", 3): np.where,
}
_ALLOWED = (
    "A formula takes numbers, names, + - * / ^, comparisons, abs, sqrt, exp, log, log2, log10, "
    "max, min, mean and where(condition, a, b)."
)


def evaluate(formula: str, lookup: Callable[[str], Array]) -> Array:
    """Return a formula's value, which may hold NaN or inf. `lookup` gives the value of a name."""

    def apply(function: Callable[..., Any], *operands: ast.expr) -> Any:
        values = [value(operand) for operand in operands]
        try:
            return 1.0 * function(*values)  # Truth values count as 0 and 1.
        except (TypeError, ValueError) as error:
            raise InvalidOption(f"Cannot work out {formula!r}: {error}") from error

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return np.float64(number)
            case ast.Name(name):
                return 1.0 * lookup(name)  # Integers would wrap around.
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return apply(_OPERATORS[type(op)], operand)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return apply(_OPERATORS[type(op)], left, right)
            case ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return apply(_OPERATORS[type(op)], left, right)
            case ast.Call(ast.Name(name), operands, []) if (name, len(operands)) in _FUNCTIONS:
                return apply(_FUNCTIONS[name, len(operands)], *operands)
        raise InvalidOption(f"Cannot use {ast.unparse(node)!r} in {formula!r}. {_ALLOWED}")

    with np.errstate(all="ignore"):
        return np.asarray(value(_parsed(formula)))


def names_in(formula: str) -> list[str]:
    """Return the names of the variables and columns in a formula."""
    nodes = list(ast.walk(_parsed(formula)))
    functions = [node.func for node in nodes if isinstance(node, ast.Call)]
    return [node.id for node in nodes if isinstance(node, ast.Name) and node not in functions]


def _parsed(formula: str) -> ast.expr:
    if len(formula) > _LONGEST:
        raise InvalidOption(f"A formula has at most {_LONGEST} characters, not {len(formula)}.")
    try:
        return ast.parse(formula.strip().replace("^", "**").replace("²", "**2"), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InvalidOption(
            f"{formula!r} is not a file, a column, a variable or a formula. {_ALLOWED}"
        ) from error
