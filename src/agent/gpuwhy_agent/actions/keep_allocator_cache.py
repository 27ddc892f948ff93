"""Has empty_cache() do nothing where the program calls it again and again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

import torch

from gpuwhy_agent import edits, sites
from gpuwhy_agent.actions import Action
from gpuwhy_agent.patching import around


class KeepAllocatorCache(Action):
    """A line that runs once, as after loading a checkpoint, costs no step any time, and may be needed."""

    reason = "no line of the program calls empty_cache() more than once"

    def on_start(self) -> None:
        self._calls: Counter[tuple[str, int]] = Counter()
        for owner in (torch.cuda, torch.cuda.memory, getattr(torch, "accelerator", None)):
            if hasattr(owner, "empty_cache"):
                around(owner, "empty_cache", self._empty)

    def _empty(self, original: Callable[[], None]) -> None:
        site = sites.here()
        if not site or sites.inside("torch._dynamo", "torch._inductor", "torch.cuda.graphs"):
            return original()
        self._calls[site[0].file, site[0].line] += 1
        if self._calls[site[0].file, site[0].line] == 1:
            return original()
        if not self.is_new_site():
            return None
        if sites.in_trainer():
            return self.changed(edits.with_keyword(site, "TrainingArguments", "torch_empty_cache_steps", None))
        return self.changed(edits.without_call(site, "empty_cache"))
