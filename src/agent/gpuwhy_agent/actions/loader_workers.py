"""Has each DataLoader load in the background."""

from __future__ import annotations

from typing import Any

import torch

from gpuwhy_agent.actions import Action
from gpuwhy_agent.actions.pin_memory import PinMemory, set_option
from gpuwhy_agent.sites import Site

PREFETCHED = 2  # PyTorch's default


class LoaderWorkers(Action):
    reason = PinMemory.reason

    def on_loader(self, loader: Any, built: Site) -> None:
        if isinstance(loader.dataset, torch.utils.data.IterableDataset):
            return self.skip("each worker could repeat all of an IterableDataset")
        if loader.num_workers >= self.parameters["to"]:
            return self.skip(f"the loader already has {loader.num_workers} workers")
        had_none = loader.num_workers == 0
        set_option(self, loader, built, "num_workers", self.parameters["to"])
        if had_none:
            loader.prefetch_factor = PREFETCHED
            set_option(self, loader, built, "persistent_workers", True)
        if torch.cuda.is_available():
            set_option(self, loader, built, "pin_memory", True)
        return None
