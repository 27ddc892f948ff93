"""Stores the weights of convolutions in NHWC. Their results follow, whatever the layout of the input."""

from __future__ import annotations

import torch

from gpuwhy_agent.actions import Action
from gpuwhy_agent.program import Model

LAYOUTS = {4: "channels_last", 5: "channels_last_3d"}


class ChannelsLast(Action):
    def on_model(self, model: Model) -> None:
        convolutions = (torch.nn.Conv2d, torch.nn.Conv3d, torch.nn.ConvTranspose2d, torch.nn.ConvTranspose3d)
        weights = [each.weight for each in model.module.modules() if isinstance(each, convolutions)]
        if not weights:
            return self.skip("the model has no 2-D or 3-D convolution")
        dimensions = {each.dim() for each in [*model.module.parameters(), *model.module.buffers()]} & set(LAYOUTS)
        if len(dimensions) > 1:
            return self.skip("the model has tensors of both four and five dimensions")
        name = LAYOUTS[weights[0].dim()]
        layout = getattr(torch, name)
        if all(weight.stride(1) == 1 for weight in weights):
            return self.skip(f"the model is already in {name}")
        model.module.to(memory_format=layout)
        return self.changed_model(model, [f"MODEL.to(memory_format=torch.{name})"])
