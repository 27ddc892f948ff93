"""Makes an optimizer's step one kernel."""

from __future__ import annotations

from typing import Any

import torch

from gpuwhy_agent import edits, names, sites
from gpuwhy_agent.actions import Action
from gpuwhy_agent.sites import Site

# A checkpoint brings its own options, which would undo the keyword.
FUSE_WHEN_RESUMED = [
    "MODEL.register_load_state_dict_pre_hook(",
    '    lambda _, old: {**old, "param_groups": [dict(g, fused=True, foreach=None) for g in old["param_groups"]]}',
    ")",
]


class FusedOptimizer(Action):
    reason = "no optimizer took a step"

    def on_optimizer(self, optimizer: Any, built: Site) -> None:
        name, groups = type(optimizer).__name__, optimizer.param_groups
        parameters = [each for group in groups for each in group["params"] if each.grad is not None]
        if type(optimizer) not in (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD):
            return self.skip(f"{name} has no fused form")
        if all(group.get("fused") for group in groups):
            return self.skip("the optimizer is already fused")
        if any(each.grad.is_sparse or not each.is_floating_point() for each in parameters):
            return self.skip("a gradient is sparse or complex")
        if any(group.get("differentiable") for group in groups):
            return self.skip("the optimizer is differentiable")
        changes = [edits.with_keyword(built, name, "fused", True)]
        if optimizer.defaults.get("foreach"):
            changes.append(edits.with_keyword(built, name, "foreach", None))
        if sites.in_trainer() and isinstance(changes[0], edits.Request) and name == "AdamW":
            changes = [edits.with_keyword(built, "TrainingArguments", "optim", "adamw_torch_fused")]
        if optimizer.state:
            changes.append(names.after_building(built, optimizer, FUSE_WHEN_RESUMED, "optimizer"))
        for group in groups:
            group.update(fused=True, foreach=None)
        for parameter, state in optimizer.state.items():  # that of a checkpoint counts its steps on the host
            if torch.is_tensor(state.get("step")):
                state["step"] = state["step"].to(parameter.device, torch.float32)
        return self.changed(*changes)
