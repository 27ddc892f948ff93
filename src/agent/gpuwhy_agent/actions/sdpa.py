"""Switches a model of Transformers to PyTorch's fused attention."""

from __future__ import annotations

from gpuwhy_agent.actions import Action
from gpuwhy_agent.program import Model


class Sdpa(Action):
    def on_model(self, model: Model) -> None:
        self.skip("only a model of Transformers has the switch; attention that is written out takes an edit")
        for part in model.of_transformers():
            if part.config._attn_implementation != "eager":
                self.skip(f"attention is already {part.config._attn_implementation}")
                continue
            part.set_attn_implementation("sdpa")
            if part.config._attn_implementation == "sdpa":
                self.changed_model(model, ['MODEL.set_attn_implementation("sdpa")'], part)
            else:
                self.skip(f"{type(part).__name__} cannot switch once it is built")
