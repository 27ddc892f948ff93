"""Trains a compiled model with deterministic kernels, and prints its losses and how many graphs were compiled.

Under gpuwhy run, it asks for a second period of tracing halfway.
"""

import json
import os
import signal

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402
from torch import nn  # noqa: E402


class Mixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(1024, 1024), nn.GELU(), nn.Dropout(0.1), nn.LayerNorm(1024))

    def forward(self, x):
        return x + self.layers(x)


torch.manual_seed(0)
torch.use_deterministic_algorithms(True)
with torch.device("cuda"):
    compiled = Mixer()
    model = nn.Sequential(compiled, nn.TransformerEncoderLayer(1024, 8, batch_first=True), nn.Linear(1024, 1024))
compiled.compile()
optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
losses = []
for step in range(800):
    if step == 500 and "GPUWHY_SOCKET" in os.environ:
        os.kill(os.getppid(), signal.SIGUSR1)
    x = torch.randn(8, 128, 1024, device="cuda")
    loss = (model(x) - x).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item().hex())
print(json.dumps({"losses": losses, "graphs": torch._dynamo.utils.counters["stats"]["unique_graphs"]}))
