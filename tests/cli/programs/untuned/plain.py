"""Trains two models in a plain loop, one from a checkpoint, and prints which actions it finds in effect."""

import json
import os

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

seen = {}


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Conv2d(3, 4, 3), nn.Linear(4, 1)

    def forward(self, x):
        wide = self.first(x)
        seen["autocast"] = wide.dtype == torch.bfloat16
        seen["compile"] = torch.compiler.is_compiling()
        return self.last(wide.mean((2, 3)))


def build():
    return Critic().to("cpu").train()


torch.set_num_threads(1)
torch.autograd.set_detect_anomaly(True)
critic = build()
maker, data = nn.Sequential(nn.Conv2d(3, 3, 3)), TensorDataset(torch.randn(64, 3, 8, 8))
for_critic = torch.optim.AdamW(
    critic.parameters(),
    foreach=True,  # (a comment)
)
for_maker = torch.optim.SGD(maker.parameters(), 0.01, momentum=0.9)
earlier = torch.optim.AdamW(critic.parameters()).state_dict()
earlier["state"][0] = {name: torch.ones(4, 3, 3, 3) for name in ("exp_avg", "exp_avg_sq")} | {"step": torch.tensor(9.0)}
for_critic.load_state_dict(earlier)

has_gpu, torch.cuda.is_available = torch.cuda.is_available, lambda: True
loader = DataLoader(data, 8, num_workers=0)
torch.cuda.is_available = has_gpu

emptied = []
torch.cuda.memory.is_initialized = lambda: emptied.append(1)
for (x,) in loader:
    score = critic(maker(x))
    score.square().mean().backward()
    for optimizer in (for_critic, for_maker):
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.empty_cache()

graphs = torch._dynamo.utils.counters["stats"]["unique_graphs"]
effects = {
    "autocast": seen["autocast"] and score.dtype == torch.float32,
    "compile": seen["compile"] and graphs >= 2,
    "tf32": torch.get_float32_matmul_precision() == "high",
    "channels_last": all(conv.weight.stride(1) == 1 for conv in (critic.first, maker[0])),
    "fused_optimizer": all(each.param_groups[0]["fused"] for each in (for_critic, for_maker)),
    "loader_workers": loader.num_workers == 2 and loader.persistent_workers,
    "pin_memory": loader.pin_memory,
    "no_anomaly_mode": not torch.is_anomaly_enabled(),
    "keep_allocator_cache": len(emptied) <= 1,
}
torch.save(critic, os.environ["SAVED"])
print(json.dumps({"effects": effects, "keys": list(critic.state_dict())}))
