"""Gives every trial the same random numbers. A program that seeds a generator itself overrides this."""

from __future__ import annotations

import os
import random
import sys
import zlib

from gpuwhy_agent.patching import when_imported


def fix() -> None:
    rank = os.environ.get("RANK", "")
    seed = int(rank) if rank.isdecimal() else 0
    random.seed(seed)
    when_imported("numpy.random", lambda module: module.seed(seed))
    when_imported("torch", lambda torch: torch.manual_seed(seed))


def change() -> None:
    """From here on, the numbers are others. Ranks that shared theirs still do."""
    torch = sys.modules["torch"]
    random.seed(random.getrandbits(32))
    torch.manual_seed((torch.initial_seed() + 7919) % 2**63)
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed(numpy.randint(2**31))


def state() -> str:
    """Differs between two runs if one has drawn more numbers than the other."""
    torch = sys.modules["torch"]
    states = [random.getstate(), torch.get_rng_state().tolist()]
    if torch.cuda.is_initialized():
        states += [each.tolist() for each in torch.cuda.get_rng_state_all()]
    if numpy := sys.modules.get("numpy.random"):
        states.append(numpy.get_state(legacy=False))
    return f"{zlib.crc32(repr(states).encode()):08x}"
