"""Tunes GPT-2 by gpuwhy's advice alone: each round makes the plan's first change and times the result.

    python examples/case_study.py [FOLDER]

Needs a GPU with 60 GB, PyTorch and the gpuwhy package. FOLDER keeps each round's trace. See docs/case-study.md.
"""

from __future__ import annotations

import json
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import gpuwhy
import torch
import torch.nn.functional as F
from torch import nn

LAYERS, WIDTH, HEADS, TOKENS, VOCABULARY = 12, 768, 12, 1024, 50257
FLOPS_PER_TOKEN = 6 * (12 * LAYERS * WIDTH**2 + VOCABULARY * WIDTH) + 12 * LAYERS * WIDTH * TOKENS


@dataclass(frozen=True)
class Recipe:
    """The defaults are the naive BF16 version."""

    batch: int = 16
    vocabulary: int = VOCABULARY
    flash_attention: bool = False
    compiled: bool = False
    fused_optimizer: bool = False
    read_loss: bool = True


class Block(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.flash = recipe.flash_attention
        self.n1, self.n2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: Any, mask: Any) -> Any:
        q, k, v = self.qkv(self.n1(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        if self.flash:
            y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            y = (q @ k.transpose(-1, -2) / (WIDTH // HEADS) ** 0.5).masked_fill(mask, float("-inf")).softmax(-1) @ v
        x = x + self.out(y.transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.n2(x))))


class Gpt(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.tok, self.pos = nn.Embedding(recipe.vocabulary, WIDTH), nn.Embedding(TOKENS, WIDTH)
        nn.init.normal_(self.tok.weight, std=0.02)
        self.blocks, self.norm = nn.ModuleList(Block(recipe) for _ in range(LAYERS)), nn.LayerNorm(WIDTH)
        self.register_buffer("mask", torch.ones(TOKENS, TOKENS, dtype=torch.bool).triu(1))

    def forward(self, ids: Any, targets: Any) -> Any:
        x = self.tok(ids) + self.pos.weight
        for block in self.blocks:
            x = block(x, self.mask)
        return F.cross_entropy(F.linear(self.norm(x), self.tok.weight).flatten(0, 1), targets.flatten())


def training_step(recipe: Recipe) -> Callable[[], None]:
    with torch.device("cuda"):
        model = Gpt(recipe)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=recipe.fused_optimizer)
    run = torch.compile(model, dynamic=False) if recipe.compiled else model

    def step() -> None:
        ids = torch.randint(VOCABULARY, (recipe.batch, TOKENS + 1), device="cuda")
        with torch.autocast("cuda", torch.bfloat16):
            loss = run(ids[:, :-1], ids[:, 1:])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if recipe.read_loss:
            loss.item()

    return step


def follow(entry: gpuwhy.PlanEntry, recipe: Recipe) -> Recipe:
    """The same recipe, if it cannot express that change."""
    if entry.action == "pad_dimension" and entry.parameters.get("from") == recipe.vocabulary:
        return replace(recipe, vocabulary=entry.parameters["to"])
    return {
        "sdpa": replace(recipe, flash_attention=True),
        "compile": replace(recipe, compiled=True),
        "fused_optimizer": replace(recipe, fused_optimizer=True),
        "keep_values_on_gpu": replace(recipe, read_loss=False),
        "larger_batch": replace(recipe, batch=2 * recipe.batch),
    }.get(entry.action, recipe)


def time_ms(step: Callable[[], None], count: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count * 1e3


@dataclass(frozen=True)
class Round:
    step_ms: float
    tokens_per_second: float
    peak_bytes: int
    report: gpuwhy.Report


def time_and_trace(recipe: Recipe, trace: Path) -> tuple[float, int]:
    step = training_step(recipe)
    time_ms(step, 3)
    torch.cuda.reset_peak_memory_stats()
    step_ms = statistics.median(time_ms(step, 5) for _ in range(3))
    with gpuwhy.profile(trace, steps=2, skip=1, stacks=False, step_ms=step_ms) as profile:
        for _ in range(3):
            step()
            profile.step()
    return step_ms, torch.cuda.max_memory_allocated()


def measure(recipe: Recipe, trace: Path) -> Round:
    # Each round has a process of its own, since launches stay slower once the profiler has run.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        step_ms, peak_bytes = process.submit(time_and_trace, recipe, trace).result()
    trace.with_suffix("").write_text(json.dumps({"recipe": asdict(recipe), "step_ms": step_ms}) + "\n")
    return Round(step_ms, recipe.batch * TOKENS / step_ms * 1e3, peak_bytes, gpuwhy.report(trace, step_ms=step_ms))


def print_row(change: str, predicted: float | None, before: Round | None, now: Round) -> None:
    real = "" if before is None else f"{1 - before.tokens_per_second / now.tokens_per_second:.0%}"
    mfu = now.tokens_per_second * FLOPS_PER_TOKEN / 1e12 / (now.report.gpus[0].peak_tflops or float("nan"))
    cells = [change, "" if predicted is None else f"{predicted:.0%}", real, f"{now.step_ms:.1f} ms"]
    print("|", " | ".join([*cells, f"{now.tokens_per_second:,.0f}", f"{mfu:.1%}"]), "|", flush=True)


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "case-study")
    folder.mkdir(parents=True, exist_ok=True)
    recipe = Recipe()
    first = now = measure(recipe, folder / "round0.json.gz")
    print(now.report.gpus[0].name, "\n")
    print("| Change | Predicted saving | Real saving | Step | Tokens/s | MFU |\n|---|--:|--:|--:|--:|--:|")
    print_row("none", None, None, now)

    for number in range(1, 8):
        entry = now.report.plan[0] if now.report.plan else None
        if entry is None or follow(entry, recipe) == recipe:
            break
        recipe, before = follow(entry, recipe), now
        now = measure(recipe, folder / f"round{number}.json.gz")
        print_row(f"`{entry.action}`", entry.saving, before, now)

    # The fixes freed memory, into which the batch may grow.
    recipe = replace(recipe, batch=recipe.batch * max(first.peak_bytes // now.peak_bytes, 1))
    if recipe.batch > Recipe().batch:
        print_row(f"batch of {recipe.batch}", None, now, measure(recipe, folder / "last.json.gz"))


if __name__ == "__main__":
    main()
