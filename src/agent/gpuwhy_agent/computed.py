"""Notes what a program computes in its first steps, for gpuwhy to compare between runs."""

from __future__ import annotations

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

SAMPLE = 256
MOST_OF_A_KIND = 64
TOKENS = 3


def _sample(tensor: Any) -> list[float]:
    """The same elements in any layout. A prime keeps them from lining up with a dimension."""
    count = tensor.numel()
    places = range(count) if count <= SAMPLE else [i * 2_654_435_761 % count for i in range(SAMPLE)]
    return tensor.detach().take(torch.tensor(list(places), device=tensor.device)).tolist()


def _norm(gradient: Any) -> float:
    gradient = gradient.to_local() if hasattr(gradient, "to_local") else gradient
    gradient = gradient.coalesce().values() if gradient.is_sparse else gradient
    return float(torch.linalg.vector_norm(gradient, dtype=torch.promote_types(gradient.dtype, torch.float32)))


class Computed:
    """What cannot be read, such as a tensor inside vmap, is missing, and gpuwhy says so if all of it is."""

    def __init__(self) -> None:
        self.values: dict[str, dict[str, Any]] = {}
        self._counts: Counter[str] = Counter()

    def _next(self, kind: str) -> str | None:
        self._counts[kind] += 1
        return f"{kind} {self._counts[kind]}" if self._counts[kind] <= MOST_OF_A_KIND else None

    def _note(self, key: str, quantity: str, step: int, read: Callable[[], list[float]]) -> None:
        with suppress(Exception), torch.no_grad():
            numbers = [number if math.isfinite(number) else None for number in read()]
            self.values[key] = {"quantity": quantity, "step": step, "numbers": numbers}

    def note_backward(self, step: int, losses: Any, parameters: Iterable[Any]) -> None:
        if key := self._next("backward"):
            gradients = [each.grad for each in parameters if each.grad is not None]
            self._note(f"{key} loss", "loss", step, lambda: _sample(tree_leaves(losses)[0]))
            if gradients:
                self._note(f"{key} gradients", "gradients", step, lambda: [math.hypot(*map(_norm, gradients))])

    def note_output(self, output: Any) -> None:
        tensors = [leaf for leaf in tree_leaves(output) if torch.is_tensor(leaf) and leaf.is_floating_point()]
        if key := self._next("call"):
            for index, tensor in enumerate(tensors[:2]):
                self._note(f"{key} output {index}", "output", 0, partial(_sample, tensor))

    def logits_processor(self) -> Callable[[Any, Any], Any]:
        """One near tie changes every later token, so scores are noted under the tokens that led to them."""
        key, left = self._next("generate"), TOKENS

        def note(tokens: Any, scores: Any) -> Any:
            nonlocal left
            if key and (left := left - 1) >= 0:
                before = zlib.crc32(repr(tokens[0].tolist()).encode())
                self._note(f"{key} after {before}", "output", 0, lambda: _sample(scores[0]))
            return scores

        return note
