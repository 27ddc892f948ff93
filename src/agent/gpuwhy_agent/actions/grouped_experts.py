"""Runs the experts of a model of Transformers as one grouped matmul."""

from __future__ import annotations

from gpuwhy_agent.actions import Action
from gpuwhy_agent.program import Model


class GroupedExperts(Action):
    def on_model(self, model: Model) -> None:
        self.skip("no model of Transformers has a loop over experts that can be switched")
        for part in model.of_transformers():
            configs = [
                each.config for each in part.modules() if hasattr(each, "num_experts") and hasattr(each, "config")
            ]
            looping = [each for each in configs if getattr(each, "_experts_implementation", None) == "eager"]
            if looping:
                part.set_experts_implementation("grouped_mm")
            if any(each._experts_implementation == "grouped_mm" for each in looping):
                self.changed_model(model, ['MODEL.set_experts_implementation("grouped_mm")'], part)
