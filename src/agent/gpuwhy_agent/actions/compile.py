"""Compiles each model in place. Unlike the wrapper that torch.compile returns, that keeps the keys of checkpoints."""

from __future__ import annotations

import torch

from gpuwhy_agent.actions import Action
from gpuwhy_agent.program import Model


class Compile(Action):
    compiles = True
    mode: str | None = None

    def on_model(self, model: Model) -> None:
        if model.compiled or isinstance(model.module, torch.jit.ScriptModule):
            return self.skip("the model is already compiled")
        if model.replicated:
            return self.skip("DataParallel cannot copy a compiled model")
        model.module.compile(mode=self.mode)
        return self.changed_model(model, [f'MODEL.compile(mode="{self.mode}")' if self.mode else "MODEL.compile()"])
