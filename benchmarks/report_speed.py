"""Times `gpuwhy report` on large inputs beside a peer, and measures peak memory.

    ./dev benchmark report_speed [CASE...] [--against GPUWHY]

pytorch  a 250 MB trace, plain and gzipped, beside HolisticTraceAnalysis
growth   the same trace at 250 MB and at 2.5 GB
nsys     a million-kernel Nsight Systems export, beside SQLite's own sum per kernel
log      an nvidia-smi log of eight GPUs, 3 days and 12 days long, beside pandas

With --against GPUWHY, another build takes turns with this one on the 250 MB trace and the 3-day log.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import large_inputs

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "examples/gpt2_naive.json.gz"
LOG = ROOT / "tests/data/h200_known/nvidia_smi.csv"
RUNS = 5

HTA = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
"""
PANDAS = """
import sys, pandas
log = pandas.read_csv(sys.argv[1], skipinitialspace=True)
log["timestamp"] = pandas.to_datetime(log["timestamp"], format="%Y/%m/%d %H:%M:%S.%f")
for name, unit in ("utilization.gpu [%]", " %"), ("power.draw [W]", " W"), ("memory.used [MiB]", " MiB"):
    log[name] = log[name].str.removesuffix(unit).astype(float)
log.groupby("index").mean(numeric_only=True)
"""
KERNEL_SUMS = """
import sqlite3, sys
sqlite3.connect(sys.argv[1]).execute(
    "SELECT value, count(*), sum(end - start) FROM CUPTI_ACTIVITY_KIND_KERNEL"
    " JOIN StringIds ON id = demangledName GROUP BY demangledName").fetchall()
"""


@dataclass
class Cost:
    seconds: float
    megabytes: float


def run_once(command: list[str | Path]) -> Cost:
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read().decode(errors='replace')}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def measure(label: str, path: Path, command: list[str | Path], runs: int) -> Cost:
    costs = [run_once(command) for _ in range(runs)]
    times = [cost.seconds for cost in costs]
    cost = Cost(statistics.median(times), max(cost.megabytes for cost in costs))
    spread = f"{min(times):.2f}-{max(times):.2f} s in {runs} runs" if runs > 1 else "1 run"
    size = path.stat().st_size / 1e6
    print(
        f"{label:24}{size:6.0f} MB file {cost.seconds:7.2f} s {cost.megabytes:6.0f} MB memory   ({spread})", flush=True
    )
    return cost


def report(label: str, path: Path) -> Cost:
    return measure(label, path, [ROOT / "build/bin/gpuwhy", "report", path], RUNS)


def write(writer: Callable[[Path, int, Path], None], size: int, target: Path, source: Path = SOURCE) -> Path:
    # A child's peak memory starts at its parent's, so the parent must stay small.
    with multiprocessing.Pool(1) as pool:
        pool.apply(writer, (source, size, target))
    os.sync()
    return target


def pytorch(folder: Path) -> None:
    trace = write(large_inputs.repeated_trace, 20, folder / "trace.json")
    ours = report("gpuwhy", trace)
    peer = measure("HolisticTraceAnalysis", trace, [sys.executable, "-c", HTA, folder], 1)
    subprocess.run(["gzip", trace], check=True)
    report("gpuwhy, gzip", folder / "trace.json.gz")
    print(f"{peer.seconds / ours.seconds:.0f} times as fast, in 1/{peer.megabytes / ours.megabytes:.0f} of the memory")


def growth(folder: Path) -> None:
    small, large = (report("gpuwhy", write(large_inputs.repeated_trace, n, folder / "trace.json")) for n in (20, 200))
    print(f"10 times the trace takes {large.seconds / small.seconds:.1f} times as long")


def nsys(folder: Path) -> None:
    export = write(large_inputs.nsys_export, 1_000_000, folder / "profile.sqlite")
    report("gpuwhy", export)
    measure("SQLite, sums only", export, [sys.executable, "-c", KERNEL_SUMS, export], RUNS)


def log(folder: Path) -> None:
    for days in (12, 3):
        path = write(large_inputs.telemetry_log, 24 * days, folder / "gpu.csv", LOG)
        seconds = report("gpuwhy", path).seconds
        print(f"{path.stat().st_size / 1e6 / seconds:.0f} MB/s")
    measure("pandas, three means", path, [sys.executable, "-c", PANDAS, path], 1)


def against(other: Path, folder: Path) -> None:
    trace = write(large_inputs.repeated_trace, 20, folder / "trace.json")
    polls = write(large_inputs.telemetry_log, 72, folder / "gpu.csv", LOG)
    for path in trace, polls:
        pairs = [[run_once([each, "report", path]) for each in (ROOT / "build/bin/gpuwhy", other)] for _ in range(31)]
        ratio = statistics.median(ours.seconds / theirs.seconds for ours, theirs in pairs)
        ours_mb, theirs_mb = (max(cost.megabytes for cost in side) for side in zip(*pairs))
        print(f"{path.name}: {ratio - 1:+.1%} time in {len(pairs)} pairs; {ours_mb:.0f} MB against {theirs_mb:.0f}")


def main() -> None:
    cases = {case.__name__: case for case in (pytorch, growth, nsys, log)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(cases))
    parser.add_argument("--against", type=Path, metavar="GPUWHY")
    args = parser.parse_args()
    if args.against:
        with tempfile.TemporaryDirectory() as folder:
            return against(args.against, Path(folder))
    for name in args.cases:
        if name not in cases:
            parser.error(f"no case {name}")
        print(f"\n{name}, on {len(os.sched_getaffinity(0))} cores", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            cases[name](Path(folder))


if __name__ == "__main__":
    main()
