"""Finds the statement that builds a model, and the name that the model has there."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from gpuwhy_agent import edits, sites
from gpuwhy_agent.sites import Place, Site


def _results(value: ast.expr | None) -> Iterator[ast.Call]:
    """The calls whose result the expression may be. Methods such as .to() and .train() return their module."""
    if isinstance(value, ast.IfExp):
        yield from _results(value.body)
        yield from _results(value.orelse)
    while isinstance(value, ast.Call):
        yield value
        value = getattr(value.func, "value", None)


def _builds(value: ast.expr | None, place: Place, module: Any) -> bool:
    if (end := place.end_of_call()) is not None:
        return any(edits.end_of(call) == end for call in _results(value))
    results = list(_results(value))
    calls = [node for result in results for node in ast.walk(result) if isinstance(node, ast.Call)]
    constructors = [call for call in calls if ast.unparse(call.func).split(".")[-1] == type(module).__name__]
    return bool(results) and all(call in results for call in constructors)


def _assigned(statement: ast.stmt | None) -> list[tuple[ast.expr, ast.expr | None]]:
    if not isinstance(statement, (ast.Assign, ast.AnnAssign)):
        return []
    target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
    if isinstance(target, ast.Tuple):
        return list(zip(target.elts, statement.value.elts)) if isinstance(statement.value, ast.Tuple) else []
    return [(target, statement.value)]


def _path_within(holder: Any, module: Any) -> str | None:
    """A library may return the model inside something else, such as a pipeline."""
    if holder is module:
        return ""
    if hasattr(holder, "named_modules"):
        path = next((path for path, each in holder.named_modules() if each is module), None)
        return path and f'.get_submodule("{path}")'
    return next((f".{name}" for name, each in getattr(holder, "__dict__", {}).items() if each is module), None)


def _name_at(place: Place, target: ast.expr, module: Any) -> str | None:
    name = ast.unparse(target)
    tree = edits.source_of(place.file).tree
    stores = sum(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store) for node in ast.walk(tree)
    )
    scope = next((frame.f_locals for frame in sites.frames() if frame.f_code is place.code), {})
    if place.code.co_name == "<module>":
        scope = place.globals
    # Only a name that is assigned once still holds what that statement gave it.
    if stores != 1 or name not in scope:
        return name
    path = _path_within(scope[name], module)
    return None if path is None else name + path


def after_building(built: Site, module: Any, lines: Sequence[str], otherwise: str = "model") -> edits.Edit:
    """Adds lines after the statement that builds the module, or an optimizer. In them, MODEL stands for its name."""
    for place in built:
        statement = edits.statement_at(place)
        if isinstance(statement, ast.Return) and _builds(statement.value, place, module):
            continue
        target = next((target for target, value in _assigned(statement) if _builds(value, place, module)), None)
        name = target and _name_at(place, target, module)
        if name and (splice := edits.after(place, [line.replace("MODEL", name) for line in lines])):
            return splice
        break
    code = "\n".join(line.replace("MODEL", otherwise) for line in lines)
    return edits.request(built, f"Once the {type(module).__name__} is built, with {otherwise} as its name:\n{code}")
