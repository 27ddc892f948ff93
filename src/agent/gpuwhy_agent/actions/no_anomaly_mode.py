"""Keeps autograd's anomaly mode off."""

from __future__ import annotations

from collections.abc import Callable

import torch

from gpuwhy_agent import edits, sites
from gpuwhy_agent.actions import Action
from gpuwhy_agent.patching import around


class NoAnomalyMode(Action):
    reason = "anomaly mode is not on"

    def on_start(self) -> None:
        around(torch, "set_anomaly_enabled", self._set)

    def _set(self, original: Callable[..., None], enabled: bool, *args: object, **keywords: object) -> None:
        original(False, *args, **keywords)
        if not enabled or sites.inside("torch._dynamo", "torch._functorch") or not self.is_new_site():
            return
        if sites.in_lightning():
            self.changed(edits.with_keyword(sites.here(), "Trainer", "detect_anomaly", False))
        else:
            self.changed(edits.without_call(sites.here(), "detect_anomaly", "torch.autograd.set_detect_anomaly(False)"))
