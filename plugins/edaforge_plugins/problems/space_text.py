"""A space written as text, in the Python syntax, and read without running any code."""

import ast
from typing import Any

import edaforge as ef

_MAKERS = {name.lower(): name for name in ("Binary", "Categorical", "Choice", "Integer", "Real")}
_MOST_REPEATS = 10_000_000
SPACE_HELP = "As in Python: `Binary(100)`, `[(-5, 5)] * 20` or `{'k': Integer(1, 9), ...}`."


def parse_space(text: str) -> Any:
    """Literals, repeated lists, and calls of `range`, of variables and of registered spaces."""
    try:
        return _value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, TypeError, OverflowError, ValueError, RecursionError) as error:
        cause = error if isinstance(error, ef.InputError | TypeError) else SPACE_HELP
        raise ef.InputError(f"Cannot read the space {text!r:.200}. {cause}") from None


def _maker(name: str) -> Any:
    if name.lower() in _MAKERS:
        return getattr(ef, _MAKERS[name.lower()])
    if (maker := range if name == "range" else ef.space_class(name)) is None:
        raise ef.InputError(f"'{name}' is no kind of variable, and no plugin's space. {SPACE_HELP}")
    return maker


def _value(node: Any) -> Any:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            keywords: Any = {keyword.arg: _value(keyword.value) for keyword in node.keywords}
            return _maker(name)(*map(_value, node.args), **keywords)
        case ast.Dict(keys=keys, values=values):
            names = [_value(key) for key in keys]
            if len(set(names)) < len(names):
                raise ef.InputError("Two variables have the same name.")
            return dict(zip(names, map(_value, values), strict=True))
        case ast.BinOp(left=ast.List() as items, op=ast.Mult(), right=ast.Constant(int(times))):
            repeated = ast.literal_eval(items)
            if len(repeated) * times > _MOST_REPEATS:
                raise ef.InputError(f"A space has at most {_MOST_REPEATS:,} variables.")
            return repeated * times
    return ast.literal_eval(node)
