"""Trains a small model on the fake GPU. Tests find its lines by the comments."""

import argparse

import fake_device
import torch
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(32, 96), nn.Linear(96, 32)

    def forward(self, x):
        wide = self.up(x)  # up
        wide = torch.relu(wide)  # relu
        return x + self.down(wide)  # down


class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 10**6

    def __getitem__(self, index):
        return torch.full((32,), index % 7 / 7)


def build():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = nn.Sequential(Block(), Block(), nn.Dropout(0.1))
    return model, torch.optim.Adam(model.parameters(), 1e-3)


def train(model, optimizer, steps, accumulate=1, workers=0, rows=lambda step: 64):
    batches = iter(torch.utils.data.DataLoader(Rows(), 64, num_workers=workers))
    losses = []
    for step in steps:
        for _ in range(accumulate):
            x = next(batches)[: rows(step)]  # batch
            with fake_device.pytorch_kernels():
                with torch.profiler.record_function("model"):
                    y = model(x)  # model
                loss = y.square().mean()  # loss
                loss.backward()  # backward
        with fake_device.pytorch_kernels():
            optimizer.step()  # optimizer
        optimizer.zero_grad()
        losses.append(loss.item().hex())
    return losses


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--accumulate", type=int, default=1)
    options = vars(parser.parse_args())
    fake_device.start()
    print(*train(*build(), fake_device.steps(), **options)[:12])
