"""Runs the forward pass in 16 bits. What leaves the model is FP32 again, unless the model has taken its own loss."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from gpuwhy_agent import edits, sites
from gpuwhy_agent.actions import Action
from gpuwhy_agent.program import Model


def _is_on(device: str) -> bool:
    return torch.is_autocast_enabled() if device == "cuda" else torch.is_autocast_cpu_enabled()


def _has_loss(output: Any) -> bool:
    return any(torch.is_tensor(leaf) and leaf.dim() == 0 and leaf.is_floating_point() for leaf in tree_leaves(output))


class Autocast(Action):
    _wrapped: Model | None = None

    def on_model(self, model: Model) -> None:
        module, device, dtype = model.module, model.device.type, getattr(torch, self.parameters["dtype"])
        if _is_on(device) or hasattr(module, "_original_forward"):  # Accelerate's wrapper
            return self.skip("autocast is already on")
        if not model.has(torch.float32):
            return self.skip("the model is not in FP32")
        if dtype == torch.float16 and torch.is_grad_enabled():
            return self.skip("training in float16 needs a GradScaler, which takes an edit")
        if model.replicated or "forward" in vars(module) or isinstance(module, torch.jit.ScriptModule):
            return self.skip("the model's forward cannot be replaced")
        narrow = torch.autocast(device, dtype)(type(module).forward)

        @functools.wraps(narrow)
        def forward(module: Any, /, *args: Any, **keywords: Any) -> Any:
            output = narrow(module, *args, **keywords)
            if _has_loss(output):
                return output
            return tree_map_only(torch.Tensor, lambda t: t.float() if t.dtype == dtype else t, output)

        # Bound this way, it follows the model into a copy, and a saved model has its plain forward.
        module.forward = forward.__get__(module)
        self._wrapped = model
        return None

    def on_output(self, model: Model, output: Any) -> None:
        if model is not self._wrapped:
            return None
        self._wrapped = None
        dtype = self.parameters["dtype"]
        if sites.in_trainer():
            switch = "bf16" if dtype == "bfloat16" else "fp16"
            return self.changed(edits.with_keyword(sites.here(), "TrainingArguments", switch, True))
        if sites.in_lightning():
            precision = "bf16-mixed" if dtype == "bfloat16" else "16-mixed"
            return self.changed(edits.with_keyword(sites.here(), "Trainer", "precision", precision))
        context = f'torch.autocast("{model.device.type}", torch.{dtype})'
        if _has_loss(output):
            return self.changed_model(model, [f"MODEL.forward = {context}(type(MODEL).forward).__get__(MODEL)"])
        each = f"lambda t: t.float() if t.dtype == torch.{dtype} else t"
        widened = f"torch.utils._pytree.tree_map_only(torch.Tensor, {each}, output)"
        lines = [
            f"@{context}",
            "def forward(self, *args, **kwargs):",
            "    output = type(self).forward(self, *args, **kwargs)",
            f"    return {'output.float()' if torch.is_tensor(output) and output.is_floating_point() else widened}",
            "MODEL.forward = forward.__get__(MODEL)",
        ]
        return self.changed_model(model, lines)
