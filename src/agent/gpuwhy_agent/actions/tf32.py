"""Lets FP32 matmuls and convolutions use tensor cores."""

from __future__ import annotations

import torch

from gpuwhy_agent.actions import Action
from gpuwhy_agent.program import Model


class Tf32(Action):
    def on_model(self, model: Model) -> None:
        if model.device.type == "cuda" and torch.cuda.get_device_capability(model.device) < (8, 0):
            return self.skip("this card has no TF32")
        if not model.has(torch.float32):
            return self.skip("the model is not in FP32")
        lines = []
        if torch.get_float32_matmul_precision() == "highest":
            torch.set_float32_matmul_precision("high")
            lines.append('torch.set_float32_matmul_precision("high")')
        if not torch.backends.cudnn.allow_tf32:
            torch.backends.cudnn.allow_tf32 = True
            lines.append("torch.backends.cudnn.allow_tf32 = True")
        return self.changed_model(model, lines) if lines else self.skip("TF32 is already on")
