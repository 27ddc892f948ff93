"""Where in the user's own files something happens."""

from __future__ import annotations

import functools
import itertools
import os
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

_NOT_THE_USERS = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(os.path.dirname(__file__)) + os.sep)


class Place(NamedTuple):
    """One frame, without the frame, which would keep its tensors alive."""

    file: str
    line: int
    code: CodeType
    instruction: int
    globals: dict[str, Any]

    def end_of_call(self) -> tuple[int, int] | None:
        """Its line and column, which Python knows from 3.11 on."""
        positions: Any = getattr(self.code, "co_positions", tuple)()
        _, line, _, column = next(itertools.islice(positions, self.instruction // 2, None), (None,) * 4)
        return None if line is None or column is None else (line, column)


Site = tuple[Place, ...]  # innermost first


@functools.cache
def _users_file(name: str) -> str | None:
    is_installed = name.startswith(("<", *_NOT_THE_USERS)) or "-packages/" in name or not name.endswith(".py")
    return None if is_installed else os.path.abspath(name)


def frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def here(building: object = None) -> Site:
    """The constructors of `building` are left out, so that its site is where it is asked for."""
    places: list[Place] = []
    for frame in frames():
        code = frame.f_code
        if building is not None and code.co_name == "__init__" and frame.f_locals.get("self") is building:
            places.clear()
        elif file := _users_file(code.co_filename):
            places.append(Place(file, frame.f_lineno, code, frame.f_lasti, frame.f_globals))
    return tuple(places)


def inside(*modules: str) -> bool:
    """Whether the running code was called by one of these modules or packages."""
    return any(str(frame.f_globals.get("__name__")).startswith(modules) for frame in frames())


def in_trainer() -> bool:
    return inside("transformers.trainer")


def in_lightning() -> bool:
    return inside("lightning.pytorch.trainer", "pytorch_lightning.trainer")
