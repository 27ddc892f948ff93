"""Changes to modules that may not have been imported yet."""

from __future__ import annotations

import functools
import importlib.util
import sys

TYPE_CHECKING = False  # every Python of the program loads this file, and typing takes milliseconds
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Finder:
    """Finds nothing itself, but has a module's own loader call back once it has run."""

    def __init__(self, name: str, then: Callable[[Any], object]) -> None:
        self.name, self.then, self.searching = name, then, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != self.name or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None and spec.origin is not None:
            around(spec.loader, "exec_module", self.execute)
        return spec

    def execute(self, original: Callable[[Any], None], module: Any) -> None:
        original(module)
        if module.__name__ != self.name or self not in sys.meta_path:
            return
        sys.meta_path.remove(self)
        try:
            self.then(module)
        except Exception as error:
            print(f"gpuwhy: the agent cannot work with this version of {self.name}: {error!r}", file=sys.stderr)


def when_imported(name: str, then: Callable[[Any], object]) -> None:
    if name in sys.modules:
        then(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Finder(name, then))


def around(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Calls of `owner.name` go to `wrapper`, with the original function before their arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **keywords: Any) -> Any:
        return wrapper(original, *args, **keywords)

    setattr(owner, name, wrapped)
