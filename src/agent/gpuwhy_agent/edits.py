"""The changes to the user's source that do what an action did from outside. No file is ever written."""

from __future__ import annotations

import ast
import functools
import re
import tokenize
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Union

from gpuwhy_agent.sites import Place, Site

Position = tuple[int, int]  # a line from 1, and a column in bytes, as in `ast`
# These take effect long after they are called.
SETTINGS = ("TrainingArguments", "Trainer", "torch.compile")


class Splice(NamedTuple):
    file: str
    start: Position
    end: Position
    text: str


class Request(NamedTuple):
    """For a change whose exact place is not known."""

    file: str
    line: int
    text: str


Edit = Union[Splice, Request]


class Source(NamedTuple):
    lines: list[bytes]
    tree: ast.Module


@functools.cache
def source_of(file: str) -> Source:
    """Empty if it cannot be read."""
    try:
        with tokenize.open(file) as opened:
            text = opened.read()
        return Source(text.encode().split(b"\n"), ast.parse(text))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return Source([], ast.parse(""))


def start_of(node: Any) -> Position:
    return node.lineno, node.col_offset


def end_of(node: Any) -> Position:
    return node.end_lineno, node.end_col_offset


def request(site: Site, text: str) -> Request:
    return Request(site[0].file, site[0].line, text) if site else Request("", 0, text)


def statement_at(place: Place) -> ast.stmt | None:
    """The innermost one on that line."""
    nodes = (node for node in ast.walk(source_of(place.file).tree) if isinstance(node, ast.stmt))
    return max((node for node in nodes if node.lineno <= place.line <= end_of(node)[0]), key=start_of, default=None)


def _indent_if_alone(file: str, statement: ast.stmt) -> str | None:
    lines, (last, column) = source_of(file).lines, end_of(statement)
    before, after = lines[statement.lineno - 1][: statement.col_offset], lines[last - 1][column:].strip()
    return before.decode() if not before.strip() and after[:1] in (b"", b"#") else None


def after(place: Place, lines: Sequence[str]) -> Splice | None:
    """Adds lines after the statement at that place."""
    statement = statement_at(place)
    indent = statement and _indent_if_alone(place.file, statement)
    if statement is None or indent is None or not isinstance(statement, (ast.Assign, ast.AnnAssign, ast.Expr)):
        return None
    source = source_of(place.file)
    imports = [alias for node in ast.walk(source.tree) if isinstance(node, ast.Import) for alias in node.names]
    has_torch = any(alias.name.split(".")[0] == "torch" and alias.asname is None for alias in imports)
    needs = [] if has_torch or not any("torch." in line for line in lines) else ["import torch"]
    end = end_of(statement)[0], len(source.lines[end_of(statement)[0] - 1])
    return Splice(place.file, end, end, "".join(f"\n{indent}{line}" for line in [*needs, *lines]))


def _calls(file: str) -> Iterator[ast.Call]:
    return (node for node in ast.walk(source_of(file).tree) if isinstance(node, ast.Call))


def _dotted(node: ast.expr) -> str:
    """The last two names of a.b.c."""
    owner = getattr(node, "value", None)
    return ".".join(getattr(each, "attr", None) or getattr(each, "id", "") for each in (owner, node))


def _find_call(site: Site, name: str) -> tuple[str, ast.Call] | None:
    """The call at the site whose function's name ends like this. For a setting, the only one in the site's files."""
    found = [
        (file, call)
        for file in dict.fromkeys(place.file for place in site)
        for call in _calls(file)
        if _dotted(call.func).endswith(name)
    ]
    if site and name not in SETTINGS:
        place = site[0]
        found = [
            (file, call) for file, call in found if file == place.file and call.lineno <= place.line <= end_of(call)[0]
        ]
        found = [each for each in found if end_of(each[1]) == place.end_of_call()] or found
    return found[0] if len(found) == 1 else None


def with_keyword(site: Site, function: str, keyword: str, value: object) -> Edit:
    written = f'"{value}"' if isinstance(value, str) else repr(value)
    asked = request(site, f"Pass {keyword}={written} to {function}().")
    if (found := _find_call(site, function)) is None:
        return asked
    file, call = found
    for given in call.keywords:
        if given.arg == keyword:
            return Splice(file, start_of(given.value), end_of(given.value), written)
    if any(given.arg is None for given in call.keywords):  # **options may hold it already
        return Request(file, call.lineno, asked.text)
    closing = end_of(call)[0], end_of(call)[1] - 1
    last = max(map(end_of, [*call.args, *call.keywords]), default=None)
    if last is None:
        return Splice(file, closing, closing, f", {keyword}={written}")
    lines = source_of(file).lines[last[0] - 1 : closing[0]]
    lines[-1] = lines[-1][: closing[1]]
    lines[0] = lines[0][last[1] :]
    if last > closing or b")" in re.sub(rb"#.*", b"", b"\n".join(lines)):  # the last argument is in parentheses
        return Request(file, call.lineno, asked.text)
    return Splice(file, last, last, f", {keyword}={written}")


def without_call(site: Site, function: str, instead: str = "") -> Edit:
    """Removes the statement that is this call. A call inside a statement becomes `instead`, if there is that."""
    asked = request(site, f"Remove the call of {function}().")
    if (found := _find_call(site, function)) is None:
        return asked
    file, call = found
    for parent in ast.walk(source_of(file).tree):
        for block in (getattr(parent, name, None) for name in ("body", "orelse", "finalbody")):
            for statement in block if isinstance(block, list) else ():
                if not isinstance(statement, ast.Expr) or statement.value is not call:
                    continue
                if block == [statement] or _indent_if_alone(file, statement) is None:
                    return Splice(file, start_of(statement), end_of(statement), "pass")
                return Splice(file, (statement.lineno, 0), (end_of(statement)[0] + 1, 0), "")
    return Splice(file, start_of(call), end_of(call), instead) if instead else Request(file, call.lineno, asked.text)


def _last_line(splice: Splice) -> int:
    return splice.end[0] - (splice.end[1] == 0 and splice.end > splice.start)


def _hunk(splices: list[Splice]) -> dict[str, Any]:
    file, first, last = splices[0].file, splices[0].start[0], max(map(_last_line, splices))
    old = source_of(file).lines[first - 1 : last]
    text = b"".join(line + b"\n" for line in old)

    def offset(position: Position) -> int:
        return sum(len(line) + 1 for line in old[: position[0] - first]) + position[1]

    for splice in reversed(splices):
        before, new = text[: offset(splice.start)], splice.text.encode()
        opens_call = before.rstrip().endswith(b"(") and splice is next(
            each for each in splices if each.start == splice.start
        )
        text = before + (new.removeprefix(b", ") if opens_call else new) + text[offset(splice.end) :]
    removed, added = [line.decode() for line in old], text.decode().split("\n")[:-1]
    if added[: len(removed)] == removed:
        first, removed, added = last, [], added[len(removed) :]
    return {"file": file, "line": first, "removed": removed, "added": added, "request": ""}


def compose(edits: Iterable[Edit]) -> list[dict[str, Any]]:
    """Whole lines, with the edits that share a line made together, in the order of the files."""
    unique = list(dict.fromkeys(edits))
    groups: list[list[Splice]] = []
    for splice in sorted((each for each in unique if isinstance(each, Splice)), key=lambda each: each[:2]):
        shares = groups and groups[-1][0].file == splice.file and splice.start[0] <= max(map(_last_line, groups[-1]))
        if shares:
            groups[-1].append(splice)
        else:
            groups.append([splice])
    requests = [each for each in unique if isinstance(each, Request)]
    return [*map(_hunk, groups)] + [
        {"file": each.file, "line": each.line, "removed": [], "added": [], "request": each.text} for each in requests
    ]
