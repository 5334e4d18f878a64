"""The annotation of a parameter whose value is compiled into the kernel."""

import ast
import inspect
from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin


class Const:
    """`radius: Const` or `radius: Const[int]` compiles a kernel for each value of `radius`."""

    def __class_getitem__(cls, class_: object) -> object:
        return Annotated[class_, cls]


_CHECKED_CLASSES = {class_.__name__: class_ for class_ in (bool, int, float, str, tuple)}


def constant_parameters(function: Callable) -> dict[str, type]:
    """The parameters that are annotated `Const`, each with the class that its value must have."""
    found = {
        name: _class_in(annotation, function.__globals__)
        for name, annotation in inspect.get_annotations(function).items()
    }
    return {name: class_ for name, class_ in found.items() if class_ and name != "return"}


def _class_in(annotation: Any, names: dict) -> type | None:
    if isinstance(annotation, str):
        try:
            return _class_in_text(ast.parse(annotation.strip(), mode="eval").body, names)
        except SyntaxError:
            return None
    parts = get_args(annotation)
    if get_origin(annotation) in (Union, UnionType):
        return object if any(_class_in(part, names) for part in parts) else None
    if get_origin(annotation) is Annotated and any(part is Const for part in parts[1:]):
        return parts[0] if parts[0] in _CHECKED_CLASSES.values() else object
    return object if annotation is Const else None


def _class_in_text(node: ast.expr, names: dict) -> type | None:
    """The text is not run, since it may use names that only a type checker imports."""
    match node:
        case ast.Constant(str(text)):
            return _class_in(text, names)
        case ast.Subscript(generic, inner) if _class_in_text(generic, names):
            return _CHECKED_CLASSES.get(ast.unparse(inner), object)
        case ast.BinOp(left, ast.BitOr(), right):
            return object if _class_in_text(left, names) or _class_in_text(right, names) else None
        case ast.Name(name) if name in names:
            return None if isinstance(names[name], str) else _class_in(names[name], names)
        case ast.Name("Const") | ast.Attribute(attr="Const"):
            return object
    return None
