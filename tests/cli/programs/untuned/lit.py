"""Trains with Lightning a module that has no forward of its own."""

import json

import lightning
from torch import bfloat16, is_anomaly_enabled, nn, optim, randn
from torch.utils.data import DataLoader

effects = {}


class Coder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Flatten())
        self.decoder = nn.Linear(16, 2)
        self.encoder[0].register_forward_hook(lambda *call: effects.update(autocast=call[2].dtype == bfloat16))

    def training_step(self, batch, index):
        loss = self.decoder(self.encoder(batch)).square().mean()
        effects["no_anomaly_mode"] = not is_anomaly_enabled()
        effects["channels_last"] = self.encoder[0].weight.stride(1) == 1
        effects["loader_workers"] = self.trainer.train_dataloader.num_workers == 2
        effects["fused_optimizer"] = self.optimizers().param_groups[0]["fused"]
        return loss

    def configure_optimizers(self):
        return optim.Adam(self.parameters())

    def train_dataloader(self):
        return DataLoader(list(randn(48, 3, 4, 4)), batch_size=8)


lightning.Trainer(max_epochs=1, detect_anomaly=True, enable_progress_bar=False).fit(Coder())
print(json.dumps({"effects": effects}))
