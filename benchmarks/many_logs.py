"""Memory and time of `gpuwhy report` on the logs of a cluster, under a cap on memory.

    ./dev benchmark many_logs [CASE...] [--against GPUWHY] [--scale SHARE]

memory  100 logs of 8.8 MB; fails over 200 MB
growth  ten times the files, GPUs and Xids, in every form; fails over twelve times as long
speed   one large log, in turns with the release ce2377e; fails under 90% of its speed

Without --against, the release is built once, in build/ce2377e. --scale shrinks the inputs for a quick look.
"""

from __future__ import annotations

import argparse
import datetime
import resource
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from many_ranks import build_release
from report_speed import ROOT, Cost, run_once

OURS = ROOT / "build/bin/gpuwhy"
CAP_BYTES = 2_000_000_000
MOST_MEGABYTES = 200
MOST_GROWTH = 12
LEAST_SPEED = 0.9
RUNS = 5
PAIRS = 15
START = datetime.datetime(2025, 6, 1, tzinfo=datetime.timezone.utc)
CODES = (13, 31, 43, 48, 63, 79, 94, 119)


def write_log(path: Path, seconds: int, hosts: int = 0) -> Path:
    """Eight GPUs a host, polled every second. Without `hosts` it is of one, and names none."""
    names = [f"n{host}, " for host in range(hosts)] or [""]
    with path.open("w") as file:
        file.write("hostname, " * (hosts > 0) + "timestamp, index, name, pci.bus_id, utilization.gpu [%], ")
        file.write("memory.used [MiB], memory.total [MiB], power.draw [W], power.limit [W], temperature.gpu\n")
        for second in range(seconds):
            time = f"{START + datetime.timedelta(seconds=second):%Y/%m/%d %H:%M:%S}.100"
            load = 95 if second % 600 < 500 else 0
            values = f"{load} %, 8192 MiB, 143771 MiB, {80 + 5 * load + second % 7}.25 W, 700.00 W, 69"
            file.writelines(
                f"{name}{time}, {gpu}, NVIDIA H200, 00000000:{16 + gpu:02X}:00.0, {values}\n"
                for name in names
                for gpu in range(8)
            )
    return path


def write_logs(folder: Path, count: int, seconds: int) -> None:
    first = write_log(folder / "n0.csv", seconds)
    for host in range(1, count):
        shutil.copy(first, folder / f"n{host}.csv")


def write_xids(folder: Path, count: int, hosts: int) -> None:
    with (folder / "kern.log").open("w") as file:
        for i in range(count):
            time = (START + datetime.timedelta(seconds=i)).isoformat()
            gpu, code = i // hosts % 8, CODES[i // hosts // 8 % len(CODES)]
            file.write(f"{time} n{i % hosts} kernel: NVRM: Xid (PCI:0000:{16 + gpu:02x}:00): {code}, pid={i}, Text\n")


def many_files(folder: Path, count: int) -> None:
    write_logs(folder, count, 5)


def many_gpus(folder: Path, count: int) -> None:
    write_log(folder / "gpu.csv", 10, max(count // 8, 1))


def many_xids(folder: Path, count: int) -> None:
    write_log(folder / "n0.csv", 600)
    write_xids(folder, count, 1)


def many_of_both(folder: Path, count: int) -> None:
    many_gpus(folder, count)
    write_xids(folder, 25 * count, max(count // 8, 1))


def forms(folder: Path) -> dict[str, list[str | Path]]:
    return {"terminal": [], "JSON": ["--json"], "Markdown": ["--markdown"], "page": ["--html", folder / "page.html"]}


def report(path: Path, flags: list[str | Path]) -> Cost:
    return run_once([OURS, "report", path, "--price-per-hour", "2", *flags])


def memory(folder: Path, scale: float) -> bool:
    logs, count = folder / "logs", max(round(100 * scale), 1)
    logs.mkdir()
    write_logs(logs, count, 10_000)
    size = (logs / "n0.csv").stat().st_size / 1e6
    costs = {form: report(logs, flags) for form, flags in forms(folder).items()}
    for form, cost in costs.items():
        print(f"{count} logs of {size:.1f} MB, {form:9}{cost.megabytes:4.0f} MB in {cost.seconds:.1f} s", flush=True)
    return all(cost.megabytes < MOST_MEGABYTES for cost in costs.values())


def growth(folder: Path, scale: float) -> bool:
    kinds: dict[str, tuple[Callable[[Path, int], None], int]] = {
        "files": (many_files, 500),
        "GPUs": (many_gpus, 400),
        "Xids": (many_xids, 10_000),
        "GPUs, with 25 Xids each": (many_of_both, 400),
    }
    ratios = []
    for label, (writer, full) in kinds.items():
        count = max(round(full * scale), 1)
        small, large = (folder / f"{writer.__name__}_{size}" for size in (count, 10 * count))
        for path, size in (small, count), (large, 10 * count):
            path.mkdir()
            writer(path, size)
        for form, flags in forms(folder).items():
            pairs = [[report(path, flags).seconds for path in (small, large)] for _ in range(RUNS)]
            small_s, large_s = (statistics.median(side) for side in zip(*pairs))
            ratios.append(large_s / small_s)
            what = f"{count} to {10 * count} {label}"
            print(f"{what:37}{form:9}{small_s:.2f} to {large_s:.2f} s: {ratios[-1]:.1f} times", flush=True)
    return max(ratios) <= MOST_GROWTH


def speed(folder: Path, scale: float, release: Path) -> bool:
    log = write_log(folder / "gpu.csv", max(round(200_000 * scale), 2))
    pairs = [[run_once([binary, "report", log]).seconds for binary in (OURS, release)] for _ in range(PAIRS)]
    shares = [theirs / ours for ours, theirs in pairs]
    print(
        f"one log of {log.stat().st_size / 1e6:.0f} MB: {statistics.median(shares):.0%} of the release's speed "
        f"({min(shares):.0%}-{max(shares):.0%} in {PAIRS} pairs)"
    )
    return statistics.median(shares) >= LEAST_SPEED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=["memory", "growth", "speed"])
    parser.add_argument("--against", type=Path, metavar="GPUWHY")
    parser.add_argument("--scale", type=float, default=1, metavar="SHARE")
    args = parser.parse_args()
    release = args.against or (build_release() if "speed" in args.cases else OURS)
    cases: dict[str, Callable[[Path, float], bool]] = {
        "memory": memory,
        "growth": growth,
        "speed": lambda folder, scale: speed(folder, scale, release),
    }
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))  # which each report inherits
    missed = []
    for name in args.cases:
        if name not in cases:
            parser.error(f"no case {name}")
        with tempfile.TemporaryDirectory() as folder:
            if not cases[name](Path(folder), args.scale):
                missed.append(name)
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
