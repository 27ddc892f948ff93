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
        module, option = model.module, f'mode="{self.mode}"' if self.mode else ""
        if not type(module).forward.__module__.startswith("torch."):
            module.compile(mode=self.mode)
            return self.changed_model(model, [f"MODEL.compile({option})"])
        # That method does nothing for PyTorch's own classes, such as Sequential.
        module.forward = torch.compile(module.forward.__func__, mode=self.mode).__get__(module)
        arguments = ", ".join(filter(None, ["MODEL.forward.__func__", option]))
        return self.changed_model(model, [f"MODEL.forward = torch.compile({arguments}).__get__(MODEL)"])
