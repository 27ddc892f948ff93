"""Applies actions to an unmodified PyTorch program and, in a trial of `gpuwhy try`, reports its steps and numbers.

It judges nothing: gpuwhy does. It is loaded into every Python that the program starts, and waits for PyTorch.
"""

from __future__ import annotations

import atexit
import json
import os
import sys

from gpuwhy_agent.patching import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

OLDEST_PYTORCH = (2, 3)


def start() -> None:
    if "GPUWHY_AGENT" not in os.environ:
        return
    settings = json.loads(os.environ["GPUWHY_AGENT"])
    if settings["socket"]:
        from gpuwhy_agent import seeds, trackers

        seeds.fix()
        trackers.switch_off()
    when_imported("torch", lambda torch: _attach(torch, settings))


def _attach(torch: Any, settings: dict[str, Any]) -> None:
    if torch.__version__ < OLDEST_PYTORCH:
        problem = f"gpuwhy: actions need PyTorch 2.3 or later, and this is {torch.__version__}"
        if settings["socket"]:
            raise SystemExit(problem)
        print(problem, file=sys.stderr)
        return
    from gpuwhy_agent import actions, program

    chosen = actions.load(settings["actions"], aloud=not settings["socket"])
    if settings["socket"]:
        from gpuwhy_agent.trial import Trial

        Trial(settings, chosen).start()
    else:
        watched = program.Program(chosen)
        watched.watch()

        @atexit.register
        def tell_of_unused() -> None:
            for action in chosen if watched.found_any() else ():  # launchers and compilers import PyTorch too
                action.tell_if_unused()
