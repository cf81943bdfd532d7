"""Read a formula's text: its response, the columns it uses, and what its terms learn."""

import ast
import builtins
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, cast

import formulaic
import numpy as np
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names

from outsample.errors import InputError, suggestion

ROWWISE_FUNCTIONS = {"I", "C", "Q", "abs", "log", "log10", "log2", "exp", "exp10", "exp2"}
ROWWISE_NUMPY = {"where", "clip", "round"}
ROWWISE_SYNTAX = (
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.Name, ast.Constant, ast.Load),
    *(ast.operator, ast.unaryop, ast.cmpop),
)


@dataclass(frozen=True)
class Terms:
    """A parsed formula. ``response`` is None where the text has no left side."""

    text: str
    response: Any
    features: Any

    @property
    def has_intercept(self) -> bool:
        return any(term.degree == 0 for term in self.features)

    @property
    def response_name(self) -> str | None:
        return None if self.response is None else str(self.response[0].factors[0].expr)

    def response_columns(self, columns: Sequence[str]) -> list[str]:
        return [] if self.response is None else self.columns_in(self.response, columns)

    def feature_columns(self, columns: Sequence[str]) -> list[str]:
        return self.columns_in(self.features, columns)

    def columns_in(self, terms: Any, columns: Sequence[str]) -> list[str]:
        known = set(columns)
        used: dict[str, None] = {}
        for factor in (factor for term in terms for factor in term.factors):
            for name, is_value in _names_in(factor):
                if name in known:
                    used[name] = None
                elif is_value:
                    raise InputError(
                        f"The formula {self.text!r} uses {name!r}, which is not among the "
                        f"columns. {suggestion(name, columns)}"
                    )
        return list(used)


@lru_cache(maxsize=256)
def parse(text: str, columns: tuple[str, ...]) -> Terms:
    """Parse a formula, in which "." stands for all ``columns`` but the response."""
    try:
        parsed: Any = formulaic.Formula(
            text, _context={"__formulaic_variables_available__": columns}
        )
    except (FormulaicError, SyntaxError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"The formula {text!r} cannot be read: {reason} Write it as 'y ~ a + b', with "
            "`backticks` around a name that holds spaces or signs."
        ) from error
    response, features = getattr(parsed, "lhs", None), getattr(parsed, "rhs", parsed)
    is_plain = all(
        isinstance(side, formulaic.SimpleFormula | None) for side in (response, features)
    )
    if not is_plain or (response is not None and [term.degree for term in response] != [1]):
        raise InputError(
            f"The formula {text!r} must have one response and one set of terms, as 'y ~ a + b'. "
            "Write arithmetic on the response inside I(), as 'I(y / n) ~ a'."
        )
    return Terms(text, response, features)


@dataclass(frozen=True)
class Call:
    """A call such as ``bs(log(x), df=4)``, on a function of each row alone.

    ``function`` is empty for an expression that learns from its rows in any other way.
    """

    function: str = ""
    argument: Any = None
    settings: Mapping[str, Any] = field(default_factory=dict)


def learning_call(factor: Factor) -> Call | None:
    """Say how a factor may learn from the rows it is evaluated on: None if it cannot."""
    if factor.eval_method is not Factor.EvalMethod.PYTHON:
        return None
    node, aliases = _syntax(factor)
    if _is_rowwise(node):
        return None
    if not isinstance(node, ast.Call) or not node.args or not _is_rowwise(node.args[0]):
        return Call()
    function = ast.unparse(node.func)
    try:
        values = [ast.literal_eval(value) for value in node.args[1:]]
        named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in node.keywords}
        bound = inspect.signature(cast(Any, TRANSFORMS[function])).bind(None, *values, **named)
    except (KeyError, TypeError, ValueError):
        return Call()
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and part.id in aliases:
            part.id = f"`{aliases[part.id]}`"
    argument = Factor(ast.unparse(node.args[0]), eval_method="python")
    return Call(function, argument, dict(list(bound.arguments.items())[1:]))


def _syntax(factor: Factor) -> tuple[ast.expr, dict[str, str]]:
    aliases: dict[str, str] = {}
    return ast.parse(sanitize_variable_names(factor.expr, {}, aliases), mode="eval").body, aliases


def _names_in(factor: Factor) -> list[tuple[str, bool]]:
    """Return each name in a factor, and whether nothing but a column could be meant by it."""
    if factor.eval_method is Factor.EvalMethod.LITERAL:
        return []
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return [(factor.expr, True)]
    node, aliases = _syntax(factor)
    names = []
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            is_function = part.id in TRANSFORMS or hasattr(builtins, part.id)
            names.append((aliases.get(part.id, part.id), not is_function))
        elif isinstance(part, ast.Call) and getattr(part.func, "id", None) == "Q":
            names.extend((str(a.value), True) for a in part.args if isinstance(a, ast.Constant))
    return names


def _is_rowwise(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return isinstance(node, ROWWISE_SYNTAX) and all(
            map(_is_rowwise, ast.iter_child_nodes(node))
        )
    function = ast.unparse(node.func)
    if function == "C":  # its other arguments choose a coding
        return bool(node.args) and _is_rowwise(node.args[0])
    in_numpy = function.removeprefix("np.")
    is_known = function in ROWWISE_FUNCTIONS or (
        in_numpy != function
        and (in_numpy in ROWWISE_NUMPY or isinstance(getattr(np, in_numpy, None), np.ufunc))
    )
    return is_known and all(map(_is_rowwise, [*node.args, *(k.value for k in node.keywords)]))
