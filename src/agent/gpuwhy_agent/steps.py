"""Decides which of a program's repeating events ends a step, and times the steps without making the host wait."""

from __future__ import annotations

import time
from collections import Counter, deque
from enum import IntEnum
from typing import Any

import torch

from gpuwhy_agent import sites

WARM_UP = 4  # steps in which compilers and CUDA graphs settle, and in which numbers are noted
MOST_EVENTS_BETWEEN = 8


class Kind(IntEnum):
    """A later one outranks those before it."""

    call = 1
    generate = 2
    backward = 3
    optimizer = 4
    replay = 5
    mark = 6


class Clock:
    """On a GPU, a step ends when the GPU has done its work, which an event in the stream tells."""

    def __init__(self, gpu: Any = None) -> None:
        self.gpu = gpu
        self._marks: deque[Any] = deque()

    def mark(self) -> None:
        if self.gpu is None:
            self._marks.append(time.monotonic_ns())
        else:
            self._marks.append(torch.cuda.current_stream(self.gpu).record_event(torch.cuda.Event(enable_timing=True)))

    def wait(self) -> None:
        if self.gpu is not None:
            torch.cuda.synchronize(self.gpu)

    def take(self) -> list[float]:
        """The nanoseconds of each step that has ended since the last time."""
        marks, lengths = self._marks, []
        while len(marks) > 1 and (self.gpu is None or marks[1].query()):
            start = marks.popleft()
            lengths.append(marks[0] - start if self.gpu is None else start.elapsed_time(marks[0]) * 1e6)
        return lengths


class Steps:
    """The steps of one source: an optimizer, say, or a model."""

    def __init__(self, kind: Kind, source: int) -> None:
        self.kind, self.source = kind, source
        self.site = sites.here()
        self.clock = Clock()
        self.count = 0
        self._others: Counter[int] = Counter()

    def gives_way_to(self, kind: Kind, source: int) -> bool:
        """To a higher kind, or to a source of its own kind that runs many times for each of its steps."""
        if kind != self.kind:
            return kind > self.kind
        if source == self.source:
            self._others.clear()
            return False
        self._others[source] += 1
        return self._others[source] >= MOST_EVENTS_BETWEEN
