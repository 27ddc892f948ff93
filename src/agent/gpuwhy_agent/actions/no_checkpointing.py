"""Has a model of Transformers keep its activations."""

from __future__ import annotations

from gpuwhy_agent import edits, sites
from gpuwhy_agent.actions import Action
from gpuwhy_agent.patching import around, when_imported


class NoCheckpointing(Action):
    """Trainers and PEFT turn checkpointing on at various times, so the call that does it is what is changed."""

    reason = "no model of Transformers has gradient checkpointing on"

    def on_start(self) -> None:
        when_imported(
            "transformers.modeling_utils",
            lambda module: around(module.PreTrainedModel, "gradient_checkpointing_enable", self._leave_off),
        )

    def _leave_off(self, *args: object, **keywords: object) -> None:
        site = sites.here()
        if sites.in_trainer():
            self.changed(edits.with_keyword(site, "TrainingArguments", "gradient_checkpointing", False))
        elif sites.inside("peft.utils"):
            self.changed(
                edits.with_keyword(site, "prepare_model_for_kbit_training", "use_gradient_checkpointing", False)
            )
        else:
            self.changed(edits.without_call(site, "gradient_checkpointing_enable"))
