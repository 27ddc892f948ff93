"""Has each DataLoader deliver its batches in pinned memory, from which copies to the GPU are faster."""

from __future__ import annotations

from typing import Any

import torch

from gpuwhy_agent import edits, sites
from gpuwhy_agent.actions import Action
from gpuwhy_agent.sites import Site


def set_option(action: Action, loader: Any, built: Site, name: str, value: object) -> None:
    if getattr(loader, name) == value:
        return
    vars(loader)[name] = value  # a DataLoader guards some of these once it is built
    if sites.in_trainer():
        action.changed(edits.with_keyword(built, "TrainingArguments", f"dataloader_{name}", value))
    elif not sites.inside("accelerate.data_loader", "lightning.pytorch.utilities", "pytorch_lightning.utilities"):
        action.changed(edits.with_keyword(built, type(loader).__name__, name, value))


class PinMemory(Action):
    reason = "the program has no DataLoader"

    def on_loader(self, loader: Any, built: Site) -> None:
        if not torch.cuda.is_available():
            return self.skip("there is no GPU to pin memory for")
        self.skip("the loader already pins its memory")
        return set_option(self, loader, built, "pin_memory", True)
