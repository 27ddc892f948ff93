"""Time and peak memory of `gpuwhy report` on a job of 1,024 ranks, in turns with the release ce2377e.

    ./dev benchmark many_ranks [--against GPUWHY] [--input FOLDER]

Without --against, the release is built once, in build/ce2377e. It fails if either figure is over
1.5 times the release's.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from report_speed import ROOT, run_once

RELEASE = "ce2377e"
RANKS = 1024
PAIRS = 7
MOST = 1.5
CALLS = [
    ("aten::add", "void at::native::vectorized_elementwise_kernel<4, add>"),
    ("aten::mm", "nvjet_tst_256x128_64x4_1x2_h_bz_coopA_TNT"),
    ("nccl:all_reduce", "ncclDevKernel_AllReduce_Sum_bf16_RING_LL"),
]


def events_of_rank(chance: random.Random) -> Iterator[dict[str, Any]]:
    """Ten steps of 100 kernels, of which every tenth is an all-reduce. Times are microseconds."""
    host = {"ph": "X", "pid": 1, "tid": 1}
    shapes = {"Input type": ["c10::BFloat16"] * 2, "Input Dims": [[1024, 1024]] * 2}
    for i in range(1000):
        start = 1e9 + 30 * i
        if i % 100 == 0:
            yield {**host, "cat": "user_annotation", "name": f"ProfilerStep#{i // 100}", "ts": start, "dur": 2999}
        op, kernel = CALLS[2 if i % 10 == 9 else i % 2]
        yield {**host, "cat": "cpu_op", "name": op, "ts": start + 1, "dur": 8, "args": shapes}
        link = {"correlation": i + 1}
        yield {**host, "cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": start + 2, "dur": 4, "args": link}
        args = {**link, "device": 0, "stream": 7, "grid": [132, 1, 1], "block": [256, 1, 1]}
        length = round(chance.uniform(15, 23), 3)
        yield {**host, "pid": 0, "cat": "kernel", "name": kernel, "ts": start + 7, "dur": length, "args": args}


def write_job(folder: Path) -> Path:
    folder.mkdir()
    chance = random.Random(1)
    for rank in range(RANKS):
        trace = {
            "deviceProperties": [{"id": 0, "name": "NVIDIA H200", "numSms": 132}],
            "distributedInfo": {"rank": rank, "world_size": RANKS},
            "traceEvents": list(events_of_rank(chance)),
        }
        (folder / f"rank-{rank}.json").write_text(json.dumps(trace))
    return folder


def build_release() -> Path:
    source = ROOT / "build" / RELEASE
    binary = source / "build/bin/gpuwhy"
    if not binary.exists():
        source.mkdir(parents=True, exist_ok=True)
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        subprocess.run([source / "dev", "build"], check=True)  # which installs what that release needs
    return binary


def compare(label: str, binaries: tuple[Path, Path], arguments: list[str | Path]) -> bool:
    pairs = [[run_once([binary, "report", *arguments]) for binary in binaries] for _ in range(PAIRS)]
    ratios = [ours.seconds / theirs.seconds for ours, theirs in pairs]
    ours_s, theirs_s = (statistics.median(cost.seconds for cost in side) for side in zip(*pairs))
    ours_mb, theirs_mb = (max(cost.megabytes for cost in side) for side in zip(*pairs))
    print(
        f"{label:9}{ours_s:.2f} s against {theirs_s:.2f}: {statistics.median(ratios):.2f} times "
        f"({min(ratios):.2f}-{max(ratios):.2f} in {PAIRS} pairs); "
        f"{ours_mb:.0f} MB against {theirs_mb:.0f}: {ours_mb / theirs_mb:.2f} times",
        flush=True,
    )
    return max(statistics.median(ratios), ours_mb / theirs_mb) <= MOST


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", type=Path, metavar="GPUWHY")
    parser.add_argument("--input", type=Path, metavar="FOLDER")
    args = parser.parse_args()
    binaries = (ROOT / "build/bin/gpuwhy", args.against or build_release())
    with tempfile.TemporaryDirectory() as folder:
        job = args.input or write_job(Path(folder) / "job")
        forms: dict[str, list[str | Path]] = {
            "terminal": [],
            "JSON": ["--json"],
            "page": ["--html", f"{folder}/a.html"],
        }
        within = [compare(label, binaries, [job, *flags]) for label, flags in forms.items()]
    sys.exit(0 if all(within) else f"over {MOST} times the release")


if __name__ == "__main__":
    main()
