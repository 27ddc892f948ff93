"""Each file here is the automatic action of that name, with a class to match: kv_cache.py has KvCache."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any

from gpuwhy_agent import names, sites
from gpuwhy_agent.edits import Edit, with_keyword
from gpuwhy_agent.program import Listener, Model

NO_MODEL = "no model was called outside compiled code"


class Action(Listener):
    reason = NO_MODEL  # why it has changed nothing so far
    compiles = False  # then it follows the others, whose changes it compiles in

    def __init__(self, name: str, parameters: dict[str, Any], aloud: bool) -> None:
        self.name, self.parameters, self._aloud = name, parameters, aloud
        self.edits: list[Edit] = []  # the same change in the source; none until it has changed something
        self._sites: set[object] = set()

    def skip(self, reason: str) -> None:
        self.reason = reason

    def changed(self, *edits: Edit) -> None:
        if not self.edits:
            self._say(f"applied {self.name}")
        self.edits += [edit for edit in edits if edit not in self.edits]

    def changed_model(self, model: Model, lines: Sequence[str], part: Any = None) -> None:
        """In the lines, MODEL stands for the model, or for that part of it."""
        module = model.module if part is None else part
        self.changed(names.after_building(model.built(module), module, lines))

    def changed_call(self, function: str, keyword: str, value: object) -> None:
        """For the call that is running."""
        if self.is_new_site():
            self.changed(with_keyword(sites.here(), function, keyword, value))

    def is_new_site(self) -> bool:
        """Finding an edit takes milliseconds, which a step that comes by again must not spend."""
        site = tuple((place.file, place.line) for place in sites.here()[:1])
        known = site in self._sites
        self._sites.add(site)
        return not known

    def failed(self, error: Exception) -> None:
        self.skip(f"it cannot be applied: {type(error).__name__}: {error}".splitlines()[0])

    def _say(self, text: str) -> None:
        if self._aloud and os.environ.get("LOCAL_RANK", "0") == "0":
            print(f"gpuwhy: {text}", file=sys.stderr)

    def tell_if_unused(self) -> None:
        if not self.edits:
            self._say(f"{self.name} changed nothing: {self.reason}")


def load(wanted: dict[str, dict[str, Any]], aloud: bool) -> list[Action]:
    actions = []
    for name, parameters in wanted.items():
        if name == "compile" and "cuda_graphs" in wanted:  # which compiles too
            continue
        module = importlib.import_module(f"{__name__}.{name}")
        kind = getattr(module, name.title().replace("_", ""))
        actions.append(kind(name, parameters, aloud))
    return sorted(actions, key=lambda action: action.compiles)
